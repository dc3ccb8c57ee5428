"""The functions that the page calls for a novel: its dialogue, its names and its credits."""

from functools import partial

from studio.tasks.projects import dialogue, exporting
from studio.tasks.projects.dialogue_review import review_dialogue
from studio.tasks.projects.pronouncing import Name, names_in_book
from studio.ui.jobs import job_view
from studio.ui.page import Page
from studio.ui.script.views import View


def answer_novels(page: Page) -> None:
    studio, projects = page.studio, page.studio.library.projects

    def options(project: str) -> View:
        """Which of the actions on dialogue apply."""
        return {
            "offer": dialogue.has_unassigned_dialogue(studio, project),
            "undo": dialogue.can_undo_dialogue(studio, project),
            "chat": bool(studio.settings.chat_url),
        }

    def job(project: str) -> View | None:
        return job_view(studio.jobs.latest(dialogue.job_key(project)))

    def find(project: str) -> None:
        title = f"Finding the dialogue in {projects.get(project).title}"
        work = partial(dialogue.find_dialogue, studio, project)
        studio.jobs.start(title, work, dialogue.job_key(project))

    def review(project: str) -> None:
        title = f"Checking the speakers of {projects.get(project).title}"
        work = partial(review_dialogue, studio, project)
        studio.jobs.start(title, work, dialogue.job_key(project))

    def undo(project: str) -> None:
        dialogue.undo_dialogue(studio, project)

    def names(project: str) -> list[Name]:
        return names_in_book(studio, project)

    def credits(project: str) -> tuple[str, str]:
        return exporting.default_credits(studio, projects.get(project))

    page.answer("novel", options, job, find, review, undo, names, credits)
