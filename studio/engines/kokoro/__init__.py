"""Kokoro 82M (StyleTTS 2 with an iSTFT vocoder) in torch, with cloning by speaker adaptation."""

from studio.engines.kokoro.engine import Engine

__all__ = ["Engine"]
