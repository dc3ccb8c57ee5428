"""Cluster word embeddings into speakers.

Cosine similarities depend on the checkpoint, the room and the language, so a fixed threshold fails.
The same-speaker and the impostor similarity are both measured in the recording itself, and
thresholds are fractions of the way from the impostor value (0) to the same-speaker value (1).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from studio.audio.clip import Samples
from studio.engines.campplus.cepstra import log_likelihoods
from studio.engines.campplus.network import unit
from studio.engines.protocols.diarisation import Diarised
from studio.text.transcript.speaker_path import best_speakers

WINDOW_S = 1.5

Labels = NDArray[np.intp]

# A shorter window's embedding is too noisy to cluster.
_SHORTEST_S = 0.6
# With more windows than this, a random sample of them is clustered.
_MAX_WINDOWS = 2500
# Clusters that are more similar than this are one speaker.
_THRESHOLD = 0.5
# The same-speaker similarity is at least this far from the impostor value towards a cosine of 1.
# This matters when nobody speaks twice.
_MIN_GAP = 0.35
# A cluster with little speech must be less similar to count as a speaker, and one with almost none
# is discarded.
_LITTLE_S, _THRESHOLD_IF_LITTLE = 3.0, 0.3
_MIN_SHARE, _MIN_S = 0.01, (0.6, 8.0)
# The weight of a cepstral log-likelihood beside a cosine, and the most that it may subtract.
_CEPSTRAL_WEIGHT, _CEPSTRAL_LIMIT = 0.05, 0.2
# A run of words counts as at least this long, since ASR often times a lone word far too short.
_SHORTEST_RUN_S = 0.3


@dataclass(frozen=True, eq=False)
class WordEmbeddings:
    """Each word's embedding, cepstrum and times, the runs of words, and the impostors."""

    vectors: NDArray[np.float16]
    cepstra: Samples
    spans: NDArray[np.float64]
    opens: NDArray[np.bool_]
    runs: list[slice]
    impostors: Samples

    @property
    def lengths_s(self) -> NDArray[np.float64]:
        lengths: NDArray[np.float64] = np.clip(self.spans[:, 1] - self.spans[:, 0], 0.02, WINDOW_S)
        return lengths


def cluster(embedded: WordEmbeddings, count: int | None, known: Sequence[Samples]) -> Diarised:
    windows, lengths_s = _windows(embedded)
    impostor = float(windows.mean(axis=0) @ embedded.impostors.mean(axis=0))
    voices, same = _centroids(windows, lengths_s, impostor, count)
    gap = max(same - impostor, 1e-3)
    found = _assign(embedded, unit(voices), gap)
    order = list(dict.fromkeys(found.tolist()))
    similarity = (voices[order] @ np.reshape(known, (-1, windows.shape[1])).T - impostor) / gap
    matches = {}
    while similarity.size and similarity.max() > _THRESHOLD:
        speaker, sample = np.unravel_index(similarity.argmax(), similarity.shape)
        matches[int(speaker)] = int(sample)
        similarity[speaker] = similarity[:, sample] = 0
    return Diarised([order.index(voice) for voice in found], matches, list(voices[order]))


def _windows(embedded: WordEmbeddings) -> tuple[Samples, NDArray[np.float64]]:
    """Split each run into windows of about equal length. Return unit embeddings and durations."""
    lengths_s, parts = embedded.lengths_s, []
    for run in embedded.runs:
        own = lengths_s[run]
        n_parts = max(1, round(own.sum() / WINDOW_S))
        part = ((np.cumsum(own) - own / 2) / own.sum() * n_parts).astype(int)
        parts += np.split(np.arange(run.start, run.stop), np.flatnonzero(np.diff(part)) + 1)
    parts = [part for part in parts if lengths_s[part].sum() >= _SHORTEST_S] or parts
    if len(parts) > _MAX_WINDOWS:
        chosen = np.random.default_rng(0).choice(len(parts), _MAX_WINDOWS, replace=False)
        parts = [parts[at] for at in np.sort(chosen)]
    windows = np.array([lengths_s[part] @ embedded.vectors[part] for part in parts], np.float32)
    return unit(windows), np.array([lengths_s[part].sum() for part in parts])


def _centroids(
    windows: Samples, lengths_s: NDArray[np.float64], impostor: float, count: int | None
) -> tuple[Samples, float]:
    """Cluster by average linkage. Return the centroids and the same-speaker similarity."""
    least_same = impostor + _MIN_GAP * (1 - impostor)
    if len(windows) < 2:
        return windows, least_same
    tree = linkage(windows, "average", "cosine")
    similarities = windows @ windows.T
    np.fill_diagonal(similarities, -1)
    # Nearest neighbours overestimate the same-speaker similarity, so refine it from the clusters.
    same = max(least_same, float(np.median(similarities.max(axis=1))))
    for _ in range(4):
        labels = fcluster(tree, 1 - impostor - _THRESHOLD * (same - impostor), "distance")
        same = max(least_same, _within(windows, labels))
    least_s = np.clip(_MIN_SHARE * lengths_s.sum(), *_MIN_S)
    groups = _groups(labels, lengths_s, least_s)
    if count is None:
        limit = impostor + _THRESHOLD_IF_LITTLE * (same - impostor)
        means = [windows[own].mean(axis=0) for own in groups]
        kept = [
            mean
            for at, (own, mean) in enumerate(zip(groups, means, strict=True))
            if lengths_s[own].sum() >= _LITTLE_S or all(mean @ one < limit for one in means[:at])
        ]
        return np.array(kept), same
    for n_groups in range(labels.max() + 1, len(windows) + 1):
        if len(groups) >= count:
            break
        groups = max(
            groups, _groups(fcluster(tree, n_groups, "maxclust"), lengths_s, least_s), key=len
        )
    while len(groups) > count:
        groups = _merge_closest(windows, groups)
    return np.array([windows[own].mean(axis=0) for own in groups]), same


def _within(windows: Samples, labels: Labels) -> float:
    """The mean similarity of a window to the rest of its cluster. 0 if all are singletons."""
    total, n = 0.0, 0
    for label in np.flatnonzero(np.bincount(labels) > 1):
        own = windows[labels == label]
        total += (np.sum(own.sum(axis=0) ** 2) - len(own)) / (len(own) - 1)
        n += len(own)
    return float(total / max(1, n))


def _groups(labels: Labels, lengths_s: NDArray[np.float64], least_s: float) -> list[Labels]:
    """The window indices of each cluster that has enough speech, largest first."""
    totals_s = np.bincount(labels, lengths_s)
    enough = max(1, int(np.sum(totals_s >= least_s)))
    return [np.flatnonzero(labels == label) for label in np.argsort(-totals_s)[:enough]]


def _merge_closest(windows: Samples, groups: list[Labels]) -> list[Labels]:
    """Merge two clusters by Ward's criterion, which absorbs outliers before it joins speakers."""
    means = np.array([windows[own].mean(axis=0) for own in groups])
    shares = 1 / np.array([len(own) for own in groups])
    costs = np.sum((means[:, None] - means) ** 2, axis=2) / (shares[:, None] + shares)
    np.fill_diagonal(costs, np.inf)
    pair = np.unravel_index(costs.argmin(), costs.shape)
    others = [own for at, own in enumerate(groups) if at not in pair]
    return [*others, np.concatenate([groups[at] for at in pair])]


def _assign(embedded: WordEmbeddings, voices: Samples, gap: float) -> Labels:
    """Each word's speaker: first by its embedding, then also by the cepstra of those speakers."""
    weights_s = embedded.lengths_s
    for run in embedded.runs:
        weights_s[run] *= max(1, _SHORTEST_RUN_S / weights_s[run].sum())

    def decode(cosines: NDArray[np.floating]) -> Labels:
        return best_speakers(weights_s[:, None] * cosines / gap, embedded.spans, embedded.opens)

    cosines = np.einsum("wv,sv->ws", embedded.vectors, voices, dtype=np.float32)
    heard, first = np.unique(decode(cosines), return_inverse=True)
    cepstral = _CEPSTRAL_WEIGHT * log_likelihoods(embedded.cepstra, embedded.lengths_s, first)
    return heard[decode(cosines[:, heard] + np.maximum(cepstral, -_CEPSTRAL_LIMIT))]
