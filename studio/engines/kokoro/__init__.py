"""Kokoro 82M through onnxruntime, with cloning by adapting its decoder."""

from studio.engines.kokoro.engine import Engine

__all__ = ["Engine"]
