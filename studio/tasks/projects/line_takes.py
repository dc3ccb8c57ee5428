"""Synthesising one line of a project: its take, ASR verification, and any retakes."""

import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from studio.audio.clip import Audio
from studio.audio.edges import fade, sound_span
from studio.errors import BadInput, BadTake, Cancelled, CutShort
from studio.library.projects import Project, Row
from studio.tasks.perform.performance import perform_source
from studio.tasks.projects.casting import NARRATOR, Role, role
from studio.tasks.projects.planning import plan
from studio.tasks.speak.plan import check_language
from studio.tasks.speak.prepare import set_up
from studio.tasks.speak.verify import RETAKES, Verifier
from studio.tasks.studio import Studio

_SAMPLE_CHARS, _SHORT_CHARS = 5000, 2000
# The silence that Kokoro's own takes have at each end.
_LEAD_S, _TAIL_S = 0.05, 0.4


class TakeMaker:
    """Makes takes in one project's voices. Any thread may use it, or `cancel` it."""

    def __init__(self, studio: Studio, project_id: str) -> None:
        self.notices: list[str] = []
        self._studio, self._project_id = studio, project_id
        self._projects = studio.library.projects
        self._verifiers: dict[str, Verifier] = {}
        self._lock = threading.Lock()
        self._cancelled = False

    def prepare(self) -> Project:
        """Set up every voice in use, so that an unusable one fails before any line is made."""
        project = self._projects.get(self._project_id)
        samples: dict[str, str] = {}
        for row in self._projects.rows(project):
            speaker = row.line.speaker if row.line.speaker in project.voices else NARRATOR
            if len(sample := samples.get(speaker, "")) < _SAMPLE_CHARS:
                samples[speaker] = f"{sample} {row.line.written}"
        for speaker, sample in samples.items():
            wanted = role(self._studio, project.voices, speaker)
            setup = self._verifier(wanted).setup
            told = check_language(self._studio.models, setup.plan, sample)
            # For a long text, a notice would be seen only after hours in the wrong language.
            if told and not wanted.options.voice and len(sample) > _SHORT_CHARS:
                raise BadInput(f"{told[0]} To go on anyway, choose a voice by name.")
            self.notices += [notice for notice in told if notice not in self.notices]
            # A model that is downloaded later must not change the voice in the middle of a book.
            voice = setup.request.voice or wanted.options.voice
            fixed = replace(wanted.options, model=setup.card.id, voice=voice).to_dict()
            self._projects.pin_voice(project.id, speaker, project.voices[speaker], fixed)
        return plan(self._studio, project.id)

    @property
    def concurrency(self) -> int:
        cards = (verifier.setup.card for verifier in self._verifiers.values())
        return max(map(self._studio.models.concurrency, cards), default=1)

    def make(self, row: Row, *, again: bool = False) -> None:
        """Make a take if the line has none, or with `again` a new one. Verify it if required."""
        project, takes = self._projects.get(self._project_id), self._projects.takes
        wanted = role(self._studio, project.voices, row.line.speaker)
        verifier, take_key = self._verifier(wanted), wanted.take_key(row.spoken)
        n_made = len(takes.of(project.id, take_key))
        if row.take and not again and take_key == row.take_key:
            audio = takes.audio(take := takes.get(row.take))
        else:
            audio, n_made = _say(verifier, row.spoken, n_made)
            take = takes.add(project.id, take_key, wanted.voice_key, audio, chosen=again)
            takes.pick(row.id, take.id)
        if project.proof and take.verdict is None:
            (_, verdict), *retakes = verifier.takes(row.spoken, audio, n_made)
            made = [
                (
                    takes.add(project.id, take_key, wanted.voice_key, retake, chosen=again),
                    its_verdict,
                )
                for retake, its_verdict in retakes
            ]
            takes.record_verdicts([(take, verdict), *made])
        with self._lock:
            self.notices += [text for text in list(verifier.notices) if text not in self.notices]

    def perform(self, row: Row, clip: Path, name: str) -> list[str]:
        """Make a take by prosody transfer from an actor's clip, and return any notices."""
        project, takes = self._projects.get(self._project_id), self._projects.takes
        wanted = role(self._studio, project.voices, row.line.speaker)
        verifier = self._verifier(wanted)
        options = replace(verifier.setup.options, preset="")
        done = perform_source(self._studio, clip, options, row.line.written, name=name)
        audio = Audio.join([done.audio, Audio.silence(_TAIL_S, done.audio.rate)])
        onset_s, offset_s = sound_span(audio)
        audio = fade(audio.cut(onset_s - _LEAD_S, offset_s + _TAIL_S))
        # Verify it now. A later render would replace an unverified take if it failed.
        verdict = verifier.check(row.spoken, audio)
        take = takes.add(
            project.id, wanted.take_key(row.spoken), wanted.voice_key, audio, chosen=True
        )
        takes.record_verdicts([(take, verdict)])
        if not takes.pick(row.id, take.id):
            raise BadInput("That sentence has just been changed. Perform it again.")
        return done.notices

    def cancel(self) -> None:
        self._cancelled = True
        for verifier in list(self._verifiers.values()):
            verifier.cancel()

    def _verifier(self, wanted: Role) -> Verifier:
        with self._lock:
            if wanted.voice_key not in self._verifiers:
                setup = set_up(self._studio, wanted.options)
                self.notices += [text for text in setup.notices if text not in self.notices]
                self._verifiers[wanted.voice_key] = Verifier(self._studio, setup)
        if self._cancelled:
            raise Cancelled("Stopped.")
        return self._verifiers[wanted.voice_key]


def _say(verifier: Verifier, spoken: str, first: int) -> tuple[Audio, int]:
    """A take, retried if generation goes wrong, and the number of attempts for the line so far."""
    for number in range(first, first + RETAKES):
        with suppress(BadTake, CutShort):
            return verifier.say(spoken, number), number + 1
    return verifier.say(spoken, first + RETAKES), first + RETAKES + 1
