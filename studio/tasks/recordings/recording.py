"""A recording with its transcript, and what a list of edits makes of the two."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from studio.audio.edit.aligner import TimedText
from studio.audio.edit.boundaries import cut_of_words
from studio.audio.edit.cuts import EditedClock
from studio.audio.edit.track import Track
from studio.context import Context
from studio.errors import BadInput
from studio.library.sound_edits import Cut, Edits, Kind
from studio.text.transcript import Transcript, Word
from studio.text.transcript.spoken import Place, middle_s, spoken_words, without


@dataclass(frozen=True, eq=False)
class Recording:
    """Words are given by their index in `words`."""

    # The sound to export.
    track: Track
    # The same sound as mono FLAC, in which cuts are chosen.
    mono: Path
    transcript: Transcript
    # The recogniser that wrote the transcript.
    model: str = "auto"
    translated: bool = False

    @cached_property
    def _spoken(self) -> dict[Place, Word]:
        return spoken_words(self.transcript)

    @cached_property
    def places(self) -> list[Place]:
        return list(self._spoken)

    @cached_property
    def words(self) -> list[Word]:
        return list(self._spoken.values())

    @cached_property
    def _middles_s(self) -> list[float]:
        return list(map(middle_s, self.words))

    @cached_property
    def _timed(self) -> list[TimedText]:
        """For the aligner, a filler is spelt as it sounds."""
        return [
            (("am" if "m" in w.text else "a") if w.filler else w.text, w.start_s, w.end_s)
            for w in self.words
        ]

    def language_at(self, word: int) -> str:
        return self.transcript.segments[self.places[word].line].language or self.transcript.language

    def require_spoken_words(self) -> None:
        if self.translated:
            raise BadInput(
                "The words of a translation are not the ones that are heard, so they cannot be "
                "cut. Transcribe the recording again without translating it."
            )

    def words_of(self, cut: Cut) -> range:
        start = bisect_right(self._middles_s, cut.words_from_s)
        return range(start, max(start, bisect_left(self._middles_s, cut.words_to_s)))

    def cut_words(self, edits: Edits) -> set[int]:
        return {word for cut in edits.cuts for word in self.words_of(cut)}

    def cut_of(self, words: range, kind: Kind) -> Cut:
        first, last = words[0], words[-1]
        span = cut_of_words(self.mono, self._timed, first, last, self.language_at(first))
        times_s = round(self.words[first].start_s, 4), round(self.words[last].end_s, 4)
        return Cut(kind, *span, *times_s)

    def with_cut(self, edits: Edits, words: Iterable[int], context: Context) -> Edits:
        """Also cut these words. Cuts of words that touch become one."""
        self.require_spoken_words()
        old = {self.words_of(cut): cut for cut in edits.cuts if cut.kind == "words"}
        wanted = _runs({*words, *(word for run in old for word in run)})
        new = []
        for number, run in enumerate(wanted):
            context.report(number / len(wanted), "Choosing where to cut")
            new.append(old.get(run) or self.cut_of(run, "words"))
        # A cut whose words have since been deleted from the text stays as it is.
        others = (cut for cut in edits.cuts if cut.kind != "words" or not self.words_of(cut))
        return with_cuts(edits, [*others, *new])

    def with_restored(self, edits: Edits, words: range) -> Edits:
        """Put back these words, with any fillers between them. Pauses stay short."""
        from_s, to_s = self.words[words[0]].start_s, self.words[words[-1]].end_s
        cuts = []
        for cut in edits.cuts:
            if own := set(self.words_of(cut)):
                touched = not own.isdisjoint(words)
            else:
                touched = cut.kind != "pauses" and from_s < cut.start_s and cut.end_s < to_s
            if touched:
                cuts += [self.cut_of(run, cut.kind) for run in _runs(own.difference(words))]
            else:
                cuts.append(cut)
        return with_cuts(edits, cuts)

    def clock(self, edits: Edits) -> EditedClock:
        return EditedClock(
            ((cut.start_s, cut.end_s) for cut in edits.cuts), self.transcript.seconds
        )

    def places_s(self, edits: Edits, kind: Kind) -> list[float]:
        """Where cuts of a kind change the sound. Those within cut words do not."""
        others = self.clock(with_cuts(edits, (cut for cut in edits.cuts if cut.kind == "words")))
        own = [cut for cut in edits.cuts if cut.kind == kind]
        if kind != "words":
            own = [cut for cut in own if others.is_kept((cut.start_s + cut.end_s) / 2)]
        # One pause may be shortened on both sides of another cut.
        clock = self.clock(edits)
        return list({clock.edited(cut.start_s): cut.start_s for cut in own}.values())

    def edited_transcript(self, edits: Edits) -> Transcript:
        """Without the words that are cut, and on the new clock."""
        gone = {self.places[word] for word in self.cut_words(edits)}
        return without(self.transcript, gone, self.clock(edits).edited)


def with_cuts(edits: Edits, cuts: Iterable[Cut]) -> Edits:
    return replace(edits, cuts=tuple(sorted(set(cuts), key=lambda c: (c.start_s, c.end_s, c.kind))))


def _runs(numbers: set[int]) -> list[range]:
    starts = sorted(number for number in numbers if number - 1 not in numbers)
    stops = sorted(number + 1 for number in numbers if number + 1 not in numbers)
    return [range(*pair) for pair in zip(starts, stops, strict=True)]
