"""Refusing a body that is too large before reading it, and a request when the queue is full."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from studio.api.common import error_response
from studio.errors import Busy, TooLarge
from studio.settings import Settings

# Anything but an upload is read whole into memory.
MAX_JSON_MB = 32


class Limits:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._underway = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD"):
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        upload = headers.get("content-type", "").startswith("multipart/form-data")
        takes_files = scope["path"].endswith(
            ("/transcriptions", "/translations", "/voices", "/upload")
        )
        limit_mb = self._settings.max_upload_mb if upload and takes_files else MAX_JSON_MB
        too_large = TooLarge(f"The request is past the limit of {limit_mb} MB. Send it in parts.")
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > limit_mb * 10**6:
            return await error_response(too_large)(scope, receive, send)
        queued = scope["path"].startswith("/v1/")
        if queued and self._underway >= self._settings.max_queue:
            busy = Busy(f"The queue is full ({self._underway} requests). Try again shortly.")
            return await error_response(busy)(scope, receive, send)
        self._underway += queued
        try:
            await self._app(scope, _counted(receive, limit_mb * 10**6, too_large), send)
        finally:
            self._underway -= queued


def _counted(receive: Receive, limit: int, too_large: TooLarge) -> Receive:
    """A chunked body states no length, so it is measured as it comes."""
    seen = 0

    async def receiving() -> Message:
        nonlocal seen
        message = await receive()
        if (seen := seen + len(message.get("body", b""))) > limit:
            # FastAPI passes only this kind of error out of its body parser.
            raise HTTPException(too_large.status, str(too_large))
        return message

    return receiving
