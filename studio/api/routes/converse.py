"""The Chat tab's socket: one connection is one conversation."""

import asyncio
import base64
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from starlette.concurrency import iterate_in_threadpool

from studio.api.common import TheStudio
from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.base import Progress
from studio.engines.protocols.chat import TextDelta
from studio.errors import BadInput, StudioError, TooLarge
from studio.files import storage_error
from studio.library.scratch import Scratch
from studio.settings import explain
from studio.tasks.converse import (
    Answer,
    Attachment,
    Conversation,
    ConverseOptions,
    Event,
    Question,
    QuestionTranscript,
)
from studio.tasks.converse.question import MAX_ATTACHMENTS, MAX_SPEECH_S
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.studio import Studio

router = APIRouter()


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Speech(_Strict):
    type: Literal["speech"]
    rate: int = Field(ge=8000, le=192_000)


class _File(_Strict):
    type: Literal["file"]
    name: str = Field(max_length=255)


class _Stop(_Strict):
    type: Literal["stop"]


class _Resume(_Strict):
    type: Literal["resume"]
    exchanges: list[tuple[str, str]] = Field(max_length=100)


class _Choices(_Strict):
    model: str = "auto"
    speak: bool = True
    voice: str = ""
    system: str = Field(default="", max_length=8000)
    language: str = ""

    @property
    def options(self) -> ConverseOptions:
        speech = SpeechOptions(voice=self.voice) if self.speak else None
        return ConverseOptions(self.model, speech, self.system, self.language)


class _Prepare(_Choices):
    type: Literal["prepare"]


class _Ask(_Choices):
    type: Literal["ask"]
    id: int = 0
    text: str = ""


_Command = _Speech | _File | _Stop | _Resume | _Prepare | _Ask
_COMMANDS: TypeAdapter[_Command] = TypeAdapter(Annotated[_Command, Field(discriminator="type")])


class _Draft:
    """The next question's speech and files. An error is held until `ask`, and sent once."""

    def __init__(self, scratch: Scratch, limit_mb: int) -> None:
        self._scratch, self._limit_mb = scratch, limit_mb
        self._pcm, self._rate = bytearray(), 0
        self._files: list[Attachment] = []
        self._open: Path | _Speech | None = None
        self._n_bytes = 0
        self.fault: StudioError | None = None

    def begin(self, part: _Speech | _File) -> None:
        if isinstance(part, _Speech):
            self._pcm, self._rate, self._open = bytearray(), part.rate, part
        elif len(self._files) >= MAX_ATTACHMENTS:
            raise TooLarge(f"A question takes at most {MAX_ATTACHMENTS} files. Attach fewer.")
        else:
            self._open = self._scratch.path()
            self._open.touch()
            self._files.append(Attachment(self._open, part.name))

    def add(self, data: bytes) -> None:
        self._n_bytes += len(data)
        if self._n_bytes > self._limit_mb * 10**6:
            raise TooLarge(f"The files are past the limit of {self._limit_mb} MB. Attach less.")
        if self._open is None:
            raise BadInput("Binary data must follow a `speech` or a `file` event.")
        if isinstance(self._open, Path):
            with self._open.open("ab") as file:
                file.write(data)
        # Keep just over the limit, which is enough for the question to be refused as too long.
        elif len(self._pcm) <= 2 * self._rate * (MAX_SPEECH_S + 1):
            self._pcm += data

    def question(self, text: str) -> Question:
        if self.fault:
            raise self.fault
        pcm = bytes(self._pcm[: len(self._pcm) // 2 * 2])
        speech = Audio.from_pcm16(pcm, self._rate) if pcm else None
        return Question(text, speech, tuple(self._files))

    def discard(self) -> None:
        for file in self._files:
            # On Windows a worker that is being stopped may hold it open. It is deleted at exit.
            with suppress(OSError):
                file.path.unlink()


class _Session:
    def __init__(self, socket: WebSocket, studio: Studio) -> None:
        self._socket, self._studio = socket, studio
        self._conversation, self._draft = Conversation(studio), self._new_draft()
        self._sender: asyncio.Task[None] | None = None

    def _new_draft(self) -> _Draft:
        return _Draft(self._studio.scratch, self._studio.settings.max_upload_mb)

    async def run(self) -> None:
        try:
            while (message := await self._socket.receive())["type"] != "websocket.disconnect":
                if message.get("text") is None:
                    self._upload(message["bytes"])
                else:
                    await self._handle(message["text"])
        finally:
            self._draft.discard()
            await self._interrupt()

    def _upload(self, part: bytes | _Speech | _File) -> None:
        if self._draft.fault:
            return
        try:
            self._draft.add(part) if isinstance(part, bytes) else self._draft.begin(part)
        except StudioError as error:
            self._draft.fault = error
        except OSError as error:
            self._draft.fault = storage_error(error, self._studio.settings.home)

    async def _handle(self, text: str) -> None:
        try:
            command = _COMMANDS.validate_json(text)
        except ValidationError as error:
            return await self._send(None, _failure(BadInput(f"Invalid event: {explain(error)}.")))
        if isinstance(command, _Speech | _File):
            return self._upload(command)
        if isinstance(command, _Prepare):
            return self._conversation.prepare(command.options)
        await self._interrupt()
        if isinstance(command, _Resume):
            return self._conversation.resume(command.exchanges)
        draft, self._draft = self._draft, self._new_draft()
        if isinstance(command, _Stop):
            return draft.discard()
        try:
            answer = self._conversation.ask(draft.question(command.text), command.options)
        except StudioError as error:
            draft.discard()
            return await self._send(command.id, _failure(error))
        self._sender = asyncio.create_task(self._relay(command.id, answer, draft))

    async def _interrupt(self) -> None:
        self._conversation.interrupt()
        if self._sender:
            await self._sender

    async def _relay(self, number: int, answer: Answer, draft: _Draft) -> None:
        try:
            async for event in iterate_in_threadpool(iter(answer)):
                await self._send(number, _wire(event))
            last = {"type": "done", "text": answer.text}
        except StudioError as error:
            last = _failure(error)
        finally:
            draft.discard()
        await self._send(number, last)

    async def _send(self, number: int | None, event: dict[str, Any]) -> None:
        # `run` notices the disconnection, and stops the answer.
        with suppress(WebSocketDisconnect, RuntimeError):
            await self._socket.send_json({"id": number, **event})


def _failure(error: StudioError) -> dict[str, Any]:
    return {"type": "error", **asdict(Notice.of_error(error))}


def _wire(event: Event) -> dict[str, Any]:
    match event:
        case Audio():
            pcm = base64.b64encode(event.to_pcm16()).decode()
            return {"type": "audio", "rate": event.rate, "audio": pcm}
        case TextDelta():
            return {"type": "text", "text": event.text}
        case QuestionTranscript():
            return {"type": "heard", "text": event.text}
        case Progress():
            return {"type": "progress", "message": event.message, "fraction": event.fraction}
        case Notice():
            return {"type": "notice", **asdict(event)}


@router.websocket("/studio/converse")
async def converse(socket: WebSocket, studio: TheStudio) -> None:
    await socket.accept()
    await _Session(socket, studio).run()
