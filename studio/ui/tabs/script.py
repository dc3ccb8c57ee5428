"""Projects: long texts and dialogues as projects, made and corrected a sentence at a time."""

from studio.ui.page import Page, Tab, html, script
from studio.ui.script.answers import answer_dictionary, answer_projects
from studio.ui.script.dialogue import answer_novels
from studio.ui.script.edits import answer_cast, answer_takes, answer_text
from studio.ui.script.playing import answer_playing


def build(page: Page) -> None:
    html('<div id="script-root"></div>')
    answer_projects(page)
    answer_text(page)
    answer_takes(page)
    answer_cast(page)
    answer_playing(page)
    answer_novels(page)
    answer_dictionary(page)
    script("script/index")


TAB = Tab("script", "Projects", "Audiobooks, dialogues and spoken subtitles", build)
