"""Identifying which language is spoken where. Given the wrong one, Whisper silently translates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from studio.engines.asr.words import avg_logprob
from studio.engines.protocols.asr import Hints
from studio.engines.vad.speech import FRAME_S, SpeechFrames, frames
from studio.engines.whisper.alignment import softmax
from studio.engines.whisper.backend import POSITION_S
from studio.engines.whisper.decoder import Window, WindowDecoder

# A window is cut into phrases of these lengths. To identify a phrase's language, the decoder
# attends to only this many encoder positions, sampled from that phrase.
_SHORTEST_S, _LONGEST_S = 1.0, 4.5
_POSITIONS = 128
# The penalty, in log probability, for a change of language between two phrases.
_CHANGE = 2.0
# A language with this probability over this much speech is accepted without further checks.
SURE, _SURE_S = 0.9, 6.0
# The expected language is kept while it is likelier than this, or close relatives would alternate.
_POSSIBLE = 0.05


def probabilities(decoder: WindowDecoder, window: Window, hints: Hints) -> dict[str, float]:
    """The probability of each language, for a whole window."""
    codes, rows = _detect(decoder, window, hints, np.arange(window.n_positions)[None])
    return dict(zip(codes, rows[0].tolist(), strict=True))


def most_spoken(decoder: WindowDecoder, windows: Sequence[Window], hints: Hints) -> str:
    votes: dict[str, float] = {}
    for window in windows:
        for code, probability in probabilities(decoder, window, hints).items():
            votes[code] = votes.get(code, 0.0) + probability * window.speech.speech_s
    return max(votes, key=votes.__getitem__)


def split(decoder: WindowDecoder, window: Window, hints: Hints) -> list[tuple[Window, str]]:
    """Split a window where its language changes. `hints.language` is the one to expect."""
    speech = window.speech
    edges = _phrase_edges(speech, 0, len(speech))
    phrases = list(pairwise(edges))
    codes, rows = _detect(decoder, window, hints, _positions(phrases))
    seconds = np.array([speech[start:end].speech_s for start, end in phrases])
    sure_s = seconds @ (rows > SURE)
    dominates = sure_s.max() > max(_SURE_S, 0.7 * seconds.sum())
    expected = codes[sure_s.argmax()] if dominates else hints.language

    @cache
    def part(first: int, end: int) -> Window:
        whole = end - first == len(phrases)
        return window if whole else decoder.encode(speech[edges[first] : edges[end]])

    labels = [codes[n] for n in _viterbi(rows)]
    for first, end, code in _runs(labels):
        if code != expected:
            confirmed = _confirm(decoder, part(first, end), replace(hints, language=expected))
            labels[first:end] = [confirmed] * (end - first)
    # Self-attention spreads a language to nearby phrases, so those at a change are encoded alone.
    order = range(len(labels))
    for known, beside in [*pairwise(order), *pairwise(reversed(order))]:
        if labels[known] != labels[beside]:
            alone = probabilities(decoder, part(beside, beside + 1), hints)
            if alone[labels[known]] > 0.5:
                labels[beside] = labels[known]
    return [(part(first, end), code) for first, end, code in _runs(labels)]


def may_hold_another(decoder: WindowDecoder, window: Window, hints: Hints) -> bool:
    """A cheap check of the longer phrases for a language other than `hints.language`."""
    phrases = list(pairwise(_phrase_edges(window.speech, 0, len(window.speech))))
    phrases = [(start, end) for start, end in phrases if end - start >= frames(2 * _SHORTEST_S)]
    if not phrases:
        return False
    codes, rows = _detect(decoder, window, hints, _positions(phrases))
    return any(row.max() > 0.5 and codes[row.argmax()] != hints.language for row in rows)


def _positions(phrases: Sequence[tuple[int, int]]) -> NDArray[np.int64]:
    spread = np.array([np.linspace(*phrase, _POSITIONS, endpoint=False) for phrase in phrases])
    return (spread * FRAME_S / POSITION_S).astype(np.int64)


def _detect(
    decoder: WindowDecoder, window: Window, hints: Hints, positions: NDArray[np.int64]
) -> tuple[list[str], NDArray[np.float32]]:
    """The allowed languages, and their probabilities for each row of encoder positions."""
    codes = list(decoder.tokeniser.languages)
    if not codes:
        return ["en"], np.ones((len(positions), 1), np.float32)
    allowed = [n for n, code in enumerate(codes) if code in (hints.languages or codes)]
    logits = decoder.backend.detect_language(window.encoded, positions)
    return [codes[n] for n in allowed], softmax(logits[:, allowed])


def _phrase_edges(speech: SpeechFrames, start: int, end: int) -> list[int]:
    """The longest pauses are cut first, since that is where a language changes."""
    if end - start <= frames(_LONGEST_S):
        return [start, end]
    cut = speech.best_cut(start + frames(_SHORTEST_S), end - frames(_SHORTEST_S))
    return _phrase_edges(speech, start, cut)[:-1] + _phrase_edges(speech, cut, end)


def _viterbi(rows: NDArray[np.float32]) -> list[int]:
    """The likeliest sequence of languages, one for each phrase."""
    scores = np.log(rows + 1e-9)
    for before, now in pairwise(scores):
        now += np.maximum(before, before.max() - _CHANGE)
    path = [int(scores[-1].argmax())]
    for row in scores[-2::-1]:
        path.append(path[-1] if row[path[-1]] >= row.max() - _CHANGE else int(row.argmax()))
    return path[::-1]


def _runs(labels: Sequence[str]) -> list[tuple[int, int, str]]:
    firsts = [n for n, code in enumerate(labels) if not n or code != labels[n - 1]]
    return [(first, end, labels[first]) for first, end in pairwise([*firsts, len(labels)])]


def _confirm(decoder: WindowDecoder, window: Window, hints: Hints) -> str:
    """The language of a stretch that seemed not to be in `hints.language`, now encoded alone.

    An accent can pass for another language. Where there is doubt, the stretch is decoded in both,
    and the decode with the higher log probability wins.
    """
    if not window.speech.has_speech:
        return hints.language
    found = probabilities(decoder, window, hints)
    other = max(found, key=found.__getitem__)
    if found[other] < 0.5 or found.get(hints.language, 0) > _POSSIBLE:
        return hints.language
    if found[other] > SURE and window.speech.speech_s > _SURE_S:
        return other

    def score(code: str) -> float:
        (hypothesis,) = decoder.decode([window], Hints(code))
        return -np.inf if hypothesis.capped else avg_logprob(hypothesis.words)

    return max(hints.language, other, key=score)
