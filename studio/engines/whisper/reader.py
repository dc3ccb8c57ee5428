"""Turning up to 30 s of speech into timed words, quickly if possible and carefully if not."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from studio.audio.clip import Samples
from studio.engines.base import EngineSpec
from studio.engines.listening import Hints
from studio.engines.vad import FRAME, FRAME_S, Tape, frames
from studio.engines.whisper import checks
from studio.engines.whisper.backend import Backend, Encoded
from studio.engines.whisper.features import FRAMES_PER_S, FULL_FRAMES, HOP, log_mel
from studio.engines.whisper.vocabulary import Spelling, Vocabulary
from studio.text.transcript import Word

# Whisper was trained on 30 s, and its encoder is most of the cost. It accepts less, but loops
# unless the input is this long and ends in this much silence.
_MIN_INPUT_S, _SILENCE_S = 10, 5
_MAX_TOKENS = 220
_TOKENS_PER_S = 8
# Scripts that Whisper spells byte by byte, or nearly.
_DENSE_TOKENS_PER_S = 30
_ORDINARY = set("ca cs da de en es fi fr id it ja ko ms nl no pl pt ro ru sv tr uk zh".split())  # noqa: SIM905
_MIN_SPLIT_S = 4.0
# Frames of speech that are enough to place a word there.
_OVERLAP = 3


@dataclass(frozen=True)
class Placed:
    """A word and the range of a tape's frames in which it is said."""

    spelling: Spelling
    start: int
    end: int

    def shifted(self, n_frames: int) -> "Placed":
        return replace(self, start=self.start + n_frames, end=self.end + n_frames)

    def word(self, tape: Tape) -> Word:
        return Word(self.spelling.text, *tape.span(self.start, self.end))


@dataclass(frozen=True)
class Draft:
    """One decode's new words. `capped` means that the model never ended them."""

    words: list[Spelling]
    capped: bool

    @property
    def plain(self) -> list[str]:
        return [word.plain for word in self.words]

    def without_loop(self) -> list[Spelling]:
        return self.words[: checks.runaway(self.plain)]


@dataclass(frozen=True)
class Batch:
    tapes: Sequence[Tape]
    encoded: Encoded
    shortened: bool


class Reader:
    def __init__(self, spec: EngineSpec, backend: Backend, vocabulary: Vocabulary) -> None:
        self.backend, self.vocabulary = backend, vocabulary
        config = json.loads((spec.folder / "config.json").read_text(encoding="utf-8"))
        self._n_mels = config["num_mel_bins"]
        self._shorten = backend.short_input and spec.options.get("short_input", False)

    def encode(self, tapes: Sequence[Tape], full: bool = False) -> Batch:
        n_frames = FULL_FRAMES
        if self._shorten and not full:
            seconds = max(_MIN_INPUT_S, max(tape.seconds for tape in tapes) + _SILENCE_S)
            n_frames = min(FULL_FRAMES, 2 * round(seconds * FRAMES_PER_S / 2))
        features = np.stack([log_mel(_audible(tape), self._n_mels, n_frames) for tape in tapes])
        return Batch(tapes, self.backend.encode(features), n_frames < FULL_FRAMES)

    def languages(self, batch: Batch) -> dict[str, float]:
        """The seconds of speech that count for each language."""
        if not self.vocabulary.languages:
            return {"en": 1.0}
        votes: dict[str, float] = defaultdict(float)
        for tape, row in zip(batch.tapes, self.backend.detect_language(batch.encoded), strict=True):
            seconds = float(tape.voiced.sum()) * FRAME_S
            for language, probability in row.items():
                votes[language] += probability * seconds
        return votes

    def draft(self, batch: Batch, hints: Hints, settled: Sequence[Spelling] = ()) -> list[Draft]:
        written = "en" if hints.translate else hints.language
        forced = [token for word in settled for token in word.tokens]
        rate = _TOKENS_PER_S if written in _ORDINARY else _DENSE_TOKENS_PER_S
        longest_s = max(tape.seconds for tape in batch.tapes)
        limit = max(1, min(_MAX_TOKENS, round(rate * longest_s) + 10) - len(forced))
        start = self.vocabulary.start(hints.language, hints.translate)
        prompt = self.vocabulary.prompt(hints.prompt, start) + forced
        rows = self.backend.decode(batch.encoded, [prompt] * len(batch.tapes), limit)
        return [Draft(self.vocabulary.words(row, written), len(row) >= limit) for row in rows]

    def place(
        self, batch: Batch, hints: Hints, rows: Sequence[Sequence[Spelling]]
    ) -> list[list[Placed]]:
        """Find each word in its tape, by where the decoder looks as it writes it."""
        filler = self.vocabulary.encode(".")
        tokens = [[token for word in row for token in word.tokens] or filler for row in rows]
        start = self.vocabulary.start(hints.language, hints.translate)
        n_frames = [len(tape) * FRAME // HOP for tape in batch.tapes]
        times = self.backend.align(batch.encoded, start, tokens, n_frames)
        return [
            _snap(tape, row, [frames(t) for t in starts])
            for tape, row, starts in zip(batch.tapes, rows, times, strict=True)
        ]

    def read(
        self, batch: Batch, hints: Hints, settled: Sequence[Spelling] = ()
    ) -> list[list[Placed]]:
        """The words of each tape that follow `settled`, checked, and decoded again if in doubt."""
        return self.check(batch, hints, settled, self.draft(batch, hints, settled))

    def check(
        self, batch: Batch, hints: Hints, settled: Sequence[Spelling], drafts: Sequence[Draft]
    ) -> list[list[Placed]]:
        rows = self.place(batch, hints, [[*settled, *draft.words] for draft in drafts])
        results = []
        for tape, draft, row in zip(batch.tapes, drafts, rows, strict=True):
            loops = draft.capped or checks.runaway(draft.plain) or echoes(row)
            if batch.shortened and (loops or not row):
                results.append(self.read(self.encode([tape], full=True), hints, settled)[0])
            elif draft.capped or _skipped(tape, row, hints):
                results.append(self._rescue(tape, hints, draft, row, len(settled)))
            else:
                results.append(row[len(settled) :])
        return results

    def _rescue(
        self, tape: Tape, hints: Hints, draft: Draft, row: list[Placed], n_settled: int
    ) -> list[Placed]:
        """Whisper seldom makes the same mistake on a different stretch of the audio."""
        if n_settled:
            cut = row[n_settled - 1].end
            return self._read_part(tape, hints, cut, len(tape))
        if tape.seconds >= _MIN_SPLIT_S:
            cut = tape.best_cut(len(tape) // 4, 3 * len(tape) // 4)
            halves = self._read_part(tape, hints, 0, cut)
            halves += self._read_part(tape, hints, cut, len(tape))
            return halves if draft.capped or len(halves) > len(row) else row
        return row[: len(draft.without_loop())] if draft.capped else row

    def _read_part(self, tape: Tape, hints: Hints, start: int, end: int) -> list[Placed]:
        part = tape[start:end]
        if not part.has_speech:
            return []
        return [word.shifted(start) for word in self.read(self.encode([part]), hints)[0]]


def echoes(row: Sequence[Placed]) -> bool:
    return checks.echoes([w.spelling.plain for w in row], [w.end - w.start for w in row])


def _skipped(tape: Tape, row: Sequence[Placed], hints: Hints) -> bool:
    # A translation's words do not follow the speech, so only its absence tells.
    return not row if hints.translate else checks.skips(tape, [word.start for word in row])


def _audible(tape: Tape) -> Samples:
    """Whisper's features keep the absolute level, and it mishears very faint speech."""
    samples = tape.samples.reshape(-1)
    return samples * np.float32(max(1.0, 0.1 / (float(np.abs(samples).max()) + 1e-6)))


def _snap(tape: Tape, words: Sequence[Spelling], starts: Sequence[int]) -> list[Placed]:
    """Alignment counts a pause as part of the next word. Keep each to the last speech it holds."""
    runs = tape.runs(bridge_s=0.15)
    placed: list[Placed] = []
    at = 0
    for word in words:
        start = min(starts[at], len(tape) - 1)
        at += len(word.tokens)
        end = max(start + 1, min(starts[at - word.n_marks], len(tape)))
        if runs:
            overlaps = [min(_OVERLAP, min(end, b) - max(start, a)) for a, b in runs]
            _, (first, last) = max(zip(overlaps, runs, strict=True))
            start = min(max(start, first), last - 1)
            end = max(min(end, last), start + 1)
        start = max(start, placed[-1].start) if placed else start
        placed.append(Placed(word, start, max(end, start + 1)))
    return placed
