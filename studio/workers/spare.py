"""A worker that starts before its command's own imports, so that the two overlap.

The model is not known that early. The spare imports the engine that the same command used last
time, and is ended if this run needs another.
"""

import json
import os
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from studio.paths import RUN_FOLDER, default_home
from studio.switches import is_off
from studio.workers.process import start_host

# The commands that get a spare, each with the engine of its default model.
_FIRST_GUESSES = {"say": "studio.engines.kokoro", "transcribe": "studio.engines.whisper"}
_WITHOUT_MODEL = {"-h", "--help", "--dry-run"}

_lock = threading.Lock()
_waiting: list["_Spare"] = []


class _Spare:
    def __init__(self, record: Path, first_guess: str) -> None:
        self._record = record
        self._guess: dict[str, Any] = {"module": first_guess, "env": {}}
        with suppress(OSError, ValueError, TypeError):
            self._guess |= json.loads(record.read_bytes())
        self._process = start_host(self._guess["env"], subprocess.DEVNULL, self._guess["module"])

    def take(self, module: str, env: Mapping[str, str]) -> subprocess.Popen[bytes] | None:
        wanted = {"module": module, "env": dict(env)}
        if wanted == self._guess and self._process.poll() is None:
            return self._process
        self.end()
        # Not atomic: a damaged record only costs a wrong guess.
        with suppress(OSError):
            self._record.parent.mkdir(mode=0o700, exist_ok=True)
            self._record.write_text(json.dumps(wanted), "utf-8")
        return None

    def end(self) -> None:
        with self._process:
            self._process.kill()


@contextmanager
def started_for(arguments: Sequence[str]) -> Iterator[None]:
    """Keep a spare for the first worker that this command starts, if it is likely to start one."""
    command, may_help = arguments[0], (os.cpu_count() or 1) > 1 and not is_off("SPARE_WORKER")
    if may_help and command in _FIRST_GUESSES and not _WITHOUT_MODEL.intersection(arguments):
        record = default_home() / RUN_FOLDER / f"{command}.json"
        _waiting.append(_Spare(record, _FIRST_GUESSES[command]))
    try:
        yield
    finally:
        if unused := _pop():
            unused.end()


def take(module: str, env: Mapping[str, str]) -> subprocess.Popen[bytes] | None:
    """The spare's process, if there is one and it suits."""
    spare = _pop()
    return spare.take(module, env) if spare else None


def _pop() -> _Spare | None:
    with _lock:
        return _waiting.pop() if _waiting else None
