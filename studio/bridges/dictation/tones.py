"""Tones that say what dictation is doing, since a keyboard shortcut has no terminal."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np

from studio.audio.clip import Audio
from studio.audio.devices import DeviceError, play

Tone = Literal["start", "stop", "problem"]

_NOTES_HZ = {"start": (880, 1320), "stop": (1320, 880), "problem": (330, 0, 330)}
_RATE, _NOTE_S, _LEVEL = 48000, 0.07, 0.2


def sound(tone: Tone) -> Audio:
    times = np.arange(round(_NOTE_S * _RATE)) / _RATE
    envelope = _LEVEL * np.sin(np.pi * times / _NOTE_S)
    notes = [envelope * np.sin(2 * np.pi * hz * times) for hz in _NOTES_HZ[tone]]
    return Audio(np.concatenate(notes).astype(np.float32), _RATE)


class Tones:
    """They play in order, in a thread. Without a speaker, dictation goes on."""

    def __init__(self, enabled: bool, tell: Callable[[str], None]) -> None:
        self._enabled, self._tell = enabled, tell
        self._thread = ThreadPoolExecutor(1)

    def play(self, tone: Tone) -> None:
        self._thread.submit(self._play, tone)

    def close(self) -> None:
        self._thread.shutdown()

    def _play(self, tone: Tone) -> None:
        try:
            if self._enabled:
                play([sound(tone)])
        except DeviceError:
            self._enabled = False
            self._tell("No speaker can be used, so there are no tones.")
