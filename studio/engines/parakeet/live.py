"""Parakeet's part in live captions, in two passes.

A decode costs in proportion to its length, and is more accurate with more context. About once a
second, a full decode runs with as much context as the machine can afford, and may make words
final. In between, previews of the last two seconds keep the partial text up to date. Whisper makes
those, since on so little audio Parakeet often gives nothing. On a fast machine the whole buffer
fits in a preview's time, and every decode is a full one.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from studio.engines.asr.gaps import LONG_GAP_S, fill_gaps
from studio.engines.asr.live import LivePolicy, Partial
from studio.engines.asr.words import DecodedWord, mean_probability, shifted, within
from studio.engines.parakeet.languages import LANGUAGES, Passage, Router
from studio.engines.protocols.asr import Hints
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
# A preview renews only the words of this last stretch.
_PREVIEW_S = 1.3
# In Parakeet's other languages, Whisper base makes too many errors even for a preview.
_WHISPER_PREVIEWS = frozenset({"de", "en", "es", "fr", "it", "nl", "pl", "pt", "ru"})
# A word that a decode drops is kept from the one before, if it was this likely.
_KEEP_PROBABILITY = 0.6
# A decode's fixed cost, as seconds of audio. The real-time factor is a moving average.
_OVERHEAD_S, _FIRST_REAL_TIME_FACTOR, _SMOOTHING = 0.5, 0.1, 0.3
# Words that start this near the end of unfinished speech are guesses.
_UNSTABLE_S = 0.4
# Two decodes may time the same word this far apart, or further if the word before it matches too.
_DRIFT_S, _PAIR_DRIFT_S = 0.35, 0.9
# Identifying the stream's language takes this much speech. A shorter utterance gets a guess.
_IDENTIFY_S = 2.0


class ParakeetLive:
    def __init__(self, router: Router) -> None:
        self._router = router
        self._real_time_factor = _FIRST_REAL_TIME_FACTOR
        self._language = router.hints.language
        self._identified = bool(self._language)
        # Frames here are numbered as in the stream, so they outlast a trim of the buffer.
        self._last_full = 0
        # The last decode's words, each with its first frame.
        self._earlier: list[tuple[int, DecodedWord]] = []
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
        now, earlier = int(speech.index[-1]), self._recall(speech, final)
        kept = [word for word in earlier if word.start < len(speech) - frames(_PREVIEW_S)]
        short = self._context_start(speech, [*final, *kept], _PREVIEW_BUDGET_S, _PREVIEW_CONTEXT_S)
        long = self._context_start(speech, final, _FULL_BUDGET_S, _FULL_CONTEXT_S)
        if short > long and now - self._last_full < frames(_FULL_EVERY_S):
            words = kept + self._preview(speech, [*final, *kept], short)
            words = _with_dropped(speech, final, words, earlier)
            self._remember(speech, words)
            return Partial(final, _shown(speech, words), may_finalise=False)
        self._last_full = now
        words = _with_dropped(speech, final, self._decode(speech, final, long), earlier)
        n_stable = sum(1 for word in words if word.start < len(speech) - frames(_UNSTABLE_S))
        end = words[n_stable].start if n_stable < len(words) else len(speech)
        checked = self._checked(speech[:end], final, words[:n_stable], ended=False)
        self._remember(speech, checked)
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
        words, earlier = self._decode(speech, final, start), self._recall(speech, final)
        self._earlier = []
        return self._checked(speech, final, _with_dropped(speech, final, words, earlier), True)

    def _remember(self, speech: SpeechFrames, words: Sequence[DecodedWord]) -> None:
        stable = [word for word in words if word.start < len(speech) - frames(_UNSTABLE_S)]
        self._earlier = [(int(speech.index[word.start]), word) for word in stable]

    def _recall(self, speech: SpeechFrames, final: Sequence[DecodedWord]) -> list[DecodedWord]:
        """The last decode's words that have not become final, at their frames in this buffer."""
        words = []
        for first_frame, word in self._earlier:
            start = int(np.searchsorted(speech.index, first_frame))
            end = start + word.end - word.start
            is_final = bool(final) and (start <= final[-1].start or end <= final[-1].end)
            if not is_final and first_frame >= speech.index[0] and end <= len(speech):
                words.append(replace(word, start=start, end=end))
        return words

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
        whisper = self._router.whisper
        if whisper and self._identified and self._language in _WHISPER_PREVIEWS:
            (result,) = whisper.decode([whisper.encode(speech[start:])], Hints(self._language))
            words = continuation(final, shifted(result.without_loop(), start))
        else:
            words = self._decode(speech, final, start)
        # Drop bare punctuation. Only a full decode may punctuate a word that is already final.
        return [word for word in words if word.plain]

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
        rest = speech[start:]
        if not rest.has_speech or (not ended and rest.speech_s < LONG_GAP_S):
            return list(words)
        # The final words go in too, so that the end of the last is not taken for a gap.
        filled = fill_gaps(speech, [*final, *words], router.parakeet.once, len(final), ended)
        own = shifted(filled[len(final) :], -start)
        if not self._identified:
            if not ended and rest.speech_s < _IDENTIFY_S:
                return filled[len(final) :]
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
    matched = _find_last(final, words)
    by_time = sum(1 for word in words if word.start + word.end <= 2 * final[-1].end)
    n_old = by_time if matched is None else matched + 1
    floor = final[-1].end
    new = [replace(w, start=max(w.start, floor), end=max(w.end, floor + 1)) for w in words[n_old:]]
    if not new:
        return new
    first, ending = new[0].text, "" if matched is None else words[matched].text
    if ends_sentence(final[-1].text):
        new[0] = replace(new[0], text=first[:2].upper() + first[2:])
    elif ends_sentence(ending) and first[1:2].isupper() and final[-1].text[-1].isalnum():
        # The sentence turned out to end at the last final word, so its full stop comes late.
        new.insert(0, DecodedWord(ending[-1], floor, floor + 1, 1.0))
    return new


def _find_last(final: Sequence[DecodedWord], words: Sequence[DecodedWord]) -> int | None:
    """The index of the last final word in a new decode, unless that spells it otherwise."""
    spoken = [word for word in final if word.plain][-2:]
    options = []
    for n, word in enumerate(words):
        if spoken and word.plain == spoken[-1].plain:
            apart_s = abs(word.start - spoken[-1].start) * FRAME_S
            pair = n > 0 and words[n - 1].plain == spoken[0].plain
            if apart_s <= (_PAIR_DRIFT_S if pair else _DRIFT_S):
                options.append((apart_s, n))
    return min(options)[1] if options else None


def _with_dropped(
    speech: SpeechFrames,
    final: Sequence[DecodedWord],
    words: Sequence[DecodedWord],
    earlier: Sequence[DecodedWord],
) -> list[DecodedWord]:
    """Fill gaps in this decode with the words that the `earlier` decode found there.

    With little context, the model tends to drop the words before a change of speaker.
    """
    merged = list(words)
    for n in range(len(words), -1, -1):
        before, after = [*final[-2:], *words[:n]][-2:], words[n : n + 2]
        start, end = before[-1].end if before else 0, after[0].start if after else len(speech)
        if speech[start:end].speech_s < _DRIFT_S:
            continue
        # A word nearby that begins alike is the same word, timed or spelled otherwise.
        nearby = {word.plain[:4] for word in (*before, *after)}
        dropped = [w for w in within(earlier, start, end) if w.plain and w.plain[:4] not in nearby]
        if mean_probability(dropped) >= _KEEP_PROBABILITY:
            merged[n:n] = dropped
    return merged


def _shown(speech: SpeechFrames, words: Sequence[DecodedWord]) -> list[DecodedWord]:
    """Without the unlikely words at the end, which the model invents for cut-off speech."""
    for n, word in enumerate(words):
        if word.start >= len(speech) - frames(_UNSTABLE_S) and word.lowest_probability < 0.3:
            return list(words[:n])
    return list(words)
