"""The Model Context Protocol (MCP) server, which gives an assistant the studio's tools."""

import os
import signal
import socket
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote

import httpx
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from studio.audio import devices
from studio.audio.clip import Audio
from studio.bridges.mcp_calls import Calls
from studio.bridges.studio_locator import StudioLocator
from studio.bridges.turn_stream import connection_error
from studio.bridges.utterance import transcribe_utterance
from studio.context import Context
from studio.errors import BadInput, StudioError
from studio.files import discard, storage_error
from studio.settings import load_settings

_FORMATS = {f".{name}": name for name in ("wav", "mp3", "flac", "opus", "aac", "mulaw", "alaw")} | {
    ".ogg": "opus"
}
_RATE = 24000
_BLOCK_BYTES = 4800
_KEEP_RESULT_S = 3600
# Any longer, and an old utterance could be taken for the answer to a new question.
_KEEP_UTTERANCE_S = 60
_CALL_AGAIN = "Call this tool again with the same arguments to get the result."

Language = Annotated[str, Field(description="A code such as de. Detected if omitted.")]


class Tools:
    def __init__(self, locator: StudioLocator) -> None:
        self._locator = locator
        self._calls = Calls()
        # Speech that outlasts its call must not be talked over by the next.
        self._loudspeaker = threading.Lock()

    def close(self) -> None:
        self._calls.close()

    async def speak(
        self,
        text: str,
        path: Annotated[str, Field(description="A new .wav, .mp3, .flac, .opus or .aac.")] = "",
        voice: Annotated[str, Field(description="A name that `voices` lists.")] = "",
        speed: Annotated[float | None, Field(ge=0.25, le=4)] = None,
        language: Language = "",
        preset: str = "",
    ) -> str:
        """Say a text aloud on this computer. With `path`, write it to a new file instead.

        Long speech goes on after the call returns. An empty `text` stops it.
        """
        if not (text or path):
            self._calls.cancel(lambda key: isinstance(key, tuple) and key[0] == "play")
            return "Nothing is being said now."
        body = {"input": text, "voice": voice, "speed": speed, "language": language}
        body["preset"] = preset
        if path:
            written = await self._run(("write", path, *body.values()), self._write, body, path)
            return written or f"The file is still being made. {_CALL_AGAIN}"
        said = await self._run(("play", *body.values()), self._play, body, keep_s=0)
        return said or "It is still being said, and will go on to the end. Do not repeat it."

    async def transcribe(
        self,
        path: Annotated[str, Field(description="An audio or video file on this computer.")],
        language: Language = "",
        format: Literal["text", "srt", "vtt"] = "text",
        prompt: Annotated[str, Field(description="Names and terms to expect.")] = "",
    ) -> str:
        """Transcribe a file, as plain text or as timed subtitles."""
        form = {"language": language, "response_format": format, "prompt": prompt}
        key = ("transcribe", path, _version(path), *form.values())
        text = await self._run(key, self._transcribe, path, form)
        return text or f"The file is still being transcribed. {_CALL_AGAIN}"

    async def listen(
        self,
        language: Language = "",
        pause: Annotated[
            float, Field(ge=0.2, le=20, description="Seconds of silence that end it.")
        ] = 1.5,
    ) -> str:
        """Record and transcribe one utterance from the microphone, if the user allows it."""
        key = ("listen", language, pause)
        text = await self._run(key, self._listen, language, pause, keep_s=_KEEP_UTTERANCE_S)
        return text or f"Still listening. {_CALL_AGAIN}"

    async def voices(self, language: Language = "") -> str:
        """List the voices that `speak` accepts, with the user's own first."""
        listed = await self._run(("voices", language), self._voices, language, keep_s=0)
        return listed or f"The studio is still starting. {_CALL_AGAIN}"

    async def _run(
        self, key: Hashable, work: Callable[..., str], *values: object, keep_s: int = _KEEP_RESULT_S
    ) -> str | None:
        try:
            return await self._calls.run(key, lambda context: work(context, *values), keep_s)
        except (StudioError, OSError) as error:
            raise ToolError(str(error)) from error

    def _play(self, context: Context, body: dict[str, Any]) -> str:
        body = body | {"response_format": "pcm"}
        with (
            self._loudspeaker,
            self._request(context, "POST", "/v1/audio/speech", json=body) as reply,
        ):
            blocks = takewhile(lambda _: not context.cancelled, reply.iter_bytes(_BLOCK_BYTES))
            try:
                devices.play(Audio.from_pcm16(block, _RATE) for block in blocks)
            except devices.DeviceError as error:
                cause = str(error).removesuffix(devices.NO_SPEAKER)
                raise StudioError(f"{cause.strip()} Give `path` to write a file.") from error
            return _with_notice("It has been said.", reply)

    def _write(self, context: Context, body: dict[str, Any], name: str) -> str:
        path = _absolute(name)
        if not (format := _FORMATS.get(path.suffix.lower())):
            raise BadInput(f"End the file's name with one of: {', '.join(_FORMATS)}.")
        body = body | {"response_format": format, "stream": False}
        _check_new(path)
        with self._request(context, "POST", "/v1/audio/speech", json=body) as reply:
            _write_new(path, reply.iter_bytes(), context)
        return _with_notice(f"Wrote {path}.", reply)

    def _transcribe(self, context: Context, name: str, form: dict[str, str]) -> str:
        if not (path := _absolute(name)).is_file():
            raise BadInput(f"There is no file {path}. Give its full path.")
        with path.open("rb") as file:
            upload = {"file": (path.name, file)}
            with self._request(
                context, "POST", "/v1/audio/transcriptions", data=form, files=upload
            ) as reply:
                text = reply.read().decode().strip()
        return _with_notice(text or "No speech was found in the file.", reply)

    def _listen(self, context: Context, language: str, pause_s: float) -> str:
        recorder = _allowed_microphone()
        context.on_cancel(recorder.stop)
        context.check()
        with recorder.begun() as blocks:
            utterance = transcribe_utterance(
                self._locator.address(), recorder, blocks, pause_s, {"language": language}
            )
        return "\n\nNotice: ".join([utterance.text, *utterance.notices])

    def _voices(self, context: Context, language: str) -> str:
        with self._request(
            context, "GET", "/open-webui/v1/audio/voices", params={"language": language}
        ) as reply:
            reply.read()
        lines = ("{name} ({language})".format(**voice) for voice in reply.json()["voices"])
        return "\n".join(lines) or "No matching voice is installed."

    @contextmanager
    def _request(
        self, context: Context, method: str, route: str, **request: Any
    ) -> Iterator[httpx.Response]:
        address = self._locator.address()
        # The address is this machine's own, which its certificate need not name.
        client = httpx.Client(headers=address.headers, verify=False, trust_env=False, timeout=None)
        request["extensions"] = {"trace": partial(_disconnect_on_cancel, context)}
        try:
            with client, client.stream(method, address.url + route, **request) as reply:
                if reply.is_error:
                    reply.read()
                    raise StudioError(_with_notice(reply.json()["error"]["message"], reply))
                yield reply
        except httpx.HTTPError as error:
            context.check()
            raise connection_error(address, error) from error


def _disconnect_on_cancel(context: Context, event: str, info: dict[str, Any]) -> None:
    """An httpx trace hook. Shutting the socket ends a blocked read and the server's work."""
    if event in ("connection.connect_tcp.complete", "connection.start_tls.complete"):
        connection = info["return_value"].get_extra_info("socket")

        def disconnect() -> None:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

        context.on_cancel(disconnect)


def _allowed_microphone() -> devices.Recorder:
    if not (settings := load_settings()).mcp_microphone:
        raise BadInput(
            "The user has not allowed assistants to use the microphone. To allow it, they set "
            f"`mcp_microphone = true` in {settings.home / 'settings.toml'}."
        )
    return devices.Recorder(devices.find_microphone())


def _absolute(path: str) -> Path:
    if "\0" in path:
        raise BadInput("A path cannot hold a null character.")
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def _version(name: str) -> tuple[int, int] | None:
    """Changes with the file, so that an earlier version's transcript is not collected."""
    try:
        status = _absolute(name).stat()
    except (OSError, BadInput):
        return None
    return status.st_mtime_ns, status.st_size


def _check_new(path: Path) -> None:
    """Refuse a name that is taken, even by a broken link, or a folder that cannot be written."""
    if os.path.lexists(path):
        raise BadInput(f"{path} exists, and is never overwritten. Choose another name.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise storage_error(error, path) from error


def _write_new(path: Path, blocks: Iterable[bytes], context: Context) -> None:
    """The file gets its name only once it is complete."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with temporary.open("wb") as file:
            file.writelines(blocks)
        context.check()
        try:
            # Unlike a rename, this fails if the name has been taken meanwhile.
            path.hardlink_to(temporary)
        except OSError:
            # Some file systems, such as FAT, have no hard links.
            _check_new(path)
            temporary.rename(path)
    except OSError as error:
        raise storage_error(error, path) from error
    finally:
        discard(temporary)


def _with_notice(text: str, reply: httpx.Response) -> str:
    notice = unquote(reply.headers.get("X-Studio-Notice", ""))
    return f"{text}\n\nNotice: {notice}" if notice else text


def default_runtime_dir(parent: Path = Path("/run/user")) -> None:
    """MCP clients do not pass XDG_RUNTIME_DIR on, and PipeWire needs it to find its socket."""
    if sys.platform == "linux" and (folder := parent / str(os.getuid())).is_dir():
        os.environ.setdefault("XDG_RUNTIME_DIR", str(folder))


def _close_on_signals(tools: Tools) -> None:
    """An exception would not end the server, which waits for its thread that reads stdin."""

    def stop(number: int, _frame: object) -> None:
        tools.close()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    signal.signal(signal.SIGTERM, stop)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, stop)


def serve() -> None:
    default_runtime_dir()
    about = "Speech and transcription on the user's own computer."
    server = MCPServer("speech-studio", "Speech Studio", instructions=about, log_level="WARNING")
    with StudioLocator() as locator, closing(Tools(locator)) as tools:
        _close_on_signals(tools)
        for tool in (tools.speak, tools.transcribe, tools.listen, tools.voices):
            # Clients may skip confirmation for a read-only tool, so `listen` is not marked as one.
            reads = tool.__name__ in ("transcribe", "voices")
            hints = ToolAnnotations(
                read_only_hint=reads, destructive_hint=False, open_world_hint=False
            )
            server.add_tool(tool, annotations=hints, structured_output=False)
        server.run()
