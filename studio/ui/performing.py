"""The Speak tab's routes for prosody transfer: transcribing a clip, and then performing it."""

from functools import lru_cache
from typing import Any

from studio.context import Context
from studio.tasks.perform.clip import Clip, hear
from studio.tasks.perform.performance import keep, perform, plan_performance
from studio.tasks.speak.options import SpeechOptions
from studio.text.language.detect import detect
from studio.ui.jobs import job_view
from studio.ui.page import Page


def answer_performing(page: Page) -> None:
    studio = page.studio

    @lru_cache(maxsize=1)
    def heard(upload: str, name: str) -> Clip:
        return hear(studio, page.uploads.hold(upload, "perform"), name=name)

    def words(upload: str, name: str) -> dict[str, Any]:
        clip = heard(upload, name)
        return {"text": clip.heard.text, "seconds": clip.audio.seconds}

    def start(upload: str, name: str, text: str, options: SpeechOptions) -> None:
        path = page.uploads.hold(upload, "perform")
        # Refuses an unsuitable voice before the job starts.
        plan_performance(studio, options)

        def work(context: Context) -> str:
            clip = heard(upload, name)
            # If ASR mistook the language, the user's corrected text shows the right one.
            language = detect(text, clip.heard.language)
            if text != clip.heard.text and language not in ("", clip.heard.language):
                clip = hear(studio, path, language, name, context)
            done = perform(studio, clip, options, text, context)
            context.check()
            return keep(studio, done)

        studio.jobs.start("Performing", work, f"perform {upload}")

    def progress(upload: str) -> dict[str, Any] | None:
        return job_view(studio.jobs.latest(f"perform {upload}"))

    page.answer("perform", words, start, progress)
