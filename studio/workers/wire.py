"""Messages between the studio and a worker: pickles on the worker's own two pipes."""

import pickle
import struct
from dataclasses import dataclass, field
from typing import IO, Any, Literal, NamedTuple

from studio.engines.base import EngineSpec

# A worker's priority class: microphones, ordinary requests, and enrolment.
Priority = Literal["live", "main", "background"]
ToWorker = Literal["log", "start", "call", "input", "cancel"]
FromWorker = Literal["status", "ready", "failed", "output", "done", "error", "beat"]

_LENGTH = struct.Struct("<Q")


class Message(NamedTuple):
    kind: ToWorker | FromWorker
    call: int = 0
    body: Any = None


@dataclass(frozen=True)
class Launch:
    """Everything needed to start one worker."""

    module: str
    spec: EngineSpec
    priority: Priority = "main"
    concurrency: int = 1
    env: dict[str, str] = field(default_factory=dict)
    # What the worker needs, and what all workers together may have of its GPU, if it uses one.
    memory_mb: int = 0
    gpu_budget_mb: int | None = None


def pack(message: Message) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


def read(pipe: IO[bytes]) -> Message | None:
    """The next message, or None once the other side has gone."""
    header = pipe.read(_LENGTH.size)
    if len(header) < _LENGTH.size:
        return None
    (length,) = _LENGTH.unpack(header)
    data = pipe.read(length)
    if len(data) < length:
        return None
    message: Message = pickle.loads(data)
    return message
