"""Limits on the size of a request's body, and on the number of requests in progress."""

import asyncio
import math

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from studio.api.common import error_response
from studio.errors import Busy, TooLarge
from studio.settings import Settings
from studio.uploads import declared_file_mb

# Any body but an upload is read whole into memory.
MAX_JSON_MB = 32
# Each value in JSON becomes a Python object many times its size.
MAX_JSON_VALUES = 1_000_000
BODY_SILENCE_S = 60
# Allows for the other fields of a form whose file is just within its limit.
_FORM_BYTES = 2**20


class Limits:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._in_progress = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD"):
            return await self._app(scope, receive, send)
        # The page's own requests are not queued.
        if not scope["path"].startswith(("/v1/", "/dev/")):
            return await self._app(scope, _Body(scope, receive, self._settings, math.inf), send)
        if self._in_progress >= self._settings.max_queue:
            busy = Busy(f"The queue is full ({self._in_progress} requests). Try again shortly.")
            return await error_response(busy)(scope, receive, send)
        # Values are counted by commas and brackets, which the text to speak may hold too.
        max_values = MAX_JSON_VALUES + self._settings.max_text_chars
        self._in_progress += 1
        try:
            await self._app(scope, _Body(scope, receive, self._settings, max_values), send)
        finally:
            self._in_progress -= 1


class _Body:
    """An ASGI `receive` that refuses a body by its stated length, or else as it arrives.

    It raises `HTTPException`, since FastAPI's body parser passes no other error on.
    """

    def __init__(
        self, scope: Scope, receive: Receive, settings: Settings, max_values: float
    ) -> None:
        self._scope, self._receive, self._settings = scope, receive, settings
        headers = Headers(scope=scope)
        length = headers.get("content-length", "")
        self._stated_bytes = int(length) if length.isdecimal() else 0
        self._is_form = headers.get("content-type", "").startswith("multipart/form-data")
        self._max_values = math.inf if self._is_form else max_values
        self._n_bytes, self._n_values, self._complete = 0, 0, False

    async def __call__(self) -> Message:
        if self._complete:
            return await self._receive()
        self._check_size(self._stated_bytes)
        try:
            message = await asyncio.wait_for(self._receive(), BODY_SILENCE_S)
        except TimeoutError:
            why = f"No more of the request arrived for {BODY_SILENCE_S} s. Send it again."
            raise HTTPException(408, why) from None
        body, self._complete = message.get("body", b""), not message.get("more_body")
        self._n_bytes += len(body)
        self._n_values += sum(map(body.count, b",[{"))
        self._check_size(self._n_bytes)
        if self._n_values > self._max_values:
            why = (
                f"The request holds over {MAX_JSON_VALUES:,} values. Leave out what is not needed."
            )
            raise HTTPException(TooLarge.status, why)
        return message

    def _check_size(self, n_bytes: int) -> None:
        # By the time that the body is read, the router has put the route's function in the scope.
        max_file_mb = declared_file_mb(self._scope.get("endpoint"))
        if not self._is_form or max_file_mb is None:
            limit_mb = MAX_JSON_MB
        elif n_bytes > max_file_mb * 2**20 + _FORM_BYTES:
            why = f"The file is over the limit of {max_file_mb} MB. Split it into parts."
            raise HTTPException(TooLarge.status, why)
        else:
            limit_mb = self._settings.max_upload_mb
        if n_bytes > limit_mb * 10**6:
            why = f"The request is over the limit of {limit_mb} MB. Send it in parts."
            raise HTTPException(TooLarge.status, why)
