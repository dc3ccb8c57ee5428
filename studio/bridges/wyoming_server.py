"""The Wyoming server for Home Assistant. The protocol has no key, so access is by address."""

import ipaddress
import logging
import socket
import socketserver
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from studio.bridges.wyoming_connection import Connection
from studio.errors import BadInput, Busy, StudioError
from studio.tasks.studio import Studio
from studio.workers.wire import Priority

log = logging.getLogger(__name__)


class WyomingServer(socketserver.ThreadingTCPServer):
    """Accepts the addresses in `wyoming_allow`, and this computer too if no API key is set.

    It binds 127.0.0.1 unless another computer is listed.
    """

    daemon_threads = True
    # On Windows, SO_REUSEADDR would allow binding a port that another program is using.
    allow_reuse_address = sys.platform != "win32"
    request_queue_size = 64

    def __init__(self, studio: Studio, port: int) -> None:
        self.studio = studio
        try:
            self._allowed = [ipaddress.ip_network(a, False) for a in studio.settings.wyoming_allow]
        except ValueError as error:
            raise BadInput(
                f"wyoming_allow: {error}. List addresses such as 192.168.1.20, or 172.17.0.0/16."
            ) from error
        self._trusts_loopback = not studio.settings.api_key
        if not (self._allowed or self._trusts_loopback):
            raise BadInput(
                "An API key is set, but Wyoming cannot check one. List who may connect without "
                "it, such as `--wyoming-allow 127.0.0.1` for every program on this computer."
            )
        self.callers = list(studio.settings.wyoming_allow)
        if self._trusts_loopback:
            self.callers.insert(0, "this computer")
        outside = {network.version for network in self._allowed if not network.is_loopback}
        host = "::" if 6 in outside else "0.0.0.0" if outside else "127.0.0.1"
        self.address_family = socket.AF_INET6 if 6 in outside else socket.AF_INET
        self._slots = threading.BoundedSemaphore(studio.settings.max_queue)
        self._refused = ""
        # The workers that clients have used, and when their idle timers were last reset.
        self.used: set[tuple[str, Priority]] = set()
        self._kept_at = 0.0
        try:
            super().__init__((host, port), socketserver.BaseRequestHandler)
        except OSError as error:
            raise BadInput(
                f"Cannot listen for Wyoming on port {port}: {error.strerror}. Choose another."
            ) from error
        self.port = int(self.server_address[1])

    @contextmanager
    def running(self) -> Iterator[None]:
        with self:
            threading.Thread(target=self.serve_forever, daemon=True).start()
            try:
                yield
            finally:
                self.shutdown()

    def server_bind(self) -> None:
        if self.address_family == socket.AF_INET6:
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        super().server_bind()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        address = ipaddress.ip_address(client_address[0])
        address = getattr(address, "ipv4_mapped", None) or address
        if address.is_loopback and self._trusts_loopback:
            return True
        if any(address in network for network in self._allowed):
            return True
        if self._refused != str(address):
            self._refused = str(address)
            log.warning("Wyoming refused %s. `--wyoming-allow %s` lets it in.", address, address)
        return False

    def finish_request(self, request: Any, client_address: Any) -> None:
        has_slot = self._slots.acquire(blocking=False)
        try:
            with suppress(OSError):
                connection = Connection(self.studio, request, self.used)
                if has_slot:
                    connection.serve()
                else:
                    connection.refuse(Busy("Too many connections. Try again."))
        finally:
            if has_slot:
                self._slots.release()

    def service_actions(self) -> None:
        """Keep used models loaded: a voice assistant is called rarely but must answer at once."""
        if time.monotonic() - self._kept_at < self.studio.settings.idle_s / 4:
            return
        self._kept_at = time.monotonic()
        for model, priority in list(self.used):
            with suppress(StudioError):
                self.studio.models.keep_loaded(self.studio.models.card(model), priority)
