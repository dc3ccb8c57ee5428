"""Forced alignment by dynamic time warping (DTW) between a recording and Kokoro's synthesis."""

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dct
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import cdist

from studio.audio.clip import Samples
from studio.engines.kokoro.acoustics import AcousticFeatures
from studio.engines.kokoro.adapt import analysis
from studio.engines.kokoro.pacing import SILENT_ENERGY

Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

# A phoneme is audible this many frames before its token's predicted start.
_LEAD_FRAMES = 2
_TOP_HZ = 7000
# Vocal tract length normalisation: candidate ratios of the synthetic formants to the speaker's.
_VTLN_WARPS = (0.82, 0.88, 0.94, 1.0, 1.06, 1.13, 1.21)
# The DTW penalty for repeating a hop, relative to the median distance. Skipping a hop of speech
# costs three times as much.
_PENALTY, _PENALTY_IN_SILENCE = 0.2, 0.02


def align(
    recording: Samples,
    pauses: Flags,
    top_hz: float,
    predicted: AcousticFeatures,
    synthesised: Samples,
) -> tuple[Indices, Samples]:
    """For each hop of `recording`, the matching hop of `synthesised` (the audio of `predicted`).

    Also returns how poorly each matches: the share of the synthesis that is more like that hop.
    """
    silent, top_hz = predicted.energy < SILENT_ENERGY, min(top_hz, _TOP_HZ)
    theirs = _mfccs(analysis.power_spectrum(recording, 600, 1024), top_hz, ~pauses)
    power = analysis.power_spectrum(synthesised, 600, 1024)
    distance = min(
        (cdist(theirs, _mfccs(power, top_hz, ~silent, warp)) for warp in _VTLN_WARPS),
        key=lambda between: between.min(axis=0).mean() + between.min(axis=1).mean(),
    )
    # A speaker may pause after any word, whatever the punctuation says.
    gaps = silent.copy()
    gaps[[max(0, 2 * (word[-1, 1] - _LEAD_FRAMES) + 1) for word in predicted.words]] = True
    resting = np.ix_(pauses, gaps)
    distance[resting] = distance[resting].min(axis=1, keepdims=True, initial=np.inf)
    path = _dtw(distance, pauses, silent, gaps)
    chosen = np.take_along_axis(distance, path[:, None], 1)
    return path, (distance < chosen).mean(axis=1, dtype=np.float32)


def frames(path: Indices, predicted: AcousticFeatures) -> Indices:
    """For each recorded frame, the first predicted frame of its token. Every token gets a frame."""
    firsts = np.flatnonzero(np.r_[True, np.diff(predicted.features, axis=0).any(axis=1)])
    count, order = len(path) // 2, np.arange(len(firsts))
    starts = np.searchsorted(path, 2 * (firsts - _LEAD_FRAMES)) / 2 + _LEAD_FRAMES
    # A token that the path skips takes a frame from its neighbours. Isotonic regression finds the
    # start times that move least.
    slack = isotonic_regression(starts - order).x.clip(0, max(0, count - len(firsts)))
    starts = np.floor(slack + 0.25) + order
    return firsts[np.searchsorted(starts[1:], np.arange(count), "right")]


def _mfccs(power: Samples, top_hz: float, speech: Flags, warp: float = 1.0) -> Samples:
    """MFCCs and their deltas. Normalising mean and variance suppresses speaker and channel."""
    mel = power @ analysis.band_filters(1024, 40, top_hz, warp).T
    shape = dct(np.log(mel + 3e-3 * mel.mean(axis=0) + 1e-12), norm="ortho")[:, :14]
    usual = shape[speech] if speech.any() else shape
    shape = (shape - usual.mean(axis=0)) / np.sqrt(usual.std(axis=0) + 1e-6)
    return np.asarray(np.hstack([shape, np.gradient(shape, axis=0)]), np.float32)


def _dtw(distance: NDArray[np.float64], pauses: Flags, silent: Flags, gaps: Flags) -> Indices:
    """The best DTW path. Repeating or skipping a hop has a penalty, which is low in silence."""
    usual = float(np.median(distance))
    penalty = np.where(silent, _PENALTY_IN_SILENCE, _PENALTY) * usual
    penalty_in_pause = np.where(gaps, _PENALTY_IN_SILENCE * usual, penalty)
    skipped = np.cumsum(np.where(silent, penalty, 3 * penalty))
    total, came_from = distance[0] + skipped, np.zeros(distance.shape, np.int32)
    here = np.arange(len(silent))
    for t in range(1, len(pauses)):
        slack = total - skipped
        lowest = np.minimum.accumulate(slack)
        origin = np.maximum.accumulate(np.where(slack == lowest, here, 0))
        advance = np.concatenate([[np.inf], (lowest + skipped)[:-1]])
        stay = total + (penalty_in_pause if pauses[t] else penalty)
        came_from[t] = np.where(stay <= advance, here, np.roll(origin, 1))
        total = np.minimum(stay, advance) + distance[t]
    path = [int((total - skipped).argmin())]
    for t in range(len(pauses) - 1, 0, -1):
        path.append(came_from[t, path[-1]])
    return np.array(path[::-1], np.int64)
