"""The `Context` of an HTTP request, which the API's routes and the page's share."""

from typing import Annotated

from fastapi import Depends
from starlette.requests import Request

from studio.context import Context


def context_of(request: Request) -> Context:
    """It is kept on the request, so that an error response can include its notices."""
    context: Context = request.scope.setdefault("studio.context", Context())
    return context


TheContext = Annotated[Context, Depends(context_of)]
