"""ACX's requirements for an audiobook chapter, and measuring a file against them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from studio.audio.clip import Audio, Samples

RATE, KBPS = 44_100, 192
QUIETEST_DB, LOUDEST_DB, PEAK_DB, NOISE_DB = -23.0, -18.0, -3.0, -60.0
HEAD_S, TAIL_S, LONGEST_S = (1.0, 5.0), (1.0, 5.0), 120 * 60

_ROOM_DB, _ROOM_S = -72.0, 20
_STEP_S, _SOUND_DB = 0.01, -55.0
HEADINGS = ("File", "Length", "RMS", "Peak", "Noise", "Before", "After", "Result")
PASSES = "passes"


@dataclass(frozen=True)
class Levels:
    """Levels are in dBFS. `head_s` and `tail_s` are the room tone before and after the speech."""

    seconds: float
    rms_db: float
    peak_db: float
    noise_db: float
    head_s: float
    tail_s: float

    def faults(self) -> list[str]:
        rules = {
            "too long": self.seconds <= LONGEST_S,
            "too quiet": self.rms_db >= QUIETEST_DB,
            "too loud": self.rms_db <= LOUDEST_DB,
            "peaks too high": self.peak_db <= PEAK_DB,
            "too noisy": self.noise_db <= NOISE_DB,
            "opening room tone not 1 to 5 s": HEAD_S[0] <= self.head_s <= HEAD_S[1],
            "closing room tone not 1 to 5 s": TAIL_S[0] <= self.tail_s <= TAIL_S[1],
        }
        return [fault for fault, holds in rules.items() if not holds]

    def row(self, name: str) -> tuple[str, ...]:
        """A table row that matches `HEADINGS`."""
        minutes, seconds = divmod(round(self.seconds), 60)
        levels = (f"{level:.1f} dB" for level in (self.rms_db, self.peak_db, self.noise_db))
        quiet = (f"{length:.2f} s" for length in (self.head_s, self.tail_s))
        result = ", ".join(self.faults()) or PASSES
        return name, f"{minutes}:{seconds:02}", *levels, *quiet, result


def decibels(power: float) -> float:
    return 10 * math.log10(max(power, 1e-12))


def measure(chunks: Iterable[Audio]) -> Levels:
    """Measure a chapter. The noise floor is the level of its quietest half second."""
    steps, rest, peak = [], np.zeros(0, np.float32), 0.0
    for chunk in chunks:
        size, rest = round(_STEP_S * chunk.rate), np.concatenate([rest, chunk.samples])
        peak = max(peak, float(np.abs(chunk.samples).max(initial=0)))
        whole, rest = np.split(rest, [len(rest) - len(rest) % size])
        steps.append(np.square(whole).reshape(-1, size).mean(axis=1, dtype=np.float64))
    powers = np.concatenate(steps)
    sounding = np.flatnonzero(powers > 10 ** (_SOUND_DB / 10))
    first, last = sounding[[0, -1]] if len(sounding) else (len(powers), -1)
    noise = np.convolve(powers, np.full(50, 1 / 50), "valid").min()
    levels = map(decibels, (float(powers.mean()), peak**2, float(noise)))
    quiet = (float(n * _STEP_S) for n in (first, len(powers) - last - 1))
    return Levels(len(powers) * _STEP_S, *levels, *quiet)


def add_room_tone(chunks: Iterable[Audio]) -> Iterator[Audio]:
    """Mix in faint room tone, since audiobook shops reject digital silence."""
    at = 0
    for chunk in chunks:
        room = _room_tone(chunk.rate).take(
            np.arange(at, at := at + len(chunk.samples)), mode="wrap"
        )
        yield Audio(chunk.samples + room, chunk.rate)


@cache
def _room_tone(rate: int) -> Samples:
    """Pink noise, synthesised by an inverse FFT so that it loops seamlessly."""
    hertz = np.fft.rfftfreq(_ROOM_S * rate, 1 / rate)
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(len(hertz)))
    noise = np.fft.irfft(np.where(hertz > 60, phases / np.sqrt(hertz + 1), 0))
    return np.asarray(noise * 10 ** (_ROOM_DB / 20) / noise.std(), np.float32)
