"""The level and the spectrum of each 10 ms of a recording, from which cuts are chosen."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from studio.audio.clip import Audio, Samples
from studio.audio.features import mel_edges, mel_to_hz, triangular_filters
from studio.audio.resample import resample
from studio.errors import NotFound

RATE, STEP_S = 16000, 0.01
# Digital silence has this level, and says nothing about the noise behind a voice.
SILENT_DB = -110.0

_HOP, _WINDOW = 160, 320
# Rumble and mains hum lie below the first band.
_N_BANDS, _LOW_HZ, _HIGH_HZ = 20, 120, 7800
# Read on each side of a span, so that the noise floor and the speech level can be measured.
_CONTEXT_S = 3.0
_BLOCK_S = 30.0
# Sound this far under the speech is a pause. In noise, so is sound this close to the floor, but
# never sound that is nearly as loud as the speech.
_UNDER_SPEECH_DB, _OVER_FLOOR_DB, _NEAR_SPEECH_DB = 32.0, 3.5, 8.0


@dataclass(frozen=True, eq=False)
class Frames:
    """Frame `n` is centred on the time `(first + n) * STEP_S`."""

    first: int
    # The power in each mel band, shaped (frames, bands).
    bands: Samples

    @cached_property
    def level_db(self) -> Samples:
        return to_db(self.bands.sum(axis=1))

    @cached_property
    def quiet_db(self) -> float:
        return pause_threshold_db(*floor_and_speech_db(self.level_db))

    def index(self, time_s: float) -> int:
        return min(max(round(time_s / STEP_S) - self.first, 0), len(self.bands) - 1)

    def time_s(self, index: int) -> float:
        return round((self.first + int(index)) * STEP_S, 3)


def read_frames(path: Path, start_s: float, end_s: float, context_s: float = _CONTEXT_S) -> Frames:
    """The frames of a span and its surroundings, from a mono file in which one can seek."""
    first = max(0, round((start_s - context_s) / STEP_S))
    n_frames = max(1, round((end_s + context_s) / STEP_S) - first)
    audio = read_span(path, first * STEP_S, (first + n_frames) * STEP_S)
    samples = np.pad(audio.samples if len(audio.samples) else np.zeros(1), _HOP, "reflect")
    windows = sliding_window_view(samples, _WINDOW)[::_HOP][:n_frames]
    spectra = np.fft.rfft(windows * np.hanning(_WINDOW).astype(np.float32))
    return Frames(first, ((spectra.real**2 + spectra.imag**2) @ _filters()).astype(np.float32))


def read_span(path: Path, start_s: float, end_s: float) -> Audio:
    try:
        with soundfile.SoundFile(path) as sound:
            start, end = (max(0, round(time_s * sound.samplerate)) for time_s in (start_s, end_s))
            sound.seek(min(start, sound.frames - 1))
            samples = sound.read(max(0, end - start), "float32", always_2d=True)[:, 0]
            return resample(Audio(samples, sound.samplerate), RATE)
    except soundfile.SoundFileError as error:
        raise NotFound("The recording of that transcript is missing or damaged.") from error


def all_frames(path: Path, seconds: float) -> Iterator[Frames]:
    """A whole file, in consecutive blocks."""
    for start_s in np.arange(0, seconds - STEP_S, _BLOCK_S).tolist():
        yield read_frames(path, start_s, min(seconds, start_s + _BLOCK_S), context_s=0)


def to_db(power: Samples) -> Samples:
    return np.asarray(10 * np.log10(np.maximum(power, 10 ** (SILENT_DB / 10))), np.float32)


def floor_and_speech_db(level_db: Samples) -> tuple[float, float]:
    recorded = level_db[level_db > SILENT_DB + 1]
    floor_db, speech_db = np.percentile(recorded, (5, 92)) if len(recorded) else (SILENT_DB, 0)
    return float(floor_db), float(speech_db)


def pause_threshold_db(floor_db: float, speech_db: float) -> float:
    threshold_db = max(speech_db - _UNDER_SPEECH_DB, floor_db + _OVER_FLOOR_DB)
    return min(threshold_db, speech_db - _NEAR_SPEECH_DB)


def runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and the end of each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def smoothed(values: Samples, width: int) -> Samples:
    """A moving average along the first axis. `width` is odd."""
    padding = [(width // 2, width // 2)] + [(0, 0)] * (values.ndim - 1)
    windows = sliding_window_view(np.pad(values, padding, "edge"), width, axis=0)
    return np.asarray(windows.mean(axis=-1), np.float32)


@cache
def _filters() -> Samples:
    """With pre-emphasis, without which a fricative would count as a pause."""
    hertz = np.fft.rfftfreq(_WINDOW, 1 / RATE)
    filters = triangular_filters(hertz, mel_to_hz(mel_edges(_N_BANDS, _LOW_HZ, _HIGH_HZ)))
    emphasis = 1 + np.minimum(hertz, 4000) / 600
    return np.asarray((filters * emphasis).T / _WINDOW**2, np.float32)
