"""Opening ONNX Runtime sessions on the CPU."""

from pathlib import Path
from typing import TypeAlias

import onnxruntime

Session: TypeAlias = onnxruntime.InferenceSession

# Errors are raised as exceptions too, so logging them would only repeat them.
_FATAL_ONLY = 4


def open_session(
    model: Path | bytes,
    threads: int,
    *,
    spin: bool = False,
    arena: bool = True,
    full_range_int8: bool = False,
) -> Session:
    """Open a graph from its file or its serialised form.

    With `spin`, threads busy-wait between the operators of a run, which suits many short ones.
    They never spin between runs, which would take cores from a live microphone in another worker.

    Without `arena`, the memory of a run is freed when it ends, and not kept for the next.

    `full_range_int8` is for graphs whose activations and weights both use all 8 bits. On x86
    without VNNI, it selects slower kernels whose sums cannot overflow.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _FATAL_ONLY
    options.enable_cpu_mem_arena = arena
    # Input lengths never repeat, so a memory plan for each length would only hold memory.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spin)))
    options.add_session_config_entry("session.force_spinning_stop", str(int(spin)))
    options.add_session_config_entry("session.x64quantprecision", str(int(full_range_int8)))
    session = Session(model, options, providers=["CPUExecutionProvider"])
    # The wrapper keeps the serialised model only to retry on another provider.
    session.disable_fallback()
    session._model_bytes = None
    return session
