"""Cancellable HTTP requests for synchronous callers.

A blocking read cannot be interrupted, so requests run on an event loop. Cancelling one closes its
connection, which makes vLLM stop generating.
"""

import asyncio
import json
import queue
import threading
from collections.abc import AsyncIterator, Generator, Iterator
from contextlib import closing
from typing import Any

import httpx

from studio.engines.base import Call
from studio.engines.remote.sse import event_data

_CONNECT_S, _POLL_S = 5.0, 0.05
_KEYS = ("error", "message", "detail")


class RetryableError(Exception):
    """A failure that may not recur on another attempt or another server."""


class StatusError(Exception):
    """A response with an HTTP error status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def error_message(body: Any) -> str:
    """vLLM nests its message under `error`; FastAPI and proxies use other keys."""
    while isinstance(body, dict) and (key := next((k for k in _KEYS if body.get(k)), None)):
        body = body[key]
    return " ".join(str(body).split())[:400].rstrip(".")


class Transport:
    def __init__(self, timeout_s: float) -> None:
        self.timeout_s = timeout_s
        # An explicit transport also ignores the environment's proxies, which must not get audio.
        limits = httpx.Limits(max_connections=None, keepalive_expiry=2)
        self._client = httpx.AsyncClient(transport=httpx.AsyncHTTPTransport(limits=limits))
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def body(self, call: Call, method: str, url: str, **options: Any) -> Generator[bytes]:
        """Stream the response. Raises `StatusError`, or `RetryableError` if it stalls or drops."""
        inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()

        async def pump() -> None:
            try:
                async for block in self._fetch(method, url, options):
                    inbox.put(block)
            finally:
                inbox.put(b"")

        task = asyncio.run_coroutine_threadsafe(pump(), self._loop)
        try:
            while True:
                call.check()
                try:
                    block = inbox.get(timeout=_POLL_S)
                except queue.Empty:
                    continue
                if not block:
                    return task.result()
                yield block
        finally:
            task.cancel()

    async def _fetch(self, method: str, url: str, options: dict[str, Any]) -> AsyncIterator[bytes]:
        wait_s = min(self.timeout_s, options.pop("timeout_s", self.timeout_s))
        timeout = httpx.Timeout(wait_s, connect=min(_CONNECT_S, wait_s))
        try:
            async with self._client.stream(method, url, timeout=timeout, **options) as response:
                if not response.is_success:
                    await response.aread()
                    raise StatusError(response.status_code, _reason(response))
                async for block in response.aiter_bytes():
                    if block:
                        yield block
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise RetryableError(
                f"it could not be reached ({str(error) or 'no answer'})"
            ) from error
        except httpx.TimeoutException as error:
            raise RetryableError(f"it sent nothing for {wait_s:g} s") from error
        except httpx.HTTPError as error:
            raise RetryableError("it dropped the connection") from error

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._client.aclose(), self._loop).result(2)
        self._loop.call_soon_threadsafe(self._loop.stop)


def _reason(response: httpx.Response) -> str:
    try:
        return error_message(response.json())
    except ValueError:
        return response.reason_phrase


def events(blocks: Generator[bytes]) -> Iterator[dict[str, Any]]:
    """Parse server-sent events up to the end marker. Raise if the stream ends without one."""
    with closing(blocks):
        for data in event_data(blocks):
            if data == "[DONE]":
                return
            event = json.loads(data)
            if error := event.get("error"):
                status = error.get("code") if isinstance(error, dict) else None
                raise StatusError(status if isinstance(status, int) else 500, error_message(error))
            if event.get("type") == "speech.audio.done":
                return
            yield event
    raise RetryableError("its answer ended early")
