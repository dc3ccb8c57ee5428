"""The page's functions for extended clones: adding recordings, and choosing a result."""

import threading
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from studio.context import Context
from studio.errors import Busy, NotFound
from studio.tasks.speak.enrol import latest_work
from studio.tasks.voices import refine as refining
from studio.tasks.voices import results as voice_results
from studio.tasks.voices.clips import MAX_SPEECH_S, Source
from studio.tasks.voices.passages import PASSAGES
from studio.tasks.voices.recording import duration_text, read_recording
from studio.ui.page import Page
from studio.ui.voice_picker import language_name

# Each estimate times the model, so similar amounts of speech share one.
_ESTIMATE_STEP_S = 15


class Added(BaseModel):
    upload: str
    name: str


def answer_refining(page: Page) -> None:
    studio, voices = page.studio, page.studio.library.voices
    estimating = threading.Lock()

    def passages() -> list[dict[str, str]]:
        return [
            {"language": code, "name": language_name(code), "text": text}
            for code, text in PASSAGES.items()
        ]

    @lru_cache
    def estimate_s(steps: int) -> float:
        return refining.estimate_s(studio, _ESTIMATE_STEP_S * max(1, steps), Context())

    def learning_time(speech_s: float) -> str:
        steps = round(min(speech_s, MAX_SPEECH_S) / _ESTIMATE_STEP_S)
        try:
            with estimating:
                return refining.time_text(estimate_s(steps))
        except Busy:
            return "several minutes or more"

    def source(upload: str, name: str) -> Source:
        try:
            return Source(page.uploads.hold(upload, f"refine {upload}"), name)
        except NotFound as error:
            raise NotFound(
                f"The studio no longer has {name}. Remove it, and add it again."
            ) from error

    def speech(upload: str, name: str) -> dict[str, Any]:
        seconds = read_recording(studio, source(upload, name).path, name).speech_s
        return {"speech_s": seconds, "speech": f"{duration_text(seconds)} of speech"}

    def refine(voice: str, recordings: list[Added]) -> None:
        refining.start(studio, voices.get(voice), [source(r.upload, r.name) for r in recordings])

    def resume(voice: str, speaker: int | None = None) -> None:
        refining.resume(studio, voices.get(voice), speaker)

    def pause(voice: str) -> None:
        """Also stops the quick clone, which is learnt first and would otherwise go on."""
        refining.pause(studio, found := voices.get(voice))
        if quick := latest_work(studio.jobs, found):
            quick.cancel()

    def discard(voice: str) -> None:
        refining.discard(studio, voices.get(voice))

    def results(voice: str) -> dict[str, Any]:
        found = voices.get(voice)
        listed = voice_results.list_results(voices, found)
        return {
            "results": [asdict(result) | {"about": result.description} for result in listed],
            "projects": voice_results.switching_notice(voices, found),
        }

    def keep_result(voice: str, result: str, context: Context) -> None:
        voice_results.keep_result(voices, voices.get(voice), result, context)

    def delete_result(voice: str, result: str) -> None:
        voice_results.delete_result(voices, voices.get(voice), result)

    page.answer("voices", passages, learning_time, speech, refine, resume, pause, discard)
    page.answer("voices", results, keep_result, delete_result)
