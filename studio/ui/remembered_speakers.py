"""Remembering and forgetting speakers, for Transcribe and Live captions."""

from studio.context import Context
from studio.tasks.listen.remembering import remember_speaker
from studio.ui.page import Page


def answer_remembered_speakers(page: Page) -> None:
    remembered = page.studio.library.remembered_speakers

    def listed() -> list[str]:
        return remembered.names()

    def remember(transcript: str, speaker: str, name: str, context: Context) -> None:
        remember_speaker(page.studio, transcript, speaker, context, name)

    def forget(name: str) -> None:
        remembered.forget(name)

    page.answer("speakers", listed, remember, forget)
