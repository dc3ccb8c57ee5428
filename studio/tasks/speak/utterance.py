"""Synthesis of one piece of text, usually a sentence."""

from collections.abc import Iterator
from dataclasses import replace

from studio.audio.clip import Audio
from studio.audio.resample import resample_stream
from studio.audio.stretch import stretch
from studio.context import Context, Notice
from studio.engines.base import Timing, TTSEngine
from studio.errors import BadTake
from studio.models.facade import Models
from studio.tasks.speak.prepare import SpeechSetup
from studio.text.overrides import has_phonemes, strip_overrides
from studio.text.pronounce.respelling import as_letters
from studio.text.stress import strip_stress
from studio.text.transcript import Segment, Word
from studio.text.transcript.segments import corrected

_SHORTEST_S = 0.01
# Far slower than anyone talks, so that only a model which never stops gets here.
_LONGEST_S, _LONGEST_S_PER_CHAR = 15.0, 0.6


class Utterance:
    """Iterate it for the audio. Synthesis starts at once, so several utterances share a batch.

    The audio is at the card's rate, and is time-stretched if the engine has no speed control.
    """

    def __init__(
        self,
        models: Models,
        setup: SpeechSetup,
        spoken: str,
        context: Context,
        *,
        seed: int | None = None,
        urgent: bool = False,
        timed: bool = False,
    ) -> None:

        # The spoken words, as the engine timed them.
        self.said: tuple[Word, ...] = ()
        self._card, self._spoken = setup.card, spoken
        spoken = spoken if setup.card.emphasises else strip_stress(spoken)
        spoken = spoken if setup.card.reads_phonemes else as_letters(spoken)
        if not setup.card.reads_phonemes and has_phonemes(spoken):
            spoken = strip_overrides(spoken)
            message = f"{setup.card.name} takes no phonemes, so they were not used."
            context.notify(Notice("option_unused", message))
        request = setup.request
        self._engine_speed = request.speed
        self._stretch = (setup.options.speed or 1.0) / request.speed
        seed = request.seed if seed is None else seed
        request = replace(request, text=spoken, seed=seed, urgent=urgent, timed=timed)
        self._stream = models.call(setup.card, TTSEngine.speak, request, context=context)

    def __iter__(self) -> Iterator[Audio]:
        rate = self._card.sample_rate
        with self._stream:
            yield from stretch(resample_stream(self._audio(), rate), self._stretch, rate)

    def whole(self) -> Audio:
        return Audio.join(self)

    def with_words(self, cue: Segment) -> Segment:
        """Add word times to the written text, if there are any. "$5" spans "five dollars"."""

        def at(seconds: float) -> float:
            return round(min(cue.end_s, cue.start_s + seconds / self._stretch), 3)

        said = tuple(Word(word.text, at(word.start_s), at(word.end_s)) for word in self.said)
        return replace(cue, words=corrected(replace(cue, words=said), cue.text).words)

    def _audio(self) -> Iterator[Audio]:
        seconds, quoted = 0.0, f"'{self._spoken[:60]}'"
        longest_s = (_LONGEST_S + _LONGEST_S_PER_CHAR * len(self._spoken)) / self._engine_speed
        for output in self._stream:
            if isinstance(output, Timing):
                self.said = output.words
            else:
                if (seconds := seconds + output.seconds) > longest_s:
                    raise BadTake(
                        f"{self._card.name} did not stop while saying {quoted}. "
                        "Try another seed or voice."
                    )
                yield output
        if seconds < _SHORTEST_S:
            raise BadTake(
                f"{self._card.name} made no sound for {quoted}. Reword it, or try another voice."
            )
