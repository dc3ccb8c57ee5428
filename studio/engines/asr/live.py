"""Live captions from an offline recogniser, by LocalAgreement-2.

The speech since the last pause is decoded again and again. Words become final when two decodes in
a row agree on them, and later decodes only continue from there, so no word is lost or written
twice. At a pause all the rest becomes final.

While audio is waiting, only the decodes that end an utterance are run. So a slower machine shows
partial text less often, and keeps up as long as it can transcribe a file in real time.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from studio.audio.clip import Audio
from studio.engines.asr.words import DecodedWord, shifted, text_of
from studio.engines.base import Call
from studio.engines.protocols.asr import LiveUpdate
from studio.engines.vad.segmenter import VadSegmenter
from studio.engines.vad.silero import SileroVad
from studio.engines.vad.speech import SpeechFrames, frames

# A word with a token probability under _DOUBTFUL waits an extra _DOUBT_S, for more context.
_DOUBTFUL, _DOUBT_S = 0.5, 2.0
_UPDATE_EVERY_S = 0.5


@dataclass(frozen=True)
class LivePolicy:
    # Silence that ends an utterance.
    pause_s: float = 0.7
    # New speech that is worth another decode.
    step_s: float = 0.4
    # A word may become final once it began this long ago.
    delay_s: float = 0.9
    # After this many seconds beyond `delay_s`, a word becomes final without agreement.
    patience_s: float = math.inf
    # Confidence threshold: a word whose tokens all exceed it needs no agreement either.
    sure: float = 1.0
    # A buffer longer than this loses its start, which keeps the cost of a decode flat. It keeps
    # at least `context_s` before the first word that is not final.
    trim_s: float = 10.0
    context_s: float = 0.0
    # A buffer longer than this is cut at its best pause, as if an utterance had ended there.
    longest_s: float = 20.0

    def with_delay(self, delay_s: float | None) -> "LivePolicy":
        return self if delay_s is None else replace(self, delay_s=delay_s)


@dataclass(frozen=True)
class Partial:
    """One decode of the buffer: the final words, perhaps with better times, and those after them.

    Without `may_finalise`, the new words are only shown, and compared with the next decode's.
    """

    final: Sequence[DecodedWord]
    words: Sequence[DecodedWord]
    may_finalise: bool


class LiveDecoder(Protocol):
    """A recogniser's state for one stream. `final` are the words of `speech` that are final."""

    @property
    def language(self) -> str:
        """The language being spoken. Empty while it is unknown."""

    def partial(self, speech: SpeechFrames, final: Sequence[DecodedWord]) -> Partial:
        """Decode an utterance that is still going on."""

    def finish(self, speech: SpeechFrames, final: Sequence[DecodedWord]) -> list[DecodedWord]:
        """The remaining words of an utterance that has ended, decoded as carefully as a file's."""


class LiveStream:
    def __init__(self, decoder: LiveDecoder, vad: SileroVad, policy: LivePolicy) -> None:
        self._decoder, self._policy = decoder, policy
        self._segmenter = VadSegmenter(vad, policy.pause_s)
        self._buffer = SpeechFrames.empty()
        # The buffer's final words, and what the last decode had after them.
        self._final: list[DecodedWord] = []
        self._partial: Sequence[DecodedWord] = ()
        # The length of the buffer at the last decode.
        self._n_decoded = 0
        self._last_end_s = self._reported_s = 0.0

    def run(self, call: Call) -> Iterator[LiveUpdate]:
        yield LiveUpdate(0.0)
        for audio in call.feed():
            yield from self.push(audio, behind=not call.inputs.empty())
        yield from self.finish()

    def push(self, audio: Audio, behind: bool = False) -> Iterator[LiveUpdate]:
        """`behind` means that more audio is already waiting."""
        yield from self._append(self._segmenter.push(audio))
        if not behind and self._decode_is_due():
            yield self._decode()
        elif self._segmenter.seconds - self._reported_s >= _UPDATE_EVERY_S:
            yield self._update()

    def finish(self) -> Iterator[LiveUpdate]:
        yield from self._append(self._segmenter.flush())
        yield self._end_utterance(len(self._buffer), pause=True)

    def _append(self, pieces: Iterator[tuple[SpeechFrames, bool]]) -> Iterator[LiveUpdate]:
        policy = self._policy
        for piece, paused in pieces:
            self._buffer += piece
            while self._buffer.seconds > policy.longest_s:
                first = max(frames(policy.longest_s / 2), self._final[-1].end if self._final else 0)
                last = max(first + 1, frames(policy.longest_s - 1))
                yield self._end_utterance(self._buffer.best_cut(first, last), pause=False)
            if paused:
                yield self._end_utterance(len(self._buffer), pause=True)

    def _decode_is_due(self) -> bool:
        new = self._buffer[self._n_decoded :]
        enough = len(new) >= frames(self._policy.step_s)
        return enough and bool(new.is_speech.any()) and self._buffer.has_speech

    def _decode(self) -> LiveUpdate:
        result = self._decoder.partial(self._buffer, self._final)
        n_final = self._n_final(result.words) if result.may_finalise else 0
        new, self._partial = result.words[:n_final], result.words[n_final:]
        self._n_decoded = len(self._buffer)
        update = self._update(new)
        if new:
            self._final = [*result.final, *new]
            self._trim()
        return update

    def _n_final(self, words: Sequence[DecodedWord]) -> int:
        """How many words become final. The last of a decode never does: it may be cut short."""
        earlier, count = [word.plain for word in self._partial[:-1]], 0
        for n, word in enumerate(words[:-1]):
            waited_s = self._buffer[word.start + 1 :].seconds - self._policy.delay_s
            sure = word.lowest_probability > self._policy.sure
            agreed = sure or earlier[n : n + 1] == [word.plain]
            needed_s = _DOUBT_S if word.lowest_probability < _DOUBTFUL else 0.0
            if waited_s < self._policy.patience_s and not (agreed and waited_s >= needed_s):
                break
            count += 1
        return count

    def _trim(self) -> None:
        """Cut between two final words. Some stay after the cut, so it need not be exact."""
        policy, final = self._policy, self._final
        if self._buffer.seconds < policy.trim_s:
            return
        costs = self._buffer.cut_costs()
        earliest, latest = frames(policy.trim_s / 3), final[-1].end - frames(policy.context_s)
        options = []
        for n_dropped in range(1, len(final) - 2):
            before, after = final[n_dropped - 1], final[n_dropped]
            first = max(0, min(before.end, after.start) - 2)
            if earliest <= first <= latest:
                cut = first + int(costs[first : after.start + 3].argmin())
                bonus = 0.0 if before.text[-1:].isalnum() else 0.2
                options.append((costs[cut] - bonus, cut, n_dropped))
        if options:
            _, cut, n_dropped = min(options)
            self._final = shifted(final[n_dropped:], -cut)
            self._buffer, self._n_decoded = self._buffer[cut:], self._n_decoded - cut

    def _end_utterance(self, cut: int, pause: bool) -> LiveUpdate:
        """Make every word before a frame of the buffer final, and start afresh from there."""
        speech = self._buffer[:cut]
        words = self._decoder.finish(speech, self._final) if speech.has_speech else []
        self._final, self._partial, self._n_decoded = [], (), 0
        update = self._update(words, pause)
        self._buffer = self._buffer[cut:]
        return update

    def _update(self, final: Sequence[DecodedWord] = (), pause: bool = False) -> LiveUpdate:
        words = []
        for word in (decoded.timed(self._buffer) for decoded in final):
            # Decodes disagree a little about times, which must still run forwards.
            start_s = max(word.start_s, self._last_end_s)
            self._last_end_s = max(word.end_s, start_s)
            words.append(replace(word, start_s=start_s, end_s=self._last_end_s))
        self._reported_s = self._segmenter.seconds
        partial, language = text_of(self._partial), self._decoder.language
        return LiveUpdate(self._reported_s, tuple(words), partial, pause, language)
