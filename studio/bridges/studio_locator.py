"""Finding a server to call: the running studio, or else a private one in this process."""

import secrets
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from studio import running
from studio.paths import default_home
from studio.running import Address

if TYPE_CHECKING:
    from studio.tasks.studio import Studio


class StudioLocator(ExitStack):
    """The private server has a random key and is not announced, so a studio can still start."""

    def __init__(self, prepare: Callable[["Studio"], object] | None = None) -> None:
        """`prepare` is called with a private studio before that serves, to download models."""
        super().__init__()
        self._prepare = prepare
        self._own: Address | None = None
        self._lock = threading.Lock()

    def address(self) -> Address:
        if found := running.find(default_home()):
            return found
        with self._lock:
            self._own = self._own or self._start()
            return self._own

    def _start(self) -> Address:
        from studio.server import Server
        from studio.settings import load_settings
        from studio.tasks.studio import Studio

        settings = load_settings(host="127.0.0.1", port=0, api_key=secrets.token_urlsafe())
        settings.ssl_certfile = settings.ssl_keyfile = None
        studio = self.enter_context(Studio(settings))
        if self._prepare:
            self._prepare(studio)
        server = Server(studio, page=False)
        self.enter_context(server.running(announce=False))
        return server.address
