"""Live captions from a model that can only read whole clips.

The speech since the last pause is decoded again and again. Words settle when two decodes agree
on them, and are then forced on every later decode, so none can be lost or written twice. At a
pause the rest settles, with the same checks as a file gets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from studio.audio.clip import Audio
from studio.engines.base import Call
from studio.engines.protocols.asr import Hints, LiveRequest, LiveUpdate
from studio.engines.vad.silero import SileroVad, SpeechFrames, VadSegmenter, frames
from studio.engines.whisper import languages
from studio.engines.whisper.reader import Placed, Reader, Window, echoes
from studio.engines.whisper.vocabulary import Spelling

PAUSE_S = 0.7
_DELAY_S = 0.9
# A word with a token less likely than this waits so much longer, for more context.
_DOUBTFUL, _DOUBT_S = 0.5, 2.0
# New speech that is worth another decode.
_STEP_S = 0.4
# Past this length the speech loses its final start, which keeps the cost of a decode flat.
_TRIM_S = 10.0
# Past this length words settle whether decodes agree or not.
_LONGEST_S = 20.0
# A language judged on less speech than this is too often wrong to settle words in. Less will do
# when Whisper is sure of it.
_LANGUAGE_S, _SURE_LANGUAGE_S = 4.0, 1.5
_UPDATE_EVERY_S = 0.5


class Stream:
    def __init__(self, reader: Reader, vad: SileroVad, request: LiveRequest) -> None:
        self._reader, self._hints = reader, request.hints
        self._delay = frames(_DELAY_S if request.delay_s is None else request.delay_s)
        self._segmenter = VadSegmenter(vad, PAUSE_S)
        self._speech = SpeechFrames.empty()
        # The speech's final words, and what the last decode had after them.
        self._final: list[Placed] = []
        self._partial: list[Spelling] = []
        self._n_decoded = 0
        self._language, self._language_is_known = request.hints.language, False
        # Evidence for each language from earlier speech, and from the speech.
        self._votes: dict[str, float] = {}
        self._new_votes: dict[str, float] = {}
        self._last_end_s = self._reported_s = 0.0

    def run(self, call: Call) -> Iterator[LiveUpdate]:
        for audio in call.feed():
            yield from self.push(audio, hurry=not call.inputs.empty())
        yield from self.finish()

    def push(self, audio: Audio, hurry: bool = False) -> Iterator[LiveUpdate]:
        """In a hurry, only final words are decoded, which is as quick as reading a file."""
        yield from self._take(self._segmenter.push(audio))
        if not hurry and self._draft_is_due():
            yield self._draft()
        elif self._segmenter.seconds - self._reported_s >= _UPDATE_EVERY_S:
            yield self._update()

    def finish(self) -> Iterator[LiveUpdate]:
        yield from self._take(self._segmenter.flush())
        yield self._close(len(self._speech), pause=True)

    def _take(self, pieces: Iterator[tuple[SpeechFrames, bool]]) -> Iterator[LiveUpdate]:
        for piece, paused in pieces:
            self._speech += piece
            while self._speech.seconds > _LONGEST_S:
                first = max(frames(_TRIM_S), self._final[-1].end if self._final else 0)
                last = max(first + 1, frames(_LONGEST_S - 1))
                yield self._close(self._speech.best_cut(first, last), pause=False)
            if paused:
                yield self._close(len(self._speech), pause=True)

    def _draft_is_due(self) -> bool:
        new = self._speech[self._n_decoded :]
        return len(new) >= frames(_STEP_S) and bool(new.is_speech.any()) and self._speech.has_speech

    def _draft(self) -> LiveUpdate:
        window = self._reader.encode(self._speech)
        hints, forced = self._hints_for(window), [word.spelling for word in self._final]
        (draft,) = self._reader.draft([window], hints, forced)
        words = [word.spelling for word in draft.without_loop()]
        n_agreed = 0 if draft.capped else _n_agreed(self._partial, words)
        self._partial, self._n_decoded = words, len(self._speech)
        if not n_agreed or not self._may_settle():
            return self._update()
        new = [] if echoes(draft.row) else draft.words[:n_agreed]
        new = list(takewhile(self._has_waited, new))
        self._final, self._partial = draft.final + new, words[len(new) :]
        update = self._update(new)
        self._trim(draft.row)
        return update

    def _has_waited(self, word: Placed) -> bool:
        doubted = min(word.spelling.chances) < _DOUBTFUL
        return word.start < len(self._speech) - self._delay - doubted * frames(_DOUBT_S)

    def _may_settle(self) -> bool:
        # A translation reorders its words until the sentence is over.
        if self._hints.translate or len(self._speech) <= self._delay:
            return False
        return bool(self._hints.language or self._final) or self._language_is_known

    def _trim(self, row: Sequence[Placed]) -> None:
        """Cut between two final words. Those after the cut stay forced, so it may be inexact."""
        if self._speech.seconds < _TRIM_S:
            return
        cut_costs = self._speech.cut_costs()
        options = []
        for n_dropped in range(1, len(self._final) - 2):
            before, after = row[n_dropped - 1], row[n_dropped]
            first = max(0, min(before.end, after.start) - 2)
            if first >= frames(_TRIM_S / 3):
                cut = first + int(cut_costs[first : after.start + 3].argmin())
                options.append(
                    (cut_costs[cut] - 0.2 * bool(before.spelling.n_marks), cut, n_dropped)
                )
        if options:
            _, cut, n_dropped = min(options)
            self._final = [word.shifted(-cut) for word in self._final[n_dropped:]]
            self._speech, self._n_decoded = self._speech[cut:], self._n_decoded - cut

    def _close(self, cut: int, pause: bool) -> LiveUpdate:
        """Settle every word before a frame of the speech, and start afresh from there."""
        speech, words = self._speech[:cut], []
        if speech.has_speech:
            window = self._reader.encode(speech)
            forced = [word.spelling for word in self._final]
            (words,) = self._reader.read([window], self._hints_for(window), forced)
            # Old evidence fades, so that a change of language is followed.
            self._votes = {code: seconds / 2 for code, seconds in self._all_votes().items()}
        self._final, self._partial, self._new_votes, self._n_decoded = [], [], {}, 0
        update = self._update(words, pause)
        self._speech = self._speech[cut:]
        return update

    def _hints_for(self, window: Window) -> Hints:
        if not self._hints.language and not self._final:
            odds, seconds = (
                languages.odds(self._reader, window, self._hints),
                window.speech.speech_s,
            )
            self._new_votes = {code: chance * seconds for code, chance in odds.items()}
            votes, now = self._all_votes(), max(odds, key=odds.__getitem__)
            sure = odds[now] > languages.SURE and seconds >= _SURE_LANGUAGE_S
            self._language = now if sure else max(votes, key=votes.__getitem__)
            likely = now == self._language and votes[now] >= _LANGUAGE_S
            self._language_is_known = sure or likely or seconds >= _LANGUAGE_S
        return replace(self._hints, language=self._language)

    def _all_votes(self) -> dict[str, float]:
        return {code: s + self._votes.get(code, 0) for code, s in self._new_votes.items()}

    def _update(self, final: Sequence[Placed] = (), pause: bool = False) -> LiveUpdate:
        words = []
        for word in (placed.word(self._speech) for placed in final):
            # Decodes disagree a little about times, which must still run forwards.
            start_s = max(word.start_s, self._last_end_s)
            self._last_end_s = max(word.end_s, start_s)
            words.append(replace(word, start_s=start_s, end_s=self._last_end_s))
        self._reported_s = self._segmenter.seconds
        partial = "".join(word.text for word in self._partial)
        return LiveUpdate(self._reported_s, tuple(words), partial, pause, self._language)


def _n_agreed(old: Sequence[Spelling], new: Sequence[Spelling]) -> int:
    """How many words open both decodes. The last of either may have been cut short."""
    count = 0
    for before, now in zip(old[:-1], new[:-1], strict=False):
        if before.plain != now.plain:
            break
        count += 1
    return count
