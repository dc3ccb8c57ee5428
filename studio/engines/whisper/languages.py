"""Which language is spoken where. Told the wrong one, Whisper translates without a sign."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from studio.engines.protocols.asr import Hints
from studio.engines.vad.silero import FRAME_S, SpeechFrames, frames
from studio.engines.whisper.alignment import softmax
from studio.engines.whisper.backend import POSITION_S
from studio.engines.whisper.reader import Reader, Window, avg_logprob

# A window is asked about in phrases of these lengths, each through this many positions.
_SHORTEST_S, _LONGEST_S = 1.0, 4.5
_POSITIONS = 128
# What a change of language between two phrases must gain, in log probability.
_CHANGE = 2.0
# So likely a language, over so much speech, needs no other proof.
SURE, _SURE_S = 0.9, 6.0
# A language that is likelier than this is not given up, or close kin would take turns.
_POSSIBLE = 0.05


def odds(reader: Reader, window: Window, hints: Hints) -> dict[str, float]:
    """The probability of each language, for a whole window."""
    codes, rows = _ask(reader, window, hints, np.arange(window.n_positions)[None])
    return dict(zip(codes, rows[0].tolist(), strict=True))


def divide(reader: Reader, window: Window, hints: Hints) -> list[tuple[Window, str]]:
    """A window's parts and their languages. `hints.language` is the one to expect."""
    speech = window.speech
    edges = _edges(speech, 0, len(speech))
    phrases = list(pairwise(edges))
    codes, rows = _ask(reader, window, hints, _places(phrases))
    seconds = np.array([speech[start:end].speech_s for start, end in phrases])
    sure_s = seconds @ (rows > SURE)
    takes_over = sure_s.max() > max(_SURE_S, 0.7 * seconds.sum())
    usual = codes[sure_s.argmax()] if takes_over else hints.language

    @cache
    def part(first: int, end: int) -> Window:
        whole = end - first == len(phrases)
        return window if whole else reader.encode(speech[edges[first] : edges[end]])

    labels = [codes[n] for n in _likeliest(rows)]
    for first, end, code in _runs(labels):
        if code != usual:
            heard = _judge(reader, part(first, end), replace(hints, language=usual))
            labels[first:end] = [heard] * (end - first)
    # The encoder lets a language colour its neighbours, so those at a change are heard alone.
    order = range(len(labels))
    for known, beside in [*pairwise(order), *pairwise(reversed(order))]:
        if labels[known] != labels[beside]:
            chances = odds(reader, part(beside, beside + 1), hints)
            if chances[labels[known]] > 0.5:
                labels[beside] = labels[known]
    return [(part(first, end), code) for first, end, code in _runs(labels)]


def any_foreign(reader: Reader, window: Window, hints: Hints) -> bool:
    """A quick look at the longer phrases, to tell whether `divide` is worth its time."""
    phrases = list(pairwise(_edges(window.speech, 0, len(window.speech))))
    phrases = [(start, end) for start, end in phrases if end - start >= frames(2 * _SHORTEST_S)]
    if not phrases:
        return False
    codes, rows = _ask(reader, window, hints, _places(phrases))
    return any(row.max() > 0.5 and codes[row.argmax()] != hints.language for row in rows)


def _places(phrases: Sequence[tuple[int, int]]) -> NDArray[np.int64]:
    spread = np.array([np.linspace(*phrase, _POSITIONS, endpoint=False) for phrase in phrases])
    return (spread * FRAME_S / POSITION_S).astype(np.int64)


def _ask(
    reader: Reader, window: Window, hints: Hints, places: NDArray[np.int64]
) -> tuple[list[str], NDArray[np.float32]]:
    codes = list(reader.vocabulary.languages)
    if not codes:
        return ["en"], np.ones((len(places), 1), np.float32)
    allowed = [n for n, code in enumerate(codes) if code in (hints.languages or codes)]
    logits = reader.backend.detect_language(window.encoded, places)
    return [codes[n] for n in allowed], softmax(logits[:, allowed])


def _edges(speech: SpeechFrames, start: int, end: int) -> list[int]:
    """The longest pauses are cut first, since that is where a language changes."""
    if end - start <= frames(_LONGEST_S):
        return [start, end]
    cut = speech.best_cut(start + frames(_SHORTEST_S), end - frames(_SHORTEST_S))
    return _edges(speech, start, cut)[:-1] + _edges(speech, cut, end)


def _likeliest(rows: NDArray[np.float32]) -> list[int]:
    """A language for each phrase, by Viterbi's method."""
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


def _judge(reader: Reader, window: Window, hints: Hints) -> str:
    """The language of a stretch heard by itself. An accent can pass for a language, but then the
    words come less easily in it than in the expected one."""
    if not window.speech.has_speech:
        return hints.language
    chances = odds(reader, window, hints)
    other = max(chances, key=chances.__getitem__)
    if chances[other] < 0.5 or chances.get(hints.language, 0) > _POSSIBLE:
        return hints.language
    if chances[other] > SURE and window.speech.speech_s > _SURE_S:
        return other

    def ease(code: str) -> float:
        (draft,) = reader.draft([window], Hints(code))
        return -np.inf if draft.capped else avg_logprob(draft.words)

    return max(hints.language, other, key=ease)
