"""Dictation: how to type by voice in any program, and a box to try it in."""

from typing import Any

from studio.text.transcript.dictated_text import MESSAGES, DictatedText
from studio.text.transcript.dictation import PHRASE_PAUSE_S, punctuation_hints, realtime_session
from studio.ui.page import Page, Tab, html, script
from studio.ui.shortcut import Shortcut, shortcut


def build(page: Page) -> None:
    studio = page.studio
    html('<div id="dictation"></div>')

    def setup() -> Shortcut:
        return shortcut(studio.settings.home)

    def session(rate: int) -> dict[str, Any]:
        return realtime_session(rate, PHRASE_PAUSE_S, punctuation_hints(None))

    def hear(state: DictatedText, phrase: str, language: str, moved: bool) -> dict[str, Any]:
        """The steps that `dictate --continuous` would take. The page keeps the state."""
        if moved:
            state.commit()
        steps = state.hear(phrase, language, studio.library.vocabulary.terms)
        messages = [MESSAGES[step.kind] for step in steps if step.kind in MESSAGES]
        return {"state": state, "steps": steps, "message": "".join(messages[-1:])}

    page.answer("dictation", setup, session, hear)
    script("dictation/tab")


TAB = Tab("dictation", "Dictation", "Type by voice in any program", build)
