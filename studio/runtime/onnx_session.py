"""onnxruntime sessions on the CPU."""

from pathlib import Path

import onnxruntime

_ERRORS_ONLY = 3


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
