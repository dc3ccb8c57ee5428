"""What the API's and the page's routes share for uploads: size limits, names and copies."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import TypeVar

from fastapi import UploadFile

from studio.files import discard
from studio.tasks.studio import Studio

Endpoint = TypeVar("Endpoint", bound=Callable[..., object])


def accepts_uploads(max_file_mb: float = math.inf) -> Callable[[Endpoint], Endpoint]:
    """Let a route receive a form of up to `max_upload_mb`, or less if its file has a limit."""

    def declare(endpoint: Endpoint) -> Endpoint:
        vars(endpoint)["max_file_mb"] = max_file_mb
        return endpoint

    return declare


def declared_file_mb(endpoint: object) -> float | None:
    """What a route gave to `accepts_uploads`, or None if it takes only small bodies."""
    return getattr(endpoint, "max_file_mb", None)


def upload_name(upload: UploadFile) -> str:
    """What to call an upload in messages. It never becomes part of a path."""
    return PureWindowsPath(upload.filename or "").name[:200] or "The upload"


@contextmanager
def saved(studio: Studio, upload: UploadFile) -> Iterator[tuple[Path, str]]:
    """The path of a copy that is deleted when the block ends, and the upload's name.

    Copying blocks, so an async route must do this in a thread.
    """
    path = studio.scratch.copy(upload.file)
    try:
        yield path, upload_name(upload)
    finally:
        discard(path)
