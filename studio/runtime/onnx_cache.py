"""Converting a checkpoint to ONNX graphs once, and keeping the result in the model's cache."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from studio.errors import ModelUnavailable
from studio.files import discard, retry_while_locked
from studio.paths import COMMAND

T = TypeVar("T")


def load_converted(
    model: str,
    checkpoint: Path,
    cache_dir: Path,
    version: int,
    convert: Callable[[Path], None],
    load: Callable[[Path], T],
) -> T:
    """Return `load(folder)`, where `convert(folder)` has filled the folder now or earlier.

    The checkpoint is converted again if its files or `version` have changed, or if the cached
    graphs do not load. The folder appears whole or not at all.
    """
    files = sorted([*checkpoint.glob("*.safetensors"), checkpoint / "config.json"])
    identity = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    digest = hashlib.sha256(repr((version, identity)).encode()).hexdigest()
    folder = cache_dir / f"onnx-{digest[:12]}"
    if folder.is_dir():
        try:
            return load(folder)
        except Exception:  # ONNX Runtime's errors have no base class of their own.
            discard(folder)
    cache_dir.mkdir(parents=True, exist_ok=True)
    with FileLock(cache_dir / "convert.lock"):
        # Another worker may have converted it while this one waited.
        if not folder.is_dir():
            for stale in cache_dir.glob("onnx-*"):
                discard(stale)
            _convert(model, folder, convert)
    return load(folder)


def _convert(model: str, folder: Path, convert: Callable[[Path], None]) -> None:
    partial = folder.with_suffix(".partial")
    try:
        partial.mkdir()
        convert(partial)
        retry_while_locked(lambda: partial.rename(folder))
    except Exception as error:
        discard(partial)
        raise ModelUnavailable(
            f"{model} could not be prepared for this processor ({error}). Check that the disk "
            f"has room; if the files are damaged, run `{COMMAND} models remove {model}` "
            "and download it again."
        ) from error
