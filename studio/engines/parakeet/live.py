"""Parakeet's part in live captions.

A decode costs in proportion to its length, and is more accurate with more context. So there are
two kinds. A full decode has as much context as the machine can afford, and may make words final.
In between, previews with little context keep the partial text up to date. On a fast machine the
whole buffer fits in a preview's time, and every decode is a full one.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from studio.engines.asr.gaps import LONG_GAP_S, fill_gaps, has_long_gap
from studio.engines.asr.live import LivePolicy, Partial
from studio.engines.asr.words import DecodedWord, shifted
from studio.engines.parakeet.languages import LANGUAGES, Passage, Router
from studio.engines.vad.speech import FRAME_S, SpeechFrames, frames
from studio.engines.whisper.live import WhisperLive
from studio.text.transcript.segments import ends_sentence

POLICY = LivePolicy(
    step_s=0.3, delay_s=1.0, patience_s=1.5, sure=0.9, trim_s=14.0, context_s=6.0, longest_s=24.0
)
# The time that each kind of decode should take, and the context that it gets even if it cannot.
_FULL_BUDGET_S, _PREVIEW_BUDGET_S = 0.65, 0.25
_FULL_CONTEXT_S, _PREVIEW_CONTEXT_S = 2.0, 0.5
_FULL_EVERY_S = 1.2
# A decode's fixed cost, as seconds of audio. The real-time factor is a moving average.
_OVERHEAD_S, _FIRST_REAL_TIME_FACTOR, _SMOOTHING = 0.5, 0.1, 0.3
# Words that start this near the end of unfinished speech are guesses.
_UNSTABLE_S = 0.4
# Two decodes may time the same word this far apart.
_DRIFT_S = 0.35
# The stream's language is identified again until there was this much speech to tell it from.
_IDENTIFY_S = 3.0


class ParakeetLive:
    def __init__(self, router: Router) -> None:
        self._router = router
        self._real_time_factor = _FIRST_REAL_TIME_FACTOR
        self._language = router.hints.language
        self._identified = bool(self._language)
        # Frames here are numbered as in the stream, so they outlast a trim of the buffer.
        self._last_full = 0
        # While a language that Parakeet lacks is spoken: its decoder, and where it took over.
        self._whisper: WhisperLive | None = None
        self._whisper_from = 0

    @property
    def language(self) -> str:
        return (self._whisper and self._whisper.language) or self._language

    def partial(self, speech: SpeechFrames, final: Sequence[DecodedWord]) -> Partial:
        if self._whisper:
            start, own = self._whispers_part(speech, final)
            result = self._whisper.partial(speech[start:], own)
            if not self._hand_back(own):
                retimed = [*final[: len(final) - len(own)], *shifted(result.final, start)]
                return Partial(retimed, shifted(result.words, start), result.may_finalise)
        now = int(speech.index[-1])
        short = self._context_start(speech, final, _PREVIEW_BUDGET_S, _PREVIEW_CONTEXT_S)
        long = self._context_start(speech, final, _FULL_BUDGET_S, _FULL_CONTEXT_S)
        if short > long and now - self._last_full < frames(_FULL_EVERY_S):
            words, start = self._preview(speech, final, short), final[-1].end
            # With little context the model sometimes gives nothing, and a full decode is needed.
            if words and not has_long_gap(speech[start:], shifted(words, -start)):
                return Partial(final, _shown(speech, words), may_finalise=False)
        self._last_full = now
        words = self._decode(speech, final, long)
        n_stable = sum(1 for word in words if word.start < len(speech) - frames(_UNSTABLE_S))
        end = words[n_stable].start if n_stable < len(words) else len(speech)
        checked = self._checked(speech[:end], final, words[:n_stable], ended=False)
        may_finalise = self._identified and not self._whisper
        return Partial(final, checked + _shown(speech, words[n_stable:]), may_finalise)

    def finish(self, speech: SpeechFrames, final: Sequence[DecodedWord]) -> list[DecodedWord]:
        if self._whisper:
            start, own = self._whispers_part(speech, final)
            rest = speech[start:]
            words = self._whisper.finish(rest, own) if rest.has_speech else []
            if not self._hand_back(own):
                return shifted(words, start)
        start = self._context_start(speech, final, _FULL_BUDGET_S, _FULL_CONTEXT_S)
        return self._checked(speech, final, self._decode(speech, final, start), ended=True)

    def _context_start(
        self, speech: SpeechFrames, final: Sequence[DecodedWord], budget_s: float, least_s: float
    ) -> int:
        """Where a decode starts: between two words, and as early as its budget allows."""
        if not final:
            return 0
        affordable = frames(budget_s / self._real_time_factor - _OVERHEAD_S)
        wanted = min(len(speech) - affordable, final[-1].end - frames(least_s))
        starts = [word.start for word in final if word.start <= wanted]
        if len(starts) < 2:
            return 0
        return speech.best_cut(max(0, starts[-1] - frames(_DRIFT_S)), starts[-1] + 1)

    def _preview(
        self, speech: SpeechFrames, final: Sequence[DecodedWord], start: int
    ) -> list[DecodedWord]:
        return self._decode(speech, final, start)

    def _decode(
        self, speech: SpeechFrames, final: Sequence[DecodedWord], start: int
    ) -> list[DecodedWord]:
        """The words after the final ones, from one decode that begins at frame `start`."""
        began = time.perf_counter()
        words = self._router.parakeet.once(speech[start:])
        factor = (time.perf_counter() - began) / (speech[start:].seconds + _OVERHEAD_S)
        self._real_time_factor += _SMOOTHING * (factor - self._real_time_factor)
        return continuation(final, shifted(words, start))

    def _checked(
        self,
        speech: SpeechFrames,
        final: Sequence[DecodedWord],
        words: Sequence[DecodedWord],
        ended: bool,
    ) -> list[DecodedWord]:
        """The words with their gaps filled and their language checked, as in a file."""
        router, start = self._router, final[-1].end if final else 0
        rest, own = speech[start:], shifted(words, -start)
        if not rest.has_speech or (not ended and rest.speech_s < LONG_GAP_S):
            return list(words)
        own = fill_gaps(rest, own, router.parakeet.once)
        if not self._identified:
            self._language = router.identify(rest, own)
            self._identified = rest.speech_s >= _IDENTIFY_S
        passages = router.passages(rest, own, self._language)
        self._follow(passages, int(rest.index[0]))
        return shifted((word for passage in passages for word in passage.words), start)

    def _follow(self, passages: Sequence[Passage], first_frame: int) -> None:
        """Whisper takes over once all of Parakeet's words before the change are final."""
        if not passages:
            return
        self._language = self._router.hints.language or passages[-1].language
        if self._router.whisper and passages[0].language not in LANGUAGES:
            hints = replace(self._router.hints, language="")
            self._whisper = WhisperLive(self._router.whisper, hints)
            self._whisper_from = first_frame

    def _whispers_part(
        self, speech: SpeechFrames, final: Sequence[DecodedWord]
    ) -> tuple[int, list[DecodedWord]]:
        """The frame of the buffer from which Whisper decodes, and its own final words."""
        start = min(len(speech) - 1, int(np.searchsorted(speech.index, self._whisper_from)))
        own = [word for word in final if word.tokens and word.end > start]
        return start, shifted(own, -start)

    def _hand_back(self, whispers_final: Sequence[DecodedWord]) -> bool:
        """Return to Parakeet if a new utterance is in one of its languages."""
        assert self._whisper
        tracker = self._whisper.tracker
        if whispers_final or not tracker.is_known or tracker.language not in LANGUAGES:
            return False
        self._language = self._router.hints.language or tracker.language
        self._whisper, self._identified = None, True
        return True


def continuation(final: Sequence[DecodedWord], words: Sequence[DecodedWord]) -> list[DecodedWord]:
    """The words of a new decode that come after the final ones, which it may have written anew."""
    if not final:
        return list(words)
    last = next((word for word in reversed(final) if word.plain), final[-1])
    # Find the last final word by its text. If it is now spelled otherwise, go by time.
    same = [
        (abs(word.start - last.start), n)
        for n, word in enumerate(words)
        if word.plain == last.plain and abs(word.start - last.start) * FRAME_S <= _DRIFT_S
    ]
    n_old = min(same)[1] + 1 if same else sum(1 for w in words if w.start + w.end <= 2 * last.end)
    floor = final[-1].end
    new = [replace(w, start=max(w.start, floor), end=max(w.end, floor + 1)) for w in words[n_old:]]
    if new and ends_sentence(final[-1].text):
        text = new[0].text
        new[0] = replace(new[0], text=text[:2].upper() + text[2:])
    elif n_old and ends_sentence(words[n_old - 1].text) and final[-1].text[-1].isalnum():
        # The sentence turned out to end at the last final word, so its full stop comes late.
        new.insert(0, DecodedWord(words[n_old - 1].text[-1], floor, floor + 1, last.probability))
    return new


def _shown(speech: SpeechFrames, words: Sequence[DecodedWord]) -> list[DecodedWord]:
    """Without the unlikely words at the end, which the model invents for cut-off speech."""
    for n, word in enumerate(words):
        if word.start >= len(speech) - frames(_UNSTABLE_S) and word.lowest_probability < 0.3:
            return list(words[:n])
    return list(words)
