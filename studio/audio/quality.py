"""Measuring and preprocessing a short recording of speech."""

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Audio
from studio.audio.edges import fade

STEP_S = 0.01
SPEECH_DB = -23.0
_PEAK = 0.9
_RUMBLE_HZ = (30.0, 60.0)
_BANDWIDTH_RANGE_DB = 62


def levels_db(audio: Audio, step_s: float = STEP_S) -> NDArray[np.float64]:
    """The level of each frame in dBFS, ignoring DC offset."""
    size = round(step_s * audio.rate)
    steps = audio.samples[: len(audio.samples) // size * size].reshape(-1, size)
    return np.asarray(10 * np.log10(steps.var(axis=1, dtype=np.float64) + 1e-12))


def speech_level_db(audio: Audio) -> float:
    """The mean power of the louder part, so that pauses do not count."""
    levels = levels_db(audio, 5 * STEP_S)
    active = levels[levels > np.percentile(levels, 95) - 20]
    return float(10 * np.log10(np.mean(10 ** (active / 10))))


def signal_to_noise_db(audio: Audio) -> float:
    levels = levels_db(audio, 5 * STEP_S)
    # Digital silence, as an editor pads with, says nothing about the noise behind the voice.
    recorded = levels[levels > -110]
    return speech_level_db(audio) - float(np.percentile(recorded, 3)) if len(recorded) else 0.0


def clipped_share(audio: Audio) -> float:
    """The share of samples at the clip's extremes. This finds clipping even after a later gain."""
    samples = audio.samples
    margin = 0.01 * np.ptp(samples)
    return float(np.mean((samples >= samples.max() - margin) | (samples <= samples.min() + margin)))


def bandwidth_hz(audio: Audio) -> float:
    """The highest frequency that the recording holds."""
    size = audio.rate // 100
    steps = audio.samples[: len(audio.samples) // size * size].reshape(-1, size)
    power = np.mean(np.abs(np.fft.rfft(steps * np.blackman(size))) ** 2, axis=0)
    held = np.flatnonzero(power >= power[2:].max() * 10 ** (-_BANDWIDTH_RANGE_DB / 10))
    return float(held[-1] * audio.rate / size)


def preprocess(audio: Audio) -> Audio:
    """Remove DC offset and rumble, normalise the speech level, and fade the ends."""
    n_samples = len(audio.samples)
    n_fft = 1 << (n_samples + audio.rate // 10).bit_length()
    response = np.interp(np.fft.rfftfreq(n_fft, 1 / audio.rate), _RUMBLE_HZ, (0, 1))
    spectrum = np.fft.rfft(audio.samples - audio.samples.mean(), n_fft)
    samples = np.fft.irfft(spectrum * response)[:n_samples].astype(np.float32)
    gain = 10 ** ((SPEECH_DB - speech_level_db(Audio(samples, audio.rate))) / 20)
    samples *= min(gain, _PEAK / (np.abs(samples).max() + 1e-9))
    return fade(Audio(samples, audio.rate))
