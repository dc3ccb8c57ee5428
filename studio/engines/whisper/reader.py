"""Turning up to 30 s of speech into timed words, quickly if possible and carefully if not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import fmean

import numpy as np

from studio.audio.clip import Samples
from studio.engines.protocols.asr import Hints
from studio.engines.vad.silero import SpeechFrames, frames
from studio.engines.whisper import checks
from studio.engines.whisper.backend import POSITION_S, Backend, Decoded, Encoded
from studio.engines.whisper.features import FRAMES_PER_S, FULL_FRAMES, log_mel
from studio.engines.whisper.vocabulary import Spelling, Vocabulary
from studio.text.transcript import Word

# Whisper was trained on 30 s, and its encoder is most of the cost. It accepts less, but loops
# unless the input is this long and ends in this much silence.
_MIN_INPUT_S, _SILENCE_S = 10, 5
# Longer speech gets the whole 30 s, so that a file's windows are of one length and share a batch.
_MAX_SHORTENED_S = 20
_MAX_TOKENS = 220
_TOKENS_PER_S = 8
# Scripts that Whisper spells byte by byte, or nearly.
_DENSE_TOKENS_PER_S = 30
_ORDINARY = set("ca cs da de en es fi fr id it ja ko ms nl no pl pt ro ru sv tr uk zh".split())  # noqa: SIM905
_MIN_SPLIT_S = 4.0
_NEAR_S, _FAR_S = 0.5, 4.0
# Frames of speech that are enough to place a word there.
_OVERLAP = 3


@dataclass(frozen=True)
class Placed:
    """A word and the range of a speech's frames in which it is said."""

    spelling: Spelling
    start: int
    end: int
    # Of the decode that wrote it.
    no_speech_prob: float

    def shifted(self, n_frames: int) -> "Placed":
        return replace(self, start=self.start + n_frames, end=self.end + n_frames)

    def word(self, speech: SpeechFrames) -> Word:
        probability = round(fmean(self.spelling.chances), 3)
        return Word(self.spelling.text, *speech.span(self.start, self.end), probability)


@dataclass(frozen=True)
class Draft:
    """One decode: the words it was given and its new ones. `capped` means it never ended them."""

    settled: list[Placed]
    words: list[Placed]
    capped: bool

    @property
    def row(self) -> list[Placed]:
        return self.settled + self.words

    @property
    def runaway(self) -> int | None:
        return checks.runaway([word.spelling.plain for word in self.words])

    def without_loop(self) -> list[Placed]:
        return self.words[: self.runaway] if self.capped else self.words


@dataclass(frozen=True)
class Window:
    speech: SpeechFrames
    encoded: Encoded
    # Of the features, with the silence after the speech.
    n_frames: int

    @property
    def n_positions(self) -> int:
        return self.n_frames // 2


class Reader:
    def __init__(
        self, backend: Backend, vocabulary: Vocabulary, n_mels: int, shorten: bool
    ) -> None:
        self.backend, self.vocabulary = backend, vocabulary
        self._n_mels, self._shorten = n_mels, shorten and backend.short_input

    def encode(self, speech: SpeechFrames, full: bool = False) -> Window:
        n_frames = FULL_FRAMES
        if self._shorten and not full and speech.seconds < _MAX_SHORTENED_S:
            n_frames = 2 * round(max(_MIN_INPUT_S, speech.seconds + _SILENCE_S) * FRAMES_PER_S / 2)
        features = log_mel(_audible(speech), self._n_mels, n_frames)
        return Window(speech, self.backend.encode(features), n_frames)

    def draft(
        self, windows: Sequence[Window], hints: Hints, settled: Sequence[Spelling] = ()
    ) -> list[Draft]:
        """Decode windows of one length, and find each word in its speech."""
        written = "en" if hints.translate else hints.language
        forced = [token for word in settled for token in word.tokens]
        rate = _TOKENS_PER_S if written in _ORDINARY else _DENSE_TOKENS_PER_S
        longest_s = max(window.speech.seconds for window in windows)
        limit = max(1, min(_MAX_TOKENS, round(rate * longest_s) + 10) - len(forced))
        start = self.vocabulary.start(hints.language, hints.translate)
        prompts = [self.vocabulary.prompt(hints.prompt, start) + forced] * len(windows)
        heard = [max(1, int(window.speech.seconds / POSITION_S)) for window in windows]
        rows = self.backend.decode([window.encoded for window in windows], prompts, limit, heard)
        drafts = []
        for window, row in zip(windows, rows, strict=True):
            words = self.vocabulary.words(row.tokens, row.logprobs, written)
            placed, n = _snap(window.speech, [*settled, *words], row), len(settled)
            drafts.append(Draft(placed[:n], placed[n:], len(row.tokens) >= limit))
        return drafts

    def read(
        self, windows: Sequence[Window], hints: Hints, settled: Sequence[Spelling] = ()
    ) -> list[list[Placed]]:
        """The words of each window that follow `settled`, checked, and read again if in doubt."""
        batches = [list(alike) for _, alike in groupby(windows, key=lambda w: w.n_frames)]
        drafts = [draft for batch in batches for draft in self.draft(batch, hints, settled)]
        return [self._check(w, hints, draft) for w, draft in zip(windows, drafts, strict=True)]

    def _check(self, window: Window, hints: Hints, draft: Draft) -> list[Placed]:
        speech, row = window.speech, draft.row
        loops = draft.capped or draft.runaway or echoes(row)
        if window.n_frames < FULL_FRAMES and (loops or not row):
            settled = [word.spelling for word in draft.settled]
            return self.read([self.encode(speech, full=True)], hints, settled)[0]
        gap = (0, len(speech)) if draft.capped else _skipped(speech, row, hints)
        return self._rescue(speech, hints, draft, *gap) if gap else draft.words

    def _rescue(
        self, speech: SpeechFrames, hints: Hints, draft: Draft, start: int, end: int
    ) -> list[Placed]:
        """Whisper seldom makes the same mistake on a different stretch of the audio."""
        if draft.settled:
            return self._read_part(speech, hints, draft.settled[-1].end, len(speech))
        # Times near a gap are not to be trusted, so what is read again runs between pauses.
        near, far = frames(_NEAR_S), frames(_FAR_S)
        start = speech.best_cut(start - far, start + near) if start > far else 0
        end = speech.best_cut(end - near, end + far) if end + far < len(speech) else len(speech)
        if end - start < 0.7 * len(speech):
            before = [word for word in draft.words if word.start + word.end < 2 * start]
            after = [word for word in draft.words if word.start + word.end >= 2 * end]
            return max(
                draft.words, before + self._read_part(speech, hints, start, end) + after, key=len
            )
        if speech.seconds >= _MIN_SPLIT_S:
            cut = speech.best_cut(len(speech) // 4, 3 * len(speech) // 4)
            halves = self._read_part(speech, hints, 0, cut)
            halves += self._read_part(speech, hints, cut, len(speech))
            return halves if draft.capped or len(halves) > len(draft.words) else draft.words
        return draft.without_loop()

    def _read_part(self, speech: SpeechFrames, hints: Hints, start: int, end: int) -> list[Placed]:
        part = speech[start:end]
        if not part.has_speech:
            return []
        return [word.shifted(start) for word in self.read([self.encode(part)], hints)[0]]


def avg_logprob(row: Sequence[Placed]) -> float:
    return fmean([p for word in row for p in word.spelling.logprobs] or [-np.inf])


def echoes(row: Sequence[Placed]) -> bool:
    return checks.echoes([w.spelling.plain for w in row], [w.end - w.start for w in row])


def _skipped(speech: SpeechFrames, row: Sequence[Placed], hints: Hints) -> tuple[int, int] | None:
    # A translation's words do not follow the speech, so only its absence tells.
    if hints.translate:
        return None if row else (0, len(speech))
    return checks.skipped(speech, [word.start for word in row])


def _audible(speech: SpeechFrames) -> Samples:
    """Whisper's features keep the absolute level, and it mishears very faint speech."""
    samples = speech.samples.reshape(-1)
    return samples * np.float32(max(1.0, 0.1 / (float(np.abs(samples).max()) + 1e-6)))


def _snap(speech: SpeechFrames, words: Sequence[Spelling], decoded: Decoded) -> list[Placed]:
    """Alignment counts a pause as part of the next word. Keep each to the last speech it holds."""
    runs = speech.runs(bridge_s=0.15)
    starts = [frames(position * POSITION_S) for position in decoded.starts.tolist()]
    placed: list[Placed] = []
    at = 0
    for word in words:
        start = min(starts[at], len(speech) - 1)
        at += len(word.tokens)
        end = max(start + 1, min(starts[at - word.n_marks], len(speech)))
        if runs:
            overlaps = [min(_OVERLAP, min(end, b) - max(start, a)) for a, b in runs]
            _, (first, last) = max(zip(overlaps, runs, strict=True))
            start = min(max(start, first), last - 1)
            end = max(min(end, last), start + 1)
        start = max(start, placed[-1].start) if placed else start
        placed.append(Placed(word, start, max(end, start + 1), decoded.no_speech_prob))
    return placed
