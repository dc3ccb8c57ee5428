"""Voices that are not yet stored. The browser keeps a draft, its few seconds of sound included."""

import base64
import io
from functools import lru_cache
from pathlib import Path
from typing import Any

import soundfile
from pydantic import Base64Bytes, BaseModel, Field

from studio.context import Context, Notice
from studio.errors import BadInput
from studio.tasks.voices import clone, reference
from studio.tasks.voices.design import design as design_voice
from studio.tasks.voices.design import provenance
from studio.tasks.voices.exchange import LANGUAGE, read_reference
from studio.tasks.voices.reference import Draft, Recording
from studio.ui.page import Page

_NEAR_S = 24.0
_POINTS = 240


class Words(BaseModel):
    """A reference window's start time, its ASR transcript, and the user's edit of that."""

    start: float
    heard: str
    text: str


class Finished(Words):
    wav: Base64Bytes
    language: str = Field(pattern=LANGUAGE)
    # A draft that an earlier version left in the browser has strings.
    warnings: tuple[Notice | str, ...]


def answer_drafts(page: Page) -> None:
    studio = page.studio

    @lru_cache(maxsize=4)
    def read(path: Path, name: str) -> Recording:
        return reference.read_recording(studio, path, name)

    def window(
        upload: str, name: str, start: float | None = None, last: Words | None = None
    ) -> dict[str, Any]:
        """The part of a file from `start`, or its cleanest part."""
        recording = read(page.uploads.hold(upload, "clone"), name)
        if last and start is not None and start < last.start:
            start = reference.earlier_start(recording, last.start, start)
        draft = reference.pick(studio, recording, start)
        edited = reference.still_corrected(draft, last.heard, last.text) if last else draft
        return _sent(edited) | {"heard": draft.transcript, **_pictures(recording, draft)}

    def design(description: str) -> dict[str, Any]:
        return _sent(design_voice(studio, description))

    def keep(finished: Finished, name: str, consent: str) -> None:
        try:
            audio = read_reference(finished.wav)
        except (ValueError, RuntimeError) as error:
            raise BadInput("The audio of this draft is damaged. Start it again.") from error
        warnings = tuple(
            Notice.from_stored(w) if isinstance(w, str) else w for w in finished.warnings
        )
        draft = Draft(audio, finished.heard, finished.language, warnings=warnings)
        voice, _ = clone.keep(
            studio, reference.corrected(draft, finished.text), name, consent, Context()
        )
        clone.start_learning(studio, voice)

    def keep_clone(draft: Finished, name: str, agreed: bool) -> None:
        keep(draft, name, clone.CONSENT if agreed else "")

    def keep_design(draft: Finished, name: str, description: str) -> None:
        keep(draft, name, provenance(description))

    page.answer("voices", window, design, keep_clone, keep_design)


def _sent(draft: Draft) -> dict[str, Any]:
    audio = draft.audio
    soundfile.write(file := io.BytesIO(), audio.samples, audio.rate, "PCM_16", format="WAV")
    return {
        "wav": base64.b64encode(file.getvalue()).decode(),
        "start": draft.start_s,
        "seconds": audio.seconds,
        "heard": draft.transcript,
        "text": draft.transcript,
        "language": draft.language,
        "warnings": draft.warnings,
    }


def _pictures(recording: Recording, draft: Draft) -> dict[str, Any]:
    profile, kept_s = recording.profile, draft.audio.seconds
    from_s = max(0.0, min(draft.start_s + (kept_s - _NEAR_S) / 2, profile.seconds - _NEAR_S))
    spans = {
        "whole": (0.0, profile.seconds),
        "near": (from_s, min(from_s + _NEAR_S, profile.seconds)),
    }
    return {
        key: {"from": a, "to": b, "peaks": profile.outline(a, b, _POINTS)}
        for key, (a, b) in spans.items()
    }
