"""Kokoro 82M (StyleTTS 2 with an iSTFT vocoder) in torch, with cloning by speaker adaptation."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from studio.engines.kokoro.engine import Engine

__all__ = ["Engine"]


def __getattr__(name: str) -> "type[Engine]":
    """Imports the engine on first use, so that the G2P process does not load torch."""
    if name != "Engine":
        raise AttributeError(name)
    from studio.engines.kokoro.engine import Engine

    return Engine
