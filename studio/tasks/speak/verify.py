"""Verification: transcribing a take by ASR, and retaking it if it does not match the text."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from studio.audio.clip import Audio
from studio.audio.edges import drops_out, longest_gap_s, speech_seconds_between, stops_abruptly
from studio.context import Context
from studio.errors import BadTake, CutShort
from studio.models.facade import Models
from studio.tasks.listen.options import ListenOptions, make_plan, prepare
from studio.tasks.listen.transcribe import Transcription, source_of
from studio.tasks.speak.options import MAX_SEED
from studio.tasks.speak.prepare import SpeechSetup
from studio.tasks.speak.utterance import Utterance
from studio.text.compare.alignment import units
from studio.text.compare.verdict import (
    Verdict,
    expected_length,
    heard_as_respelled,
    judge,
    respelled_words,
)
from studio.text.language.codes import NAMES
from studio.text.language.scripts import base_language, looks_english
from studio.text.transcript import Transcript

RETAKES = 2

# Enough for clear English, and always downloaded. Other languages use `auto`.
_ENGLISH_ASR = "whisper-base"
_LONGEST_GAP_S = 2.0
_FEWEST_TIMED_WORDS, _SUSPECTS = 4, 2
# How far a word may exceed its expected length, in the units of `expected_length`.
_LONG_EXCESS, _VERY_LONG_EXCESS = 4, 9
# Some models take no seed, so retakes vary the speed slightly, which changes phoneme durations.
_RETAKE_SPEEDS = (0.96, 1.04, 0.98, 1.02, 0.94, 1.06, 0.97, 1.03, 0.95, 1.05, 0.99, 1.01)
_SEED_STEP = 7919


class Verifier:
    """Checks one voice's takes. Any thread may use it.

    `written` is the text before the dictionary was applied, which shows the respelled words.
    """

    def __init__(self, models: Models, setup: SpeechSetup, context: Context) -> None:
        self._models, self.setup, self._context = models, setup, context

    def best(self, spoken: str, first: Audio, written: str = "") -> tuple[Audio, Verdict]:
        """`first` if it passes, or else the best of it and its retakes."""
        return min(self.takes(spoken, first, written=written), key=lambda take: take[1].penalty)

    def takes(
        self, spoken: str, first: Audio, n_made: int = 1, written: str = ""
    ) -> list[tuple[Audio, Verdict]]:
        """`first` and its retakes, until one passes. `n_made` counts takes so far, `first` too."""
        takes = [(first, self.check(spoken, first, written))]
        for number in range(n_made, n_made + RETAKES):
            if takes[-1][1].passed:
                break
            with suppress(BadTake, CutShort):
                audio = self.say(spoken, number)
                takes.append((audio, self.check(spoken, audio, written)))
        return takes

    def say(self, spoken: str, number: int = 0) -> Audio:
        """Synthesise take `number`; each number sounds different. Each line is one request."""
        setup, pieces = _varied(self.setup, number), spoken.split("\n")
        return Audio.join(
            Utterance(self._models, setup, one, self._context).whole() for one in pieces
        )

    def check(self, spoken: str, audio: Audio, written: str = "") -> Verdict:
        spoken = " ".join(spoken.split())
        language = base_language(self.setup.request.language)
        language = language or ("en" if looks_english(spoken) else "")
        model = _ENGLISH_ASR if language == "en" else "auto"
        options = ListenOptions(
            model=model, language=language if language in NAMES else "", verbatim=True
        )
        transcript, faults = self._transcribe(audio, options), self._faults(audio)
        respelled = respelled_words(written, spoken, language)
        names = heard_as_respelled(spoken, transcript.text, language, respelled)
        if language == "en" and (word := self._repeated_near(audio, transcript, options, names)):
            faults += (f"words are repeated near “{word}”",)
        return judge(spoken, transcript.text, language, faults, respelled)

    def _transcribe(self, audio: Audio, options: ListenOptions) -> Transcript:
        # The user sees a download of the ASR model, but not its progress or notices for each take.
        plan = make_plan(self._models, "transcribe", options, words=True)
        plan = prepare(self._models, plan, Context(self._context.report, parent=self._context))
        silent = Context(parent=self._context)
        return Transcription(
            self._models, source_of(audio, None), plan, silent, words=True
        ).collect()

    def _repeated_near(
        self, audio: Audio, heard: Transcript, options: ListenOptions, names: Collection[str]
    ) -> str:
        """The word near which the take repeats itself, or empty.

        Whisper drops a repeat, which leaves one word with too long a duration. If the take is cut
        at that word, each half holds one copy, so the halves transcribe to more words.
        That proves nothing of `names`, whose spelling tells neither their length nor their number.
        """
        words = [word for segment in heard.segments for word in segment.words]
        if len(words) < _FEWEST_TIMED_WORDS:
            return ""
        times = [0.0, *(word.start_s for word in words[1:]), audio.seconds]
        taken, due = (
            speech_seconds_between(audio, times),
            np.array([expected_length(word.text) for word in words]),
        )
        excess = taken / max(np.median(taken / due), 1e-3) - due
        for at in np.argsort(-excess)[:_SUSPECTS]:
            is_name = any(unit.key in names for unit in units(words[at].text))
            if excess[at] > _LONG_EXCESS and not is_name:
                middle_s = (times[at] + times[at + 1]) / 2
                halves = (audio.cut(0, middle_s), audio.cut(middle_s))
                again = " ".join(self._transcribe(half, options).text for half in halves)
                # Splitting the audio mid-word can itself add one word to the transcript.
                least = 1 if excess[at] > _VERY_LONG_EXCESS else 2
                least += bool(names)
                if len(units(again)) - len(units(heard.text)) >= least:
                    return str(words[at].text).strip(" ,.;:!?")
        return ""

    def _faults(self, audio: Audio) -> tuple[str, ...]:
        faults = []
        if (gap_s := longest_gap_s(audio)) > _LONGEST_GAP_S / (self.setup.options.speed or 1):
            faults.append(f"there is a silence of {gap_s:.1f} s")
        if drops_out(audio):
            faults.append("the sound drops out")
        if stops_abruptly(audio):
            faults.append("the end is cut off")
        return tuple(faults)


def _varied(setup: SpeechSetup, number: int) -> SpeechSetup:
    if not number:
        return setup
    options, request = setup.options, setup.request
    if request.seed is not None:
        request = replace(request, seed=(request.seed + _SEED_STEP * number) % (MAX_SEED + 1))
    if setup.card.native_speed:
        speed = request.speed * _RETAKE_SPEEDS[(number - 1) % len(_RETAKE_SPEEDS)]
        options, request = replace(options, speed=speed), replace(request, speed=speed)
    return replace(setup, plan=replace(setup.plan, options=options), request=request)
