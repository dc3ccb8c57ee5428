"""Finding silence, dropouts and cut-off endings in a clip, and fading its ends."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Audio, Samples

_FRAME_S = 0.01
_FADE_S = 0.005
# RMS thresholds, relative to the clip's loud frames.
_AUDIBLE, _SPEECH, _STILL_SPEAKING = 0.02, 0.1, 0.15
_DIGITAL_SILENCE, _DROPOUT_S = 1e-4, 0.1
_NOISE_FLOOR = 1e-4


def _levels(audio: Audio) -> Samples:
    """The RMS of each frame, relative to the 90th percentile of the non-silent frames."""
    size = round(_FRAME_S * audio.rate)
    frames = audio.samples[: len(audio.samples) // size * size].reshape(-1, size)
    levels: Samples = np.sqrt((frames**2).mean(axis=1))
    if not len(levels) or levels.max() < _NOISE_FLOOR:
        return np.zeros(1, np.float32)
    return levels / np.float32(np.percentile(levels[levels >= _NOISE_FLOOR], 90))


def sound_span(audio: Audio) -> tuple[float, float]:
    """The seconds at which sound starts and ends. They are equal for silence."""
    audible = np.flatnonzero(_levels(audio) > _AUDIBLE)
    frame_s = round(_FRAME_S * audio.rate) / audio.rate
    return (
        (float(audible[0] * frame_s), float((audible[-1] + 1) * frame_s))
        if len(audible)
        else (0, 0)
    )


def longest_gap_s(audio: Audio) -> float:
    """The longest silence between two sounds."""
    audible = np.flatnonzero(_levels(audio) > _AUDIBLE)
    return float(np.diff(audible).max(initial=1) - 1) * _FRAME_S


def speech_seconds_between(audio: Audio, times_s: Sequence[float]) -> NDArray[np.float64]:
    """The seconds of audio at speech level between each pair of consecutive times."""
    so_far = np.concatenate([[0], np.cumsum(_levels(audio) > _SPEECH)]) * _FRAME_S
    return np.asarray(np.diff(np.interp(times_s, np.arange(len(so_far)) * _FRAME_S, so_far)))


def drops_out(audio: Audio) -> bool:
    """Whether digital silence borders on speech with no decay or onset, as in a dropout."""
    levels = _levels(audio)
    sounding = np.flatnonzero(levels > _DIGITAL_SILENCE)
    gaps = np.flatnonzero(np.diff(sounding) > _DROPOUT_S / _FRAME_S)
    edges = np.concatenate([sounding[gaps], np.maximum(sounding[gaps] - 1, 0), sounding[gaps + 1]])
    return bool((levels[edges] > _STILL_SPEAKING).any())


def stops_abruptly(audio: Audio) -> bool:
    """Whether the sound is at speaking level to its last moment, with no decay."""
    levels = _levels(audio)
    audible = np.flatnonzero(levels > _AUDIBLE / 4)
    return bool(len(audible)) and bool(levels[: audible[-1] + 1][-2:].max() > _STILL_SPEAKING)


def fade(audio: Audio) -> Audio:
    """Fade both ends over 5 ms, so that a cut does not click."""
    n = min(round(_FADE_S * audio.rate), len(audio.samples) // 2)
    ramp = np.sin(np.linspace(0, np.pi / 2, n, dtype=np.float32)) ** 2
    samples = audio.samples.copy()
    samples[:n] *= ramp
    samples[len(samples) - n :] *= ramp[::-1]
    return Audio(samples, audio.rate)
