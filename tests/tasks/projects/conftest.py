import pytest

from studio.documents import read_text
from studio.tasks.projects import create_project, render
from studio.tasks.speak.options import SpeechOptions


class Desk:
    """Projects in a studio whose model answers every sentence with half a second of tone."""

    def __init__(self, studio):
        self.studio, self.projects = studio, studio.library.projects

    def create(self, text, **options):
        options = SpeechOptions(**{"model": "scripted", "proof": False, **options})
        return create_project(self.studio, read_text(text), options).id

    def rendered(self, text, **options):
        render(self.studio, project := self.create(text, **options)).wait()
        return project

    def rows(self, project):
        return list(self.projects.rows(self.projects.get(project)))

    def takes(self, project):
        return [row.take for row in self.rows(project)]


@pytest.fixture
def open_desk(scripted_studio):
    return lambda card="": Desk(scripted_studio(card))


@pytest.fixture
def desk(open_desk):
    return open_desk()
