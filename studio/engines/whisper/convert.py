"""Whisper's ONNX Runtime sessions, on graphs converted from the checkpoint at the first load."""

from dataclasses import dataclass
from pathlib import Path

from studio.engines.base import EngineSpec
from studio.engines.whisper.checkpoint import Checkpoint
from studio.runtime.onnx_cache import load_converted
from studio.runtime.onnx_session import Session, open_session

# Increase this whenever the graphs change.
_VERSION = 3


@dataclass(frozen=True)
class Sessions:
    encoder: Session
    # From the encoder's states to the keys and values of the decoder's cross-attention.
    cross: Session
    decoder: Session


def open_sessions(spec: EngineSpec, checkpoint: Checkpoint) -> Sessions:
    def convert(folder: Path) -> None:
        from studio.engines.whisper.onnx_graphs import write

        write(spec.folder, folder, checkpoint.alignment_heads)

    def load(folder: Path) -> Sessions:
        paths = (folder / f"{name}.onnx" for name in ("encoder", "cross", "decoder"))
        threads = spec.compute.threads
        return Sessions(*(open_session(path, threads, full_range_int8=True) for path in paths))

    return load_converted(spec.model, spec.folder, spec.cache_dir, _VERSION, convert, load)
