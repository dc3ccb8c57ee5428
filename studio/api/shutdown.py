"""Answering the requests that are still running when the server stops."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from studio.api.common import error_response
from studio.errors import StudioError


class ShuttingDown(StudioError):
    status = 503
    code = "shutting_down"


class AnswerOnShutdown:
    """Uvicorn cancels such requests, and would log a traceback and send a plain 500 for each."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = False

        async def sending(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            await self._app(scope, receive, sending)
        except asyncio.CancelledError:
            # A response that has started is left unfinished, which breaks its connection.
            if not started:
                error = ShuttingDown(
                    "The studio was stopped. Start it, and send the request again."
                )
                await error_response(error)(scope, receive, send)
