"""onnxruntime sessions on the CPU, and stopping one in the middle of a run."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnxruntime

from studio.engines.base import Call

_ERRORS_ONLY = 3
_SILENT = 4
_WATCH_S = 0.05


def open_session(model: Path | bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _ERRORS_ONLY
    # Spinning threads would take cores from a live microphone in another worker.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Input lengths never repeat, so a plan per length would only hold memory.
    options.enable_mem_pattern = False
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    # The wrapper keeps the serialised model only to retry on another provider.
    session.disable_fallback()
    session._model_bytes = None
    return session


@contextmanager
def stoppable(call: Call) -> Iterator[onnxruntime.RunOptions]:
    """Run options that end a run between two operators once the caller has left."""
    options = onnxruntime.RunOptions()
    options.log_severity_level = _SILENT
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_WATCH_S):
            options.terminate = call.cancelled.is_set()

    call.check()
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield options
    except Exception:
        call.check()
        raise
    finally:
        done.set()
