"""Synthesising one line of a project: its take, ASR verification, and any retakes."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from studio.audio.clip import Audio
from studio.audio.edges import fade, sound_span
from studio.context import Context
from studio.errors import BadInput, BadTake, CutShort
from studio.library.projects import Projects, Row, Voices
from studio.models.facade import Models
from studio.tasks.projects.casting import NARRATOR, Role, role
from studio.tasks.projects.planning import plan
from studio.tasks.projects.recasting import follow_language
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import check_language
from studio.tasks.speak.prepare import SpeechSetup, set_up
from studio.tasks.speak.verify import RETAKES, Verifier
from studio.tasks.studio import Studio

_SAMPLE_CHARS, _SHORT_CHARS = 5000, 2000
# The silence that Kokoro's own takes have at each end.
_LEAD_S, _TAIL_S = 0.05, 0.4


class TakeMaker:
    """Makes takes in one project's voices. Any thread may use it."""

    def __init__(
        self,
        projects: Projects,
        project_id: str,
        models: Models,
        role_of: Callable[[Voices, str], Role],
        set_up_voice: Callable[[SpeechOptions, Context], SpeechSetup],
        context: Context,
    ) -> None:
        self._projects, self._project_id, self._models = projects, project_id, models
        self._role_of, self._set_up_voice, self._context = role_of, set_up_voice, context
        self._verifiers: dict[str, Verifier] = {}
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Set up every voice in use, so that an unusable one fails before any line is made."""
        project = self._projects.get(self._project_id)
        samples: dict[str, str] = {}
        for row in self._projects.rows(project):
            speaker = row.line.speaker if row.line.speaker in project.voices else NARRATOR
            if len(sample := samples.get(speaker, "")) < _SAMPLE_CHARS:
                samples[speaker] = f"{sample} {row.line.written}"
        for speaker, sample in samples.items():
            wanted = self._role_of(project.voices, speaker)
            setup = self._verifier(wanted).setup
            told = check_language(self._models, setup.plan, sample)
            # For a long text, a notice would be seen only after hours in the wrong language.
            if told and not wanted.options.voice and len(sample) > _SHORT_CHARS:
                message = f"{told[0].message} To go on anyway, choose a voice by name."
                raise BadInput(message, told[0].action)
            self._context.notify(*told)
            # A model that is downloaded later must not change the voice in the middle of a book.
            voice = setup.request.voice or wanted.options.voice
            fixed = replace(wanted.options, model=setup.card.id, voice=voice).to_dict()
            self._projects.pin_voice(project.id, speaker, project.voices[speaker], fixed)

    @property
    def concurrency(self) -> int:
        cards = (verifier.setup.card for verifier in self._verifiers.values())
        return max(map(self._models.concurrency, cards), default=1)

    def make(self, row: Row, *, again: bool = False) -> None:
        """Make a take if the line has none, or with `again` a new one. Verify it if required."""
        project, takes = self._projects.get(self._project_id), self._projects.takes
        wanted = self._role_of(project.voices, row.line.speaker)
        verifier, take_key = self._verifier(wanted), wanted.take_key(row.spoken)
        n_made = len(takes.of(project.id, take_key))
        if row.take and not again and take_key == row.take_key:
            audio = takes.audio(take := takes.get(row.take))
        else:
            audio, n_made = _say(verifier, row.spoken, n_made)
            take = takes.add(project.id, take_key, wanted.voice_key, audio, chosen=again)
            takes.pick(row.id, take.id)
        if project.proof and take.verdict is None:
            (_, verdict), *retakes = verifier.takes(row.spoken, audio, n_made, row.line.written)
            made = [
                (
                    takes.add(project.id, take_key, wanted.voice_key, retake, chosen=again),
                    its_verdict,
                )
                for retake, its_verdict in retakes
            ]
            takes.record_verdicts([(take, verdict), *made])

    def options(self, row: Row) -> SpeechOptions:
        """The options of the voice that says a line."""
        voices = self._projects.get(self._project_id).voices
        setup = self._verifier(self._role_of(voices, row.line.speaker)).setup
        return replace(setup.options, preset="")

    def add_performed(self, row: Row, audio: Audio) -> None:
        """Trim and verify audio that prosody transfer has made, and use it as the line's take."""
        project, takes = self._projects.get(self._project_id), self._projects.takes
        wanted = self._role_of(project.voices, row.line.speaker)
        verifier = self._verifier(wanted)
        audio = Audio.join([audio, Audio.silence(_TAIL_S, audio.rate)])
        onset_s, offset_s = sound_span(audio)
        audio = fade(audio.cut(onset_s - _LEAD_S, offset_s + _TAIL_S))
        # Verify it now. A later render would replace an unverified take if it failed.
        verdict = verifier.check(row.spoken, audio, row.line.written)
        take = takes.add(
            project.id, wanted.take_key(row.spoken), wanted.voice_key, audio, chosen=True
        )
        takes.record_verdicts([(take, verdict)])
        if not takes.pick(row.id, take.id):
            raise BadInput("That sentence has just been changed. Perform it again.")

    def _verifier(self, wanted: Role) -> Verifier:
        with self._lock:
            if wanted.voice_key not in self._verifiers:
                setup = self._set_up_voice(wanted.options, self._context)
                self._verifiers[wanted.voice_key] = Verifier(self._models, setup, self._context)
        self._context.check()
        return self._verifiers[wanted.voice_key]


def prepare_voices(studio: Studio, project_id: str, context: Context) -> TakeMaker:
    """Set up a project's voices, and plan its lines for them."""
    projects, role_of, set_up_voice = (
        studio.library.projects,
        partial(role, studio),
        partial(set_up, studio),
    )
    follow_language(studio, project_id)
    maker = TakeMaker(projects, project_id, studio.models, role_of, set_up_voice, context)
    maker.prepare()
    plan(studio, project_id, context)
    return maker


def _say(verifier: Verifier, spoken: str, first: int) -> tuple[Audio, int]:
    """A take, retried if generation goes wrong, and the number of attempts for the line so far."""
    for number in range(first, first + RETAKES):
        with suppress(BadTake, CutShort):
            return verifier.say(spoken, number), number + 1
    return verifier.say(spoken, first + RETAKES), first + RETAKES + 1
