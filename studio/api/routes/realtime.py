"""The `/v1/realtime` socket, and the microphones that it can record from."""

import asyncio
import json
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, WebSocket, WebSocketDisconnect
from starlette.requests import HTTPConnection

from studio.api.common import TheStudio, studio_of
from studio.api.guard import is_loopback
from studio.api.realtime.dialect import Client
from studio.api.realtime.events import Event
from studio.audio import devices

router = APIRouter(tags=["Listening"])

_READ_AHEAD_BYTES = 64 * 10**6
# The memory that a queued message takes in addition to its text.
_OVERHEAD_BYTES = 2000


def _is_local(connection: HTTPConnection) -> bool:
    """Whether the client, and the page that it runs, are both this computer's.

    Behind a proxy every client seems local, so none counts as local if one is configured.
    """
    if not is_loopback(urlsplit(connection.headers.get("origin", "//localhost")).hostname or ""):
        return False
    proxied = not all(map(is_loopback, studio_of(connection).settings.allowed_hosts))
    return not proxied and connection.client is not None and is_loopback(connection.client.host)


@router.get("/studio/microphones", include_in_schema=False)
def microphones(request: Request) -> dict[str, Any]:
    local = _is_local(request)
    try:
        found = devices.microphones() if local else []
    except devices.DeviceError as error:
        return {"microphones": [], "problem": str(error), "local": local}
    return {"microphones": [asdict(device) for device in found], "problem": None, "local": local}


@router.websocket("/v1/realtime")
async def realtime(socket: WebSocket, studio: TheStudio) -> None:
    await socket.accept()
    loop = asyncio.get_running_loop()
    outbox: asyncio.Queue[Event] = asyncio.Queue()

    def emit(event: Event) -> None:
        # A stream can outlive its socket, and even the server's loop.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(outbox.put_nowait, event)

    connection = Client(studio, socket, emit, _is_local(socket))
    sender = asyncio.create_task(_send_all(socket, outbox))
    # A dedicated thread, so that a busy shared pool cannot delay live audio.
    thread = ThreadPoolExecutor(1)
    # Keep reading while a model downloads, or pings would go unanswered. The backlog is bounded.
    waiting: deque[tuple[Future[None], int]] = deque()
    n_bytes = 0
    try:
        while (message := await socket.receive())["type"] != "websocket.disconnect":
            size = len(message.get("text") or "") + _OVERHEAD_BYTES
            waiting.append((thread.submit(connection.receive, message.get("text")), size))
            n_bytes += size
            while waiting and (waiting[0][0].done() or n_bytes > _READ_AHEAD_BYTES):
                handled, size = waiting.popleft()
                await asyncio.wrap_future(handled)
                n_bytes -= size
    finally:
        sender.cancel()
        thread.submit(connection.close)
        thread.shutdown(wait=False)


async def _send_all(socket: WebSocket, outbox: asyncio.Queue[Event]) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):
        while True:
            await socket.send_text(json.dumps(await outbox.get()))
