"""What routes share: the studio, and errors in OpenAI's shape."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse

from studio.errors import Busy, StudioError
from studio.tasks.studio import Studio

_RETRY_AFTER_S = 2
_LONGEST_MESSAGE = 2000


def studio_of(connection: HTTPConnection) -> Studio:
    studio: Studio = connection.app.state.studio
    return studio


# As a parameter's type, in HTTP and WebSocket routes alike.
TheStudio = Annotated[Studio, Depends(studio_of)]


def error_body(error: StudioError, param: str | None = None) -> dict[str, Any]:
    kind = "invalid_request_error" if error.status < 500 else "server_error"
    message = str(error).encode(errors="replace").decode()
    # A message may quote what was sent. Its end says what to do.
    if len(message) > _LONGEST_MESSAGE:
        message = f"{message[:200]}…{message[200 - _LONGEST_MESSAGE :]}"
    return {"error": {"message": message, "type": kind, "param": param, "code": error.code}}


def error_response(error: StudioError, param: str | None = None) -> JSONResponse:
    headers = {"Retry-After": str(_RETRY_AFTER_S)} if isinstance(error, Busy) else None
    return JSONResponse(error_body(error, param), error.status, headers)


def attachment(name: str) -> dict[str, str]:
    """The header that makes a browser save a response under this name."""
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
