"""The FastAPI application: routes, middleware and error responses."""

import logging
import mimetypes
import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import anyio.to_thread
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse
from starlette.staticfiles import StaticFiles

from studio.api import routes
from studio.api.common import error_response
from studio.api.guard import Guard, require_key_if_exposed
from studio.api.limits import Limits
from studio.api.shutdown import AnswerOnShutdown
from studio.discover import members
from studio.errors import BadInput, StudioError, TooLarge
from studio.files import storage_error
from studio.paths import ASSETS
from studio.request_context import context_of
from studio.tasks.studio import Studio

log = logging.getLogger(__name__)


def create_app(studio: Studio) -> FastAPI:
    settings = studio.settings
    require_key_if_exposed(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # Each queued request occupies a thread. The other 64 are for the page and for live audio.
        anyio.to_thread.current_default_thread_limiter().total_tokens = settings.max_queue + 64
        yield

    # FastAPI's documentation pages are off, since they load scripts from the internet.
    app = FastAPI(title="Speech Studio", docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.studio, app.state.session = studio, secrets.token_urlsafe(32)
    for router in members(routes, "router"):
        app.include_router(router)
    # Windows may have .js registered as text, which browsers refuse to run as a module.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/studio/assets", StaticFiles(directory=ASSETS))
    for kind in (StudioError, RequestValidationError, HTTPException, OSError, Exception):
        app.add_exception_handler(kind, _handle_error)
    app.add_middleware(AnswerOnShutdown)
    app.add_middleware(Limits, settings=settings)
    app.add_middleware(Guard, settings=settings, session=app.state.session)
    if settings.allowed_origins:
        everything = ["*"]
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allowed_origins,
            allow_methods=everything,
            allow_headers=everything,
            expose_headers=everything,
        )
    return app


async def _handle_error(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, StudioError):
        return error_response(error, notices=context_of(request).notices)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        param = ".".join(part for part in fault["loc"][1:] if isinstance(part, str)) or None
        return error_response(BadInput(f"{param or 'The body'}: {fault['msg']}."), param)
    if isinstance(error, HTTPException) and isinstance(error.__cause__, OSError):
        # FastAPI reports a bad request when it cannot write an upload to a temporary file.
        return error_response(storage_error(error.__cause__, Path(tempfile.gettempdir())))
    if isinstance(error, HTTPException):
        refusal = (TooLarge if error.status_code == TooLarge.status else BadInput)(error.detail)
        refusal.status = error.status_code
        return error_response(refusal)
    if isinstance(error, OSError):
        log.error("%s failed", request.url.path, exc_info=error)
        return error_response(storage_error(error, request.app.state.studio.settings.home))
    return error_response(StudioError("The studio hit a bug. Its terminal shows the details."))
