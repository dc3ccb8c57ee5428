"""The studio's side: it runs each forwarded command in a thread.

This has a port of its own, always on loopback, so sharing the page or the API never shares it.
"""

import hmac
import json
import secrets
import socket
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import typer
from typer.main import get_command

from studio.cli.forwarding import wire
from studio.cli.forwarding.remote_terminal import Declined, RemoteTerminal, printing_by_thread
from studio.cli.forwarding.sameness import Sameness
from studio.cli.forwarding.wire import Channel, Kind
from studio.cli.terminal import forwarded
from studio.errors import StudioError
from studio.paths import COMMAND
from studio.running import CommandPort, announced_for_commands
from studio.tasks.studio import Studio

# Further connections are closed, and their commands run in their own processes.
_MOST_CONNECTIONS = 256
_STOP_S = 3.0


class CommandServer:
    def __init__(self, studio: Studio, build: Callable[[str], typer.Typer]) -> None:
        """`build` gives the command line for a command's name."""
        self._studio, self._build, self._sameness = studio, build, Sameness(studio)
        self._open: dict[Channel, threading.Thread] = {}
        self._stopping = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        if not self._studio.settings.forward_commands:
            yield
            return
        with socket.create_server((wire.HOST, 0)) as listener, printing_by_thread():
            number = listener.getsockname()[1]
            port = CommandPort(wire.PROTOCOL, number, secrets.token_hex(), secrets.token_hex())
            threading.Thread(target=self._accept, args=(listener, port), daemon=True).start()
            try:
                with announced_for_commands(self._studio.settings.home, port):
                    yield
            finally:
                self._stop(listener)

    def _stop(self, listener: socket.socket) -> None:
        self._stopping.set()
        # On Linux, closing the listener would not wake the thread that is accepting.
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
        commands = self._open.copy()
        for channel in commands:
            channel.shut(socket.SHUT_RDWR)
        for thread in commands.values():
            if thread.is_alive():
                thread.join(_STOP_S)

    def _accept(self, listener: socket.socket, port: CommandPort) -> None:
        while not self._stopping.is_set():
            try:
                connection, _ = listener.accept()
                channel = Channel(connection)
            except OSError:
                self._stopping.wait(0.05)
                continue
            if len(self._open) >= _MOST_CONNECTIONS:
                connection.close()
                continue
            thread = threading.Thread(target=self._serve, args=(channel, port), daemon=True)
            self._open[channel] = thread
            thread.start()

    def _serve(self, channel: Channel, port: CommandPort) -> None:
        try:
            with suppress(OSError), channel.connection:
                if request := _request(channel, port):
                    self._answer(channel, request)
        finally:
            del self._open[channel]

    def _answer(self, channel: Channel, request: wire.Request) -> None:
        if not self._sameness.holds_for(request):
            return channel.send(Kind.DECLINED)
        forwarded.set(typed_in := RemoteTerminal(self._studio, channel, request))
        (listening := threading.Thread(target=typed_in.listen, daemon=True)).start()
        try:
            channel.send(Kind.EXIT, b"%d" % self._run(typed_in, request["arguments"]))
        except Declined:
            channel.send(Kind.DECLINED)
        finally:
            typed_in.context.cancel()
            # Closing first could reset the connection, and lose output that is still unread.
            listening.join()

    def _run(self, typed_in: RemoteTerminal, arguments: list[str]) -> int:
        """The command's exit status."""
        try:
            # Built for each command, since Typer's are not safe to share between threads.
            root = get_command(self._build(arguments[0]))
            _decline_unmarked(root)
            status = root.main(arguments, COMMAND, standalone_mode=False, help_option_names=[])
        except Declined:
            raise
        except typer.TyperException as error:
            # Help and usage errors are drawn to suit the terminal, so its process shows them.
            raise Declined from error
        except Exception as error:
            if not typed_in.context.cancelled:
                expected = isinstance(error, StudioError)
                typed_in.tell(f"Error: {error}" if expected else traceback.format_exc().rstrip())
            return 1
        return status if isinstance(status, int) else 0


def _request(channel: Channel, port: CommandPort) -> wire.Request | None:
    """Nothing is parsed or sent until the caller has shown that it can read the home's files."""
    channel.connection.settimeout(wire.HANDSHAKE_S)
    wanted = port.command_secret.encode()
    if not hmac.compare_digest(channel.read(len(wanted)), wanted):
        return None
    channel.connection.sendall(port.studio_secret.encode())
    channel.connection.settimeout(None)
    message = channel.receive()
    request: wire.Request | None = json.loads(message[1]) if message else None
    return request


def _decline_unmarked(group: Any) -> None:
    def decline(**_: object) -> None:
        raise Declined

    for command in getattr(group, "commands", {}).values():
        if not getattr(command.callback, "forwardable", False):
            command.callback = decline
        _decline_unmarked(command)
