"""Load balancing and retries across the servers of one model."""

import json
import logging
import re
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from studio.engines.base import Call
from studio.engines.protocols.server_spec import ServerSpec, served_name
from studio.engines.vllm.launcher import LocalServer
from studio.engines.vllm.transport import RetryableError, StatusError, Transport
from studio.errors import BadInput, ModelUnavailable

# A server that failed is avoided for this long, doubling with each further failure.
_COOLDOWN_S, _MAX_COOLDOWN_S = 2.0, 60.0
_BACKOFF_S = 0.25
_LISTING_S = 10
_WRONG_KEY = "it refused the key"
_STAGE_DIED = "it is unhealthy, as when one of its stages has died"
# vLLM-Omni's chat route answers 500 to this, although the fault is the request's.
_TOO_LONG = re.compile(r"maximum (context|model) length")

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Server:
    url: str
    key: str
    transport: Transport
    # The server's name for the model. Empty until its /v1/models has been read.
    model: str = ""
    # Its context length, if it reports one.
    max_tokens: int | None = None
    in_flight: int = 0
    failures: int = 0
    cooldown_until: float = 0.0
    used_at: float = 0.0

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    def post(self, call: Call, route: str, **content: Any) -> Generator[bytes]:
        url = f"{self.url}/v1/{route}"
        return self.transport.body(call, "POST", url, headers=self.headers, **content)

    def models(self, call: Call) -> list[dict[str, Any]]:
        url = f"{self.url}/v1/models"
        body = self.transport.body(call, "GET", url, headers=self.headers, timeout_s=_LISTING_S)
        return list(json.loads(b"".join(body))["data"])

    def check_health(self, call: Call) -> None:
        """Only 503 counts, since a proxy or another kind of server may lack the route."""
        url = f"{self.url}/health"
        try:
            list(self.transport.body(call, "GET", url, headers=self.headers, timeout_s=_LISTING_S))
        except StatusError as error:
            if error.status == 503:
                raise RetryableError(_STAGE_DIED) from error


class Servers:
    def __init__(self, served: ServerSpec, on_status: Callable[[str], None]) -> None:
        self.served = served
        self._transport = Transport(served.timeout_s)
        self._lock = threading.Lock()
        self._local = LocalServer(served.name, served.launch, on_status) if served.launch else None
        urls, key = ([""], self._local.key) if self._local else (served.urls, served.key)
        self.all = [Server(url, key, self._transport) for url in urls]

    def attempts(
        self, call: Call, check_health: bool = False
    ) -> Iterator[AbstractContextManager[Server]]:
        """Use as `for attempt in ...: with attempt as server:`, and return on success.

        The `with` swallows a retryable error, so the loop continues. After the last attempt this
        raises `ModelUnavailable`. A server's health is checked after any failure, and with
        `check_health` before every attempt.
        """
        faults: dict[Server, str] = {}
        for number in range(len(self.all) + 2):
            server = self._take(avoiding=faults)
            try:
                if server in faults:
                    call.cancelled.wait(min(2.0, _BACKOFF_S * 2**number))
                    call.check()
                if self._local:
                    if faults:
                        self._local.recover()
                    server.url = self._local.url(call)
                if self._usable(server, faults, call, check_health):
                    yield self._tracked(server, faults)
            finally:
                with self._lock:
                    server.in_flight -= 1
        causes = "; ".join(f"{server.url}: {cause}" for server, cause in faults.items())
        fix = "See its log on the System tab" if self._local else "Check that the server is running"
        if _WRONG_KEY in faults.values():
            fix = "Attach it again with its key, on the System tab or in the `servers` setting"
        raise ModelUnavailable(f"{self.served.name} failed on every try ({causes}). {fix}.")

    def close(self) -> None:
        if self._local:
            self._local.close()
        self._transport.close()

    def _take(self, avoiding: dict[Server, str]) -> Server:
        with self._lock:
            now = time.monotonic()
            server = min(
                self.all,
                key=lambda s: (s in avoiding, max(s.cooldown_until, now), s.in_flight, s.used_at),
            )
            server.in_flight += 1
            server.used_at = now
            return server

    def _usable(
        self, server: Server, faults: dict[Server, str], call: Call, check_health: bool
    ) -> bool:
        """Also reads the model's name if it is unknown, or may have changed since a failure."""
        with self._tracked(server, faults, resets_failures=False):
            if check_health or server.failures:
                server.check_health(call)
            if server.failures or not server.model:
                server.model = self._model_name(server, call)
            return True
        return False

    @contextmanager
    def _tracked(
        self, server: Server, faults: dict[Server, str], resets_failures: bool = True
    ) -> Iterator[Server]:
        try:
            yield server
        except StatusError as refusal:
            if _TOO_LONG.search(str(refusal)):
                raise BadInput(
                    f"This is more than {self.served.name} can take in at once. "
                    "Shorten the text, attach less, or start a new conversation."
                ) from refusal
            if refusal.status in (400, 413, 415, 422):
                raise BadInput(f"{self.served.name} refused the request: {refusal}.") from refusal
            answer = f"it answered {refusal.status}, {refusal}"
            self._cool_down(server, faults, _WRONG_KEY if refusal.status in (401, 403) else answer)
        except RetryableError as fault:
            self._cool_down(server, faults, str(fault))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            self._cool_down(server, faults, f"its answer is not in vLLM's format ({error!r:.80})")
        else:
            if resets_failures:
                server.failures, server.cooldown_until = 0, 0.0

    def _cool_down(self, server: Server, faults: dict[Server, str], cause: str) -> None:
        log.warning("%s failed: %s", server.url, cause)
        faults[server] = cause
        with self._lock:
            cooldown_s = min(_MAX_COOLDOWN_S, _COOLDOWN_S * 2 ** min(server.failures, 10))
            server.cooldown_until = time.monotonic() + cooldown_s
            server.failures += 1

    def _model_name(self, server: Server, call: Call) -> str:
        listed = server.models(call)
        if (name := served_name(listed, self.served.repo, self.served.id)) is None:
            names = ", ".join(model["id"] for model in listed[:8]) or "no model"
            raise RetryableError(f"it serves {names}, not {self.served.repo}")
        server.max_tokens = next(m.get("max_model_len") for m in listed if m["id"] == name)
        return name
