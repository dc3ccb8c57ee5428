"""Helpers that the routes share: the studio, notices, and errors in OpenAI's format."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import islice
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse

from studio.context import Notice
from studio.errors import Busy, StudioError, WorkerCrashed
from studio.tasks.studio import Studio

_RETRY_AFTER_S = 2
_LONGEST_MESSAGE = 2000


def studio_of(connection: HTTPConnection) -> Studio:
    studio: Studio = connection.app.state.studio
    return studio


# Give a route's parameter this type to receive the studio. It works for WebSockets too.
TheStudio = Annotated[Studio, Depends(studio_of)]


def notice_fields(notices: Sequence[Notice]) -> dict[str, Any]:
    """The notices as strings, and again with their codes and actions."""
    return {"notices": list(map(str, notices)), "notice_details": list(map(asdict, notices))}


def error_body(
    error: StudioError, param: str | None = None, notices: Sequence[Notice] = ()
) -> dict[str, Any]:
    """`notices` are those that the request had gathered before it failed."""
    kind = "invalid_request_error" if error.status < 500 else "server_error"
    body: dict[str, Any] = {
        "message": _shortened(str(error)),
        "type": kind,
        "param": param,
        "code": error.code,
    }
    if error.action:
        body["details"] = asdict(Notice(error.code, _shortened(error.message), error.action))
    if notices:
        body |= notice_fields([replace(one, message=_shortened(one.message)) for one in notices])
    return {"error": body}


def _shortened(message: str) -> str:
    """A message may quote a long input. Its end is kept, since that says what to do."""
    message = message.encode(errors="replace").decode()
    if len(message) > _LONGEST_MESSAGE:
        return f"{message[:200]}…{message[200 - _LONGEST_MESSAGE :]}"
    return message


def error_response(
    error: StudioError, param: str | None = None, notices: Sequence[Notice] = ()
) -> JSONResponse:
    headers = {}
    if isinstance(error, Busy):
        headers = {"Retry-After": str(_RETRY_AFTER_S), "X-Should-Retry": "true"}
    elif error.status >= 500:
        # Otherwise OpenAI's clients retry twice, resending the upload only to get the same error.
        headers = {"X-Should-Retry": "true" if isinstance(error, WorkerCrashed) else "false"}
    return JSONResponse(
        error_body(error, param, notices), error.status, headers | notice_header(notices)
    )


def unused_fields(names: Iterable[str]) -> list[Notice]:
    """A notice of the fields that were sent and have no effect, if there are any."""
    listed = ", ".join(f"`{name[:40].removesuffix('[]')}`" for name in islice(names, 20))
    return (
        [Notice("option_unused", f"These fields have no effect here: {listed}.")] if listed else []
    )


def notice_header(notices: Sequence[Notice]) -> dict[str, str]:
    if not notices:
        return {}
    text = " ".join(map(str, notices))[:1000]
    return {
        "X-Studio-Notice": quote(text, " ,.:;'()`", errors="replace"),
        "X-Studio-Notice-Codes": ", ".join(dict.fromkeys(notice.code for notice in notices)),
    }


def attachment(name: str) -> dict[str, str]:
    """The header that makes a browser save a response under this name."""
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
