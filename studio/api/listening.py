"""What the routes that listen share: stock model names, and uploads."""

import shutil
from pathlib import Path, PureWindowsPath

from fastapi import UploadFile

from studio.files import discard
from studio.tasks.studio import Studio

_OPENAI_MODELS = ("whisper-1", "gpt-transcribe", "gpt-4o-", "gpt-realtime")


def own_model(name: str | None) -> str | None:
    """OpenAI's names leave the choice to the preset, or else to `auto`."""
    return None if not name or name.startswith(_OPENAI_MODELS) else name


def upload_name(upload: UploadFile) -> str:
    """What to call an upload in messages. It never becomes part of a path."""
    return PureWindowsPath(upload.filename or "").name[:200] or "The upload"


def store_upload(studio: Studio, upload: UploadFile) -> Path:
    """Copy an upload to where a worker can read it. The caller deletes it."""
    path = studio.scratch.path()
    try:
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
    except OSError:
        discard(path)
        raise
    return path
