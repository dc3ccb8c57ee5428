"""The messages between a command's process and the studio."""

import os
import socket
import struct
import sys
import threading
from contextlib import suppress
from enum import IntEnum
from typing import Any, TypedDict

# Raise it whenever the messages change, since a studio may still be running during an upgrade.
PROTOCOL = 1
HOST = "127.0.0.1"
HANDSHAKE_S = 3.0
# The settings that only a server reads. They may differ between a command and the studio.
SERVER_SETTINGS = {
    *("host", "port", "api_key", "allowed_hosts", "allowed_origins", "ssl_certfile", "ssl_keyfile"),
    *("wyoming_port", "wyoming_allow", "mcp_microphone", "max_queue", "max_upload_mb", "idle_s"),
}
_IGNORED = {f"STUDIO_{name.upper()}" for name in (*SERVER_SETTINGS, "home", "lean_gradio")}
# The starts of the names of variables that choose the settings, the weights or the GPU.
_WATCHED = (
    *("STUDIO_", "HF_", "HUGGINGFACE_", "XDG_CACHE_HOME", "VLLM_"),
    *("CUDA_VISIBLE_", "HIP_VISIBLE_", "ROCR_VISIBLE_", "HSA_", "ONEAPI_DEVICE_", "ZE_AFFINITY_"),
)
_HEADER = struct.Struct("<BI")
RATE = struct.Struct("<I")


class Kind(IntEnum):
    # From the command's process. It cancels the command by closing its side of the connection.
    REQUEST = 1
    INPUT = 2
    # The speaker has taken a chunk, or has played everything.
    PLAYED = 3

    # From the studio.
    DECLINED = 10
    EXIT = 11
    STDOUT = 12
    STDERR = 13
    BYTES = 14
    READ = 15
    PLAY = 16
    # `RATE`, then float32 samples. Empty after the last chunk.
    AUDIO = 17


Message = tuple[Kind, bytes]


class Request(TypedDict):
    arguments: list[str]
    circumstances: dict[str, Any]
    folder: str
    folder_id: list[int]
    # Whether standard input, output and error are terminals.
    terminals: list[bool]
    columns: int


def circumstances() -> dict[str, Any]:
    """What two processes must share for a command to do the same in either."""
    os.umask(umask := os.umask(0o077))
    watched = (name for name in os.environ if name.upper().startswith(_WATCHED))
    return {
        "code": [os.path.realpath(path) for path in (__file__, sys.prefix)],
        "user": None if sys.platform == "win32" else os.geteuid(),
        "umask": umask,
        "variables": {n: os.environ[n] for n in watched if os.environ[n] and n not in _IGNORED},
    }


def folder_id(folder: str) -> list[int]:
    """The same in two processes only if both see the same folder there, and may look into it."""
    with os.scandir(folder):
        found = os.stat(folder)  # noqa: PTH116
    return [found.st_dev, found.st_ino]


class Channel:
    """Any thread may send, and one may receive."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.connection, self._sending = connection, threading.Lock()

    def send(self, kind: Kind, body: bytes = b"") -> None:
        """If the other side has gone, `receive` shows it."""
        with self._sending, suppress(OSError):
            self.connection.sendall(_HEADER.pack(kind, len(body)) + body)

    def receive(self) -> Message | None:
        """None once the other side has closed."""
        try:
            kind, size = _HEADER.unpack(self.read(_HEADER.size))
            return Kind(kind), self.read(size)
        except OSError:
            return None

    def read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (more := self.connection.recv(size - len(data))):
                raise ConnectionError
            data += more
        return bytes(data)

    def shut(self, how: int) -> None:
        with suppress(OSError):
            self.connection.shutdown(how)
