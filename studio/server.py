"""The page and the API together on one port."""

import asyncio
import errno
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any
from weakref import WeakSet

import uvicorn

from studio.api.app import create_app
from studio.errors import BadInput, StudioError
from studio.running import Address, announced
from studio.settings import Settings
from studio.startup import collection_paused
from studio.tasks.studio import Studio
from studio.ui.lean_gradio import import_gradio

_PORTS_TRIED = 50
_SOCKET_FRAME_BYTES = 16 * 2**20
# On Windows the selector loop ends with an error once it has more than 512 sockets.
_MOST_CONNECTIONS = 500 if sys.platform == "win32" else sys.maxsize


class Server:
    """Binds its port in the constructor, so `url` is known before anything is served."""

    def __init__(self, studio: Studio, *, page: bool = True) -> None:
        self._studio, self._page, settings = studio, page, studio.settings
        self._app = create_app(studio)
        self._socket = _bind(settings)
        self.port = int(self._socket.getsockname()[1])
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
        scheme = "https" if settings.ssl_certfile else "http"
        self.url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{self.port}"
        self.address = Address(self.url, self._app.state.session)

    @contextmanager
    def running(self, *, announce: bool = True) -> Iterator[threading.Event]:
        """Serve from a thread. The server is accepting requests by the time the block starts.

        The event is set when it stops. `Thread.join` would not do, since Ctrl-C corrupts its state.
        """
        home = self._studio.settings.home
        with self._socket, announced(home, self.address) if announce else nullcontext():
            if self._page:
                # Gradio takes seconds to import, so the checks above come first.
                self._mount_page()
            server = uvicorn.Server(self._config())
            ended = threading.Event()
            threading.Thread(target=self._serve, args=(server, ended), daemon=True).start()
            while not server.started:
                if ended.wait(0.02):
                    raise StudioError("The server could not start. The lines above say why.")
            try:
                yield ended
            finally:
                server.should_exit = True
                ended.wait(5)

    def _mount_page(self) -> None:
        with collection_paused():
            import_gradio()
            from studio.ui.app import mount_page

            mount_page(self._app, self._studio)

    def _serve(self, server: uvicorn.Server, ended: threading.Event) -> None:
        # Windows' default loop closes the port for good if a client disconnects during accept.
        try:
            with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
                runner.run(server.serve([self._socket]))
        finally:
            ended.set()

    def _config(self) -> uvicorn.Config:
        settings = self._studio.settings
        config = uvicorn.Config(
            self._app,
            log_level="warning",
            ws_max_size=_SOCKET_FRAME_BYTES,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
            ssl_certfile=settings.ssl_certfile,
            ssl_keyfile=settings.ssl_keyfile,
        )
        try:
            config.load()
        except OSError as error:
            raise BadInput(
                f"Could not load the certificate ({error}). "
                "Check STUDIO_SSL_CERTFILE and STUDIO_SSL_KEYFILE."
            ) from error
        return config


class _Listener(socket.socket):
    """Closes new connections once the event loop has as many as it can serve."""

    def __init__(self, bound: socket.socket) -> None:
        super().__init__(bound.family, bound.type, bound.proto, bound.detach())
        self._accepted: WeakSet[socket.socket] = WeakSet()

    def accept(self) -> tuple[socket.socket, Any]:
        connection, address = super().accept()
        if sum(other.fileno() >= 0 for other in self._accepted) >= _MOST_CONNECTIONS:
            connection.close()
            raise ConnectionAbortedError
        self._accepted.add(connection)
        return connection, address


def _bind(settings: Settings) -> socket.socket:
    """The wanted port, or the next that is free."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    for port in range(settings.port, min(settings.port + _PORTS_TRIED, 65536)):
        try:
            listener = socket.create_server((settings.host, port), family=family, backlog=1024)
        except OSError as error:
            # Windows answers "access denied" for a port that it has reserved.
            reserved = sys.platform == "win32" and error.errno == errno.EACCES
            if error.errno == errno.EADDRINUSE or reserved:
                continue
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
            raise BadInput(
                f"Cannot listen on {settings.host}:{port}: {why}. Choose another --host or --port."
            ) from error
        # Turn off Nagle's algorithm, which delays small audio chunks. Connections inherit this.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return _Listener(listener)
    raise BadInput(f"Port {settings.port} and those after it are busy. Choose another --port.")
