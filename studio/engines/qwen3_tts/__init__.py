"""Qwen3-TTS: a talker picks a frame's first code, a predictor the rest, and a codec plays them."""

from studio.engines.qwen3_tts.engine import Engine

__all__ = ["Engine"]
