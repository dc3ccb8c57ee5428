"""Whisper's part in live captions. Final words are forced on each later decode as its prefix."""

from collections.abc import Sequence
from dataclasses import replace

from studio.engines.asr.live import Partial
from studio.engines.asr.words import DecodedWord
from studio.engines.protocols.asr import Hints
from studio.engines.vad.speech import SpeechFrames
from studio.engines.whisper import checks, languages
from studio.engines.whisper.decoder import Window, WindowDecoder

# A language identified from less speech than this is too often wrong to make words final in.
# The second length is enough when Whisper is sure.
_LANGUAGE_S, _SURE_LANGUAGE_S = 4.0, 1.5


class LanguageTracker:
    """The language of a stream, from the current utterance and the fading votes of earlier ones."""

    def __init__(self, decoder: WindowDecoder, hints: Hints) -> None:
        self._decoder, self._hints = decoder, hints
        self.language = hints.language
        # Whether the evidence is enough to make words final, and whether it leaves no doubt.
        self.is_known = self.is_sure = bool(hints.language)
        # Votes are seconds of speech, weighted by probability.
        self._earlier: dict[str, float] = {}
        self._current: dict[str, float] = {}

    def observe(self, window: Window) -> None:
        """Take the current utterance so far. A language that the user named never changes."""
        if self._hints.language:
            return
        found = languages.probabilities(self._decoder, window, self._hints)
        seconds, likeliest = window.speech.speech_s, max(found, key=found.__getitem__)
        self._current = {code: probability * seconds for code, probability in found.items()}
        votes = self._votes()
        self.is_sure = found[likeliest] > languages.SURE and seconds >= _SURE_LANGUAGE_S
        self.language = likeliest if self.is_sure else max(votes, key=votes.__getitem__)
        confirmed = likeliest == self.language and votes[likeliest] >= _LANGUAGE_S
        self.is_known = self.is_sure or confirmed or seconds >= _LANGUAGE_S

    def end_utterance(self) -> None:
        if self._current:
            self._earlier = {code: seconds / 2 for code, seconds in self._votes().items()}
            self._current = {}

    def _votes(self) -> dict[str, float]:
        return {code: s + self._earlier.get(code, 0) for code, s in self._current.items()}


class WhisperLive:
    def __init__(self, decoder: WindowDecoder, hints: Hints) -> None:
        self._decoder, self._hints = decoder, hints
        self.tracker = LanguageTracker(decoder, hints)

    @property
    def language(self) -> str:
        return self.tracker.language

    def partial(self, speech: SpeechFrames, final: Sequence[DecodedWord]) -> Partial:
        window, hints = self._prepare(speech, final)
        (result,) = self._decoder.decode([window], hints, final)
        # A translation reorders its words until the sentence is over.
        unstable = hints.translate or result.capped or checks.has_false_repeat(result.all_words)
        may_finalise = not unstable and (bool(final) or self.tracker.is_known)
        return Partial(result.prefix, result.without_loop(), may_finalise)

    def finish(self, speech: SpeechFrames, final: Sequence[DecodedWord]) -> list[DecodedWord]:
        window, hints = self._prepare(speech, final)
        self.tracker.end_utterance()
        return self._decoder.transcribe([window], hints, final)[0]

    def _prepare(self, speech: SpeechFrames, final: Sequence[DecodedWord]) -> tuple[Window, Hints]:
        window = self._decoder.encode(speech)
        # Once an utterance has final words, its language is fixed.
        if not final:
            self.tracker.observe(window)
        return window, replace(self._hints, language=self.language)
