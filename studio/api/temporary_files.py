"""Files that exist for one response."""

from pathlib import Path

from starlette.responses import FileResponse
from starlette.types import Receive, Scope, Send

from studio.files import discard


class TemporaryFileResponse(FileResponse):
    """Deletes its file afterwards, even if the client disconnects."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            discard(Path(self.path), wait=False)
