"""Converting a checkpoint for CTranslate2, once.

This needs torch and transformers, so it runs in a child process that takes their memory with it.
"""

import hashlib
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from studio.engines.base import EngineSpec
from studio.errors import ModelUnavailable
from studio.files import discard, patiently
from studio.paths import COMMAND

# Unlike `-m`, this needs no import path, and it keeps this folder's modules off the path.
_CHILD = """
import sys
from ctranslate2.converters import TransformersConverter
TransformersConverter(sys.argv[1]).convert(sys.argv[2], quantization="int8")
"""


def converted(spec: EngineSpec) -> Path:
    """The folder of the converted model. It appears whole or not at all."""
    files = sorted([*spec.folder.glob("*.safetensors"), spec.folder / "config.json"])
    identity = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    target = spec.cache_dir / f"int8-{hashlib.sha256(repr(identity).encode()).hexdigest()[:12]}"
    if target.is_dir():
        return target
    spec.cache_dir.mkdir(parents=True, exist_ok=True)
    with FileLock(spec.cache_dir / "convert.lock"):
        if not target.is_dir():
            for stale in spec.cache_dir.glob("int8-*"):
                discard(stale)
            _convert(spec, target)
    return target


def _convert(spec: EngineSpec, target: Path) -> None:
    partial = target.with_suffix(".partial")
    child = subprocess.run(
        [sys.executable, "-P", "-c", _CHILD, str(spec.folder), str(partial)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if child.returncode:
        discard(partial)
        cause = (child.stderr.strip().splitlines() or [f"exit status {child.returncode}"])[-1]
        raise ModelUnavailable(
            f"{spec.model} could not be prepared for this processor ({cause}). Check that the disk "
            f"has room; if the files are damaged, run `{COMMAND} models remove {spec.model}` "
            "and download it again."
        )
    patiently(lambda: partial.rename(target))
