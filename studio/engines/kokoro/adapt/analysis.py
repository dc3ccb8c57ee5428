"""Spectrum, energy, pitch and pauses of a recording, with one value per decoder hop."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import irfft, rfft
from scipy.ndimage import binary_opening, median_filter

from studio.audio.clip import Samples
from studio.audio.features import mel_edges, mel_to_hz, triangular_filters
from studio.engines.kokoro.acoustics import HOP, RATE

LOWEST_HZ, HIGHEST_HZ = 60, 550
HIGH_BAND_FLOOR = 1e-4
_PITCH_WINDOW = 3 * RATE // LOWEST_HZ
_CANDIDATES = 6
_SHORTEST_PAUSE = 15
_VOICING = 0.42
_OCTAVE_JUMP_COST = 0.5
_VOICING_CHANGE_COST = 0.2


def frames(samples: Samples, length: int) -> Samples:
    """One window for each hop, centred on the middle of that hop."""
    padded = np.pad(samples, ((length - HOP) // 2, length))
    return sliding_window_view(padded, length)[::HOP][: len(samples) // HOP]


def power_spectrum(samples: Samples, length: int, n_fft: int) -> Samples:
    windowed = frames(samples, length) * np.hanning(length).astype(np.float32)
    return np.asarray(np.abs(rfft(windowed, n_fft)) ** 2)


def band_edges_hz(n_bands: int, top_hz: float) -> NDArray[np.float64]:
    return mel_to_hz(mel_edges(n_bands, 30, top_hz))


def band_filters(n_fft: int, n_bands: int, top_hz: float, warp: float = 1.0) -> Samples:
    """Mel filters from 30 Hz to `top_hz`, with every frequency multiplied by `warp`."""
    bins_hz = np.fft.rfftfreq(n_fft, 1 / RATE)
    return triangular_filters(bins_hz, warp * band_edges_hz(n_bands, top_hz))


def high_bands(top_hz: float) -> Samples:
    """Filters for a 1024-point FFT, [bins, 4]: the top quarter of a bandwidth, and three above."""
    hz, edges = np.linspace(0, RATE / 2, 513), [0.75 * top_hz, *np.linspace(top_hz, RATE / 2, 4)]
    return np.asarray(np.digitize(hz, edges)[:, None] == np.arange(1, 5), np.float32)


def tilt(samples: Samples, top_hz: float) -> Samples:
    """The log power of the three bands above `top_hz`, relative to the band below it."""
    levels = np.log(power_spectrum(samples, 1024, 1024) @ high_bands(top_hz) + HIGH_BAND_FLOOR)
    return np.asarray(levels[:, 1:] - levels[:, :1], np.float32)


def energy(samples: Samples) -> Samples:
    """The log norm of the mel power spectrum, which is the energy that Kokoro predicts."""
    mel = power_spectrum(samples, 1200, 2048) @ band_filters(2048, 80, RATE / 2).T
    return np.asarray(np.log(np.linalg.norm(mel + 1e-5, axis=1)), np.float32)


def pitch(samples: Samples) -> Samples:
    """F0 in Hz for each hop, or 0 if unvoiced: Viterbi over normalised autocorrelation peaks."""
    hz, strength = _pitch_candidates(samples)
    rough = _best_path(hz, strength)
    if not rough.any():
        return rough
    # The second pass penalises candidates far from the median pitch, to avoid octave errors.
    octaves = np.abs(np.log2(np.maximum(hz, 1) / np.median(rough[rough > 0])))
    penalty = np.where(hz > 0, 0.6 * np.maximum(octaves - 0.6, 0), 0)
    return _best_path(hz, strength - penalty)


def _pitch_candidates(samples: Samples) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    n_fft, window = 2 * _PITCH_WINDOW, np.hanning(_PITCH_WINDOW)
    power = power_spectrum(samples, _PITCH_WINDOW, n_fft).astype(np.float64)
    # Keep 50 to 2500 Hz, since rumble and hiss carry no pitch.
    power[:, : 50 * n_fft // RATE] = power[:, 2500 * n_fft // RATE :] = 0
    lags = np.arange(RATE // HIGHEST_HZ, RATE // LOWEST_HZ)
    raw, taper = irfft(power), irfft(np.abs(rfft(window, n_fft)) ** 2)
    autocorrelation = raw[:, lags] / (raw[:, :1] + 1e-12) / (taper[lags] / taper[0])
    before, at, after = autocorrelation[:, :-2], autocorrelation[:, 1:-1], autocorrelation[:, 2:]
    shift = 0.5 * (before - after) / np.minimum(before - 2 * at + after, -1e-9)
    hz = RATE / (lags[1:-1] + np.clip(shift, -1, 1))
    peaks = np.where((at > before) & (at >= after), at + 0.03 * np.log2(hz / 150), -1)
    best = np.argsort(-peaks, axis=1)[:, :_CANDIDATES]
    level_db = 10 * np.log10((raw[:, 0] + 1e-12) / (np.percentile(raw[:, 0], 95) + 1e-12))
    unvoiced = _VOICING + np.maximum(-25 - level_db, 0) / 20
    return (
        np.column_stack([np.zeros(len(hz)), np.take_along_axis(hz, best, 1)]),
        np.column_stack([unvoiced, np.take_along_axis(peaks, best, 1)]),
    )


def _best_path(hz: NDArray[np.float64], strength: NDArray[np.float64]) -> Samples:
    octave = np.log2(np.maximum(hz, 1))
    total, came_from = strength[0], np.zeros(hz.shape, int)
    for t in range(1, len(hz)):
        cost = _OCTAVE_JUMP_COST * np.abs(octave[t][:, None] - octave[t - 1])
        cost[0, 1:] = cost[1:, 0] = _VOICING_CHANGE_COST
        came_from[t] = (total - cost).argmax(axis=1)
        total = (total - cost).max(axis=1) + strength[t]
    path = [int(total.argmax())]
    for t in range(len(hz) - 1, 0, -1):
        path.append(came_from[t, path[-1]])
    return np.asarray(hz[np.arange(len(hz)), path[::-1]], np.float32)


def pauses(samples: Samples, hz: Samples) -> NDArray[np.bool_]:
    """Flag the hops of silences that are longer than any consonant. Breaths count as silence."""
    level_db = 10 * np.log10(power_spectrum(samples, 600, 1024)[:, 8:].sum(axis=1) + 1e-12)
    floor_db, speech_db = np.percentile(level_db, [5, 90])
    threshold_db = min(max(speech_db - 24, floor_db + 5), speech_db - 12)
    quiet = (median_filter(level_db, 5) < threshold_db) & (hz == 0)
    return np.asarray(binary_opening(quiet, np.ones(_SHORTEST_PAUSE), border_value=1))
