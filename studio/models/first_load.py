"""A model's first load on a machine: one spoken round trip, judged on its words and its speed."""

import json
import threading
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

from studio.audio.clip import Audio
from studio.catalog.cards import Card
from studio.engines.base import Reference, SpeakRequest
from studio.engines.listening import Hints, Source, TranscribeRequest
from studio.errors import BadInput, Cancelled, ModelUnavailable, StudioError
from studio.files import write_text
from studio.paths import COMMAND
from studio.text.compare import compare
from studio.text.transcript import Segment

if TYPE_CHECKING:
    from studio.tasks.studio import Studio

_SENTENCE = "The morning train left the station a little before the rain began."
_REFERENCE = "Please bring a warm coat, because the evenings here are often cold."
# The listener is imperfect too, so one word in this sentence may differ.
_ALLOWED_ERRORS = 1


class FirstLoad:
    def __init__(self, studio: "Studio") -> None:
        self._studio = studio
        self._lock = threading.Lock()

    def known(self, card: Card) -> str | None:
        """An earlier verdict on this device: empty for a pass, else the fault. None if untried."""
        try:
            verdict = json.loads(self._path(card).read_bytes())
            return str(verdict["fault"]) if verdict["machine"] == self._machine() else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def fault(self, card: Card) -> str | None:
        """What is wrong with the model here, trying it first if that has not been done."""
        if not card.first_load_check:
            return None
        if (fault := self.known(card)) is None:
            with self._lock:
                if (fault := self.known(card)) is None:
                    fault = self._try(card)
                    verdict = {"machine": self._machine(), "fault": fault}
                    write_text(self._path(card), json.dumps(verdict))
        return fault or None

    def forget(self, card: Card) -> None:
        self._path(card).unlink(missing_ok=True)

    def _path(self, card: Card) -> Path:
        return self._studio.settings.cache_dir / "models" / card.id / "first-load.json"

    def _machine(self) -> str:
        plan = self._studio.plan
        return f"{plan.gpu.name if plan.gpu else 'cpu'} {plan.compute.dtype}"

    def _try(self, card: Card) -> str:
        self._studio.models.on_wait(0.0, f"Checking {card.name} on this machine")
        speaks = "transcribe" not in card.jobs
        partner = self._partner("transcribe" if speaks else "speak")
        try:
            heard, load = (
                self._try_speaker(card, partner) if speaks else self._try_ear(card, partner)
            )
        except (Cancelled, ModelUnavailable):
            raise
        except StudioError as error:
            why = str(error)
        else:
            if compare(_SENTENCE, heard, "en").n_errors > _ALLOWED_ERRORS:
                why = f"a test sentence came back as '{heard[:120]}'."
            elif load > 1:
                why = f"it is {load:.1f} times slower than real time here."
            else:
                return ""
        return (
            f"{card.name} failed its first-load check: {why} "
            f"`{COMMAND} models pull {card.id}` has it checked again."
        )

    def _try_speaker(self, card: Card, listener: Card) -> tuple[str, float]:
        """What was heard, and seconds of work for each second of audio."""
        request = self._request(card, _SENTENCE)
        # The first call also pays for loading.
        self._say(card, self._request(card, "Ready."))
        start = perf_counter()
        audio = self._say(card, request)
        load = (perf_counter() - start) / audio.seconds
        return self._hear(listener, audio), load

    def _try_ear(self, card: Card, speaker: Card) -> tuple[str, float]:
        audio = self._say(speaker, self._request(speaker, _SENTENCE))
        self._hear(card, audio.cut(0, 0.5))
        start = perf_counter()
        heard = self._hear(card, audio)
        return heard, (perf_counter() - start) / audio.seconds

    def _request(self, card: Card, text: str) -> SpeakRequest:
        if "speak" in card.jobs:
            voice = next((v for v in card.voices if v.language.startswith("en")), None)
            return SpeakRequest(text, voice.id if voice else "", language="en", seed=0)
        if "design" in card.jobs:
            return SpeakRequest(text, language="en", seed=0, instructions="A clear, calm voice.")
        speaker = self._partner("speak")
        audio = self._say(speaker, self._request(speaker, _REFERENCE))
        reference = Reference(audio, _REFERENCE, self._studio.scratch.path(), "en")
        return SpeakRequest(text, reference=reference, language="en", seed=0)

    def _partner(self, job: str) -> Card:
        """The default model for the other half of the round trip."""
        return next(card for card in self._studio.models.all() if card.default and job in card.jobs)

    def _say(self, card: Card, request: SpeakRequest) -> Audio:
        with self._studio.workers.call(card, "speak", request) as stream:
            parts = [part for part in stream if isinstance(part, Audio) and part.seconds]
        if not parts:
            raise BadInput("it made no sound.")
        return Audio.join(parts)

    def _hear(self, card: Card, audio: Audio) -> str:
        request = TranscribeRequest(Source(audio), Hints())
        with self._studio.workers.call(card, "transcribe", request) as stream:
            return "".join(part.text for part in stream if isinstance(part, Segment)).strip()
