"""Voices that are not yet stored. The browser keeps a draft, its few seconds of sound included."""

import base64
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Base64Bytes, BaseModel, Field

from studio.audio.stretches import duration
from studio.context import Context, Notice
from studio.errors import BadInput
from studio.library.voice_results import wav_bytes
from studio.tasks.voices import clone, reference, refine
from studio.tasks.voices.clips import Source
from studio.tasks.voices.design import design as design_voice
from studio.tasks.voices.design import provenance
from studio.tasks.voices.exchange import LANGUAGE, read_reference
from studio.tasks.voices.recording import Recording, duration_text, read_recording
from studio.tasks.voices.reference import Draft
from studio.tasks.voices.speakers import Speakers, speaker_model
from studio.text.language.codes import language_code
from studio.ui.page import Page

_NEAR_S = 24.0
_POINTS = 240


class Finished(BaseModel):
    """A draft as the browser keeps it. `text` is what the user made of the transcript `heard`."""

    wav: Base64Bytes
    start: float
    heard: str
    text: str
    language: str = Field(pattern=LANGUAGE)
    # Drafts saved in the browser by earlier versions hold plain strings instead of notices.
    warnings: tuple[Notice | str, ...]
    # For an extended clone, the whole recording and its name.
    extended: bool = False
    upload: str = ""
    name: str = ""


def answer_drafts(page: Page) -> None:
    studio = page.studio

    @lru_cache(maxsize=4)
    def read(path: Path, name: str, has_speaker_model: bool) -> tuple[Recording, Speakers]:
        """The last argument is only for the cache, so that a download takes effect."""
        recording = read_recording(studio, path, name)
        return recording, reference.survey(studio.models, recording, Context())

    def window(
        upload: str,
        name: str,
        start: float | None = None,
        last_start: float = 0.0,
        speaker: int | None = None,
        language: str = "",
    ) -> dict[str, Any]:
        """The part of a file from `start`, or else the cleanest part of one speaker."""
        path = page.uploads.hold(upload, "clone")
        recording, speakers = read(path, name, speaker_model(studio.models, Context()) is not None)
        if start is not None and start < last_start:
            start = reference.earlier_start(recording, last_start, start)
        draft = reference.pick(
            studio, recording, start, language_code(language), speakers=speakers, speaker=speaker
        )
        card = studio.models.select("clone").card
        notices = [*clone.language_warning(studio.models, card, draft), *speakers.unchecked()]
        amounts = _amounts(recording, speakers, draft)
        return _sent(draft) | _pictures(recording, draft) | amounts | {"notices": notices}

    def with_edits(heard: str, edits: list[tuple[str, str]]) -> str:
        return reference.with_edits(heard, edits)

    def design(description: str) -> dict[str, Any]:
        return _sent(design_voice(studio, description))

    def keep(finished: Finished, transcript: str, name: str, consent: str) -> None:
        try:
            audio = read_reference(finished.wav)
        except (ValueError, RuntimeError) as error:
            raise BadInput("The audio of this draft is damaged. Start it again.") from error
        warnings = tuple(
            Notice.from_stored(w) if isinstance(w, str) else w for w in finished.warnings
        )
        draft = Draft(audio, transcript, finished.language, warnings=warnings)
        # Look for the file first, so that its absence leaves no voice.
        whole = page.uploads.hold(finished.upload, "clone") if finished.extended else None
        voice, _ = clone.keep(studio, draft, name, consent, Context())
        if whole:
            refine.start(studio, voice, [Source(whole, finished.name, None, finished.start)])
        else:
            clone.start_learning(studio, voice)

    def keep_clone(
        draft: Finished, name: str, agreed: bool, words: Literal["typed", "heard"] | None = None
    ) -> bool:
        """False if the text is unlike what was heard, so that the user must choose the `words`."""
        name = clone.check_request(studio, name, consent := clone.CONSENT if agreed else "")
        heard = "" if words == "typed" else draft.heard
        transcript = reference.as_corrected(heard, "" if words == "heard" else draft.text)
        if transcript is None:
            return False
        keep(draft, transcript, name, consent)
        return True

    def keep_design(draft: Finished, name: str, description: str) -> None:
        keep(draft, draft.heard, name, provenance(description))

    page.answer("voices", window, with_edits, design, keep_clone, keep_design)


def _amounts(recording: Recording, speakers: Speakers, draft: Draft) -> dict[str, Any]:
    """Each speaker's speech. In a long recording it is estimated from the examined part."""
    seconds = {number: duration(speakers.regions(number)) for number in speakers.numbers}
    scale = recording.speech_s / sum(seconds.values())
    own_s = scale * seconds[draft.speaker or speakers.main]
    listed = [{"number": n, "speech": duration_text(scale * s)} for n, s in seconds.items()]
    return {
        "speakers": listed,
        "speaker": draft.speaker,
        "speech_s": own_s,
        "speech": duration_text(own_s),
    }


def _sent(draft: Draft) -> dict[str, Any]:
    return {
        "wav": base64.b64encode(wav_bytes(draft.audio)).decode(),
        "start": draft.start_s,
        "seconds": draft.audio.seconds,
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
