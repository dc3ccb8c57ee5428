"""The command's own process, while the studio runs the command."""

import json
import os
import queue
import shutil
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from studio import running
from studio.cli.forwarding import wire
from studio.cli.forwarding.wire import Channel, Kind, Message, Request
from studio.errors import StudioError
from studio.paths import default_home
from studio.switches import is_off

# Windows takes two seconds to report a closed port.
_CONNECT_S = 0.25
# Windows lets Ctrl-C through only between waits.
_WAIT_S = 0.2
_CLEAN_UP_S = 10.0
_READ_BYTES = 2**16
_INTERRUPTED = 130


def forward(arguments: list[str]) -> int | None:
    """Have the running studio run a command, and return its exit status. None if it will not."""
    port = None if is_off("FORWARD_COMMANDS") else running.find_for_commands(default_home())
    if port is None or port.protocol != wire.PROTOCOL:
        return None
    with socket.socket() as connection:
        try:
            request, channel = _request(arguments), _connect(connection, port)
        except OSError:
            return None
        except KeyboardInterrupt:
            return _INTERRUPTED
        return _Relay(channel).run(request)


def _connect(connection: socket.socket, port: running.CommandPort) -> Channel:
    channel = Channel(connection)
    connection.settimeout(_CONNECT_S)
    connection.connect((wire.HOST, port.port))
    connection.settimeout(wire.HANDSHAKE_S)
    connection.sendall(port.command_secret.encode())
    # After a crash another program may have the port, and must not be sent the user's text.
    if channel.read(len(port.studio_secret)) != port.studio_secret.encode():
        raise ConnectionError
    connection.settimeout(None)
    return channel


def _request(arguments: list[str]) -> Request:
    streams, folder = (sys.stdin, sys.stdout, sys.stderr), os.getcwd()  # noqa: PTH109
    return Request(
        arguments=arguments,
        circumstances=wire.circumstances(),
        folder=folder,
        folder_id=wire.folder_id(folder),
        terminals=[stream is None or stream.isatty() for stream in streams],
        columns=shutil.get_terminal_size().columns,
    )


class _Relay:
    """A thread receives, so that a signal never interrupts a message halfway."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        # Bounded, so that a slow reader of standard output holds the studio back.
        self._inbox: queue.Queue[Message | None] = queue.Queue(16)
        self._ended = False

    def run(self, request: Request) -> int | None:
        threading.Thread(target=self._receive, daemon=True).start()
        try:
            self._channel.send(Kind.REQUEST, json.dumps(request).encode())
            while (message := self._next())[0] is Kind.PLAY:
                self._play()
            return None if message[0] is Kind.DECLINED else int(message[1])
        except KeyboardInterrupt:
            return _INTERRUPTED
        except BrokenPipeError:
            # Python would otherwise report the pipe again as it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        finally:
            self._cancel()

    def _receive(self) -> None:
        while message := self._channel.receive():
            self._inbox.put(message)
        self._inbox.put(None)

    def _get(self) -> Message | None:
        """Raises `queue.Empty` after a short wait."""
        message = self._inbox.get(timeout=_WAIT_S)
        self._ended = message is None or message[0] in (Kind.EXIT, Kind.DECLINED)
        return message

    def _next(self) -> Message:
        """Relay the standard streams until a message of another kind comes."""
        while True:
            with suppress(queue.Empty):
                if (message := self._get()) is None:
                    raise StudioError(
                        "The studio that was running this command has stopped. Run it again."
                    )
                if message[0] is Kind.READ:
                    threading.Thread(target=self._read, daemon=True).start()
                elif message[0] in (Kind.STDOUT, Kind.STDERR, Kind.BYTES):
                    _write(*message)
                else:
                    return message

    def _read(self) -> None:
        data = b""
        with suppress(OSError):
            data = os.read(0, _READ_BYTES)
        self._channel.send(Kind.INPUT, data)

    def _play(self) -> None:
        """The speaker is this process's, since the studio's list of devices may be out of date."""
        import numpy as np

        from studio.audio.clip import Audio
        from studio.audio.devices import play

        def chunks() -> Iterator[Audio]:
            while body := self._next()[1]:
                self._channel.send(Kind.PLAYED)
                samples = np.frombuffer(body, np.float32, offset=wire.RATE.size).copy()
                yield Audio(samples, *wire.RATE.unpack_from(body))

        play(chunks())
        self._channel.send(Kind.PLAYED)

    def _cancel(self) -> None:
        """Stop a command that is still running, and wait until it has removed its partial files."""
        self._channel.shut(socket.SHUT_WR)
        deadline = time.monotonic() + _CLEAN_UP_S
        with suppress(KeyboardInterrupt, OSError):
            while not self._ended and time.monotonic() < deadline:
                with suppress(queue.Empty):
                    if (message := self._get()) and message[0] is Kind.STDERR:
                        _write(*message)


def _write(kind: Kind, body: bytes) -> None:
    stream = sys.stderr if kind is Kind.STDERR else sys.stdout
    if kind is Kind.BYTES:
        stream.buffer.write(body)
    else:
        stream.write(body.decode())
    stream.flush()
