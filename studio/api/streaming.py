"""Responses made by blocking work in a thread, which is cancelled if the client disconnects."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Generator, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from studio.api.common import error_body
from studio.context import Context
from studio.errors import Cancelled, StudioError

T = TypeVar("T")


@asynccontextmanager
async def _cancel_on_disconnect(receive: Receive, context: Context) -> AsyncIterator[None]:
    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        context.cancel()

    watcher = asyncio.create_task(watch())
    try:
        yield
    except BaseException:
        context.cancel()
        raise
    finally:
        watcher.cancel()


async def while_connected(request: Request, work: Callable[[], T], context: Context) -> T:
    """Run `work` in a thread. If the client disconnects, `context` is cancelled."""
    async with _cancel_on_disconnect(request.receive, context):
        return await run_in_threadpool(work)


class LiveResponse(Response):
    """Sends each chunk as it is made.

    The headers wait for the first chunk, so an early failure gets its proper status. A later one
    breaks the connection, so that no client mistakes it for the end of the file.
    """

    def __init__(
        self,
        chunks: Generator[bytes],
        context: Context,
        media_type: str,
        headers: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        self._chunks, self._context, self._headers_now = chunks, context, headers
        self.status_code, self.media_type, self.background = 200, media_type, None
        self.init_headers()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with _cancel_on_disconnect(receive, self._context):
                await self._send_all(send)
        except Cancelled:
            # Returning without the closing chunk also breaks the connection.
            return
        finally:
            if not self._chunks.gi_running:  # type: ignore[attr-defined]
                self._chunks.close()

    async def _send_all(self, send: Send) -> None:
        chunk = await run_in_threadpool(next, self._chunks, None)
        self.headers.update({"Cache-Control": "no-store", **self._headers_now()})
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        while chunk is not None:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
            chunk = await run_in_threadpool(next, self._chunks, None)
        await send({"type": "http.response.body", "body": b""})


def event_stream(events: Iterable[dict[str, Any]], context: Context) -> LiveResponse:
    """Server-sent events. A failure after the first becomes a last event of the type `error`."""

    def encoded() -> Generator[bytes]:
        started = False
        try:
            for event in events:
                started = True
                yield _event(event)
        except StudioError as error:
            if not started:
                raise
            yield _event({"type": "error", **error_body(error, notices=context.notices)})

    return LiveResponse(encoded(), context, "text/event-stream")


def _event(event: dict[str, Any]) -> bytes:
    return f"data: {json.dumps(event)}\n\n".encode()
