"""The `/v1/audio/speech/stream` socket."""

import asyncio
import json
import threading
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from studio.api.common import TheStudio
from studio.api.realtime.events import Event
from studio.api.speech_stream import SpeechStream, error_event
from studio.errors import Busy, Cancelled, TooLarge

router = APIRouter(tags=["Speech"])

# A client that takes no audio for this long is disconnected.
_SEND_S = 60
# WebSocket's close codes.
_NORMAL, _TOO_BIG, _TRY_LATER = 1000, 1009, 1013


@router.websocket("/v1/audio/speech/stream")
async def speech_stream(socket: WebSocket, studio: TheStudio) -> None:
    await socket.accept()
    state, loop = socket.app.state, asyncio.get_running_loop()
    if (count := getattr(state, "speech_streams", 0)) >= studio.settings.max_queue:
        busy = Busy(f"{count} speech streams are open, which is the limit. Try again shortly.")
        return await _close(socket, _TRY_LATER, error_event(busy))

    def send(frame: Event | bytes) -> None:
        """Waiting for the socket makes a slow client slow the synthesis, and not fill memory."""
        message = {"bytes": frame} if isinstance(frame, bytes) else {"text": json.dumps(frame)}
        try:
            if stream.is_abandoned:
                raise ConnectionError
            sending = socket.send({"type": "websocket.send", **message})
            asyncio.run_coroutine_threadsafe(sending, loop).result(_SEND_S)
        except Exception as error:
            stream.close()
            raise Cancelled("The client has gone.") from error

    def speak() -> None:
        with suppress(Cancelled):
            stream.run()
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(receiving.cancel)

    async def receive() -> None:
        while (message := await socket.receive())["type"] != "websocket.disconnect":
            stream.receive(message.get("text"))

    stream = SpeechStream(studio, send)
    receiving, state.speech_streams = asyncio.create_task(receive()), count + 1
    try:
        threading.Thread(target=speak, daemon=True).start()
        await asyncio.wait([receiving])
    finally:
        state.speech_streams -= 1
        receiving.cancel()
        stream.close()
    if receiving.cancelled():
        await _close(socket, _NORMAL)
    elif isinstance(error := receiving.exception(), TooLarge):
        await _close(socket, _TOO_BIG, error_event(error))
    elif error:
        raise error


async def _close(socket: WebSocket, code: int, last: Event | None = None) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):
        if last:
            await socket.send_text(json.dumps(last))
        await socket.close(code)
