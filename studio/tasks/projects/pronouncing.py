"""Checking a project's pronunciations before it is rendered."""

from dataclasses import dataclass

from studio.errors import BadInput, NotFound
from studio.library.dictionary import checked
from studio.library.projects import Project
from studio.tasks.projects.casting import NARRATOR, role
from studio.tasks.projects.planning import planner_for
from studio.tasks.studio import Studio
from studio.text.language.detect import detect
from studio.text.overrides import outside_overrides
from studio.text.pronounce.dictionary import respeller, with_entry
from studio.text.pronounce.names import find_names
from studio.text.pronounce.respelling import said_as

_SAMPLE_LINES = 200


@dataclass(frozen=True)
class Name:
    written: str
    count: int
    # False for a rare word that is not a name.
    is_name: bool
    # The first line that has it.
    line_id: int
    example: str
    # What the narrator is given for it, with the project's entries, and the same for display.
    spoken: str
    said_as: str


def names_in_book(studio: Studio, project_id: str) -> list[Name]:
    """Names, and in English rare words too, most frequent first."""
    project = studio.library.projects.get(project_id)
    rows = list(studio.library.projects.rows(project))
    texts = [row.line.written for row in rows]
    language = role(studio, project.voices, NARRATOR).language
    planner = planner_for(studio, project.voices, (row.line for row in rows), project.id)
    names = []
    for found in find_names(texts, language or detect(" ".join(texts[:_SAMPLE_LINES])) or "en"):
        row, spoken = rows[found.first], planner.say(found.word)
        about = found.word, found.count, found.is_name, row.id, row.line.written
        names.append(Name(*about, spoken, said_as(spoken)))
    return names


def count_changes(
    studio: Studio,
    project_id: str,
    written: str,
    spoken: str,
    match_case: bool | None = None,
    *,
    only_here: bool = False,
) -> int:
    """How many of a project's sentences an entry would change. Nothing is stored."""
    project, dictionary = studio.library.projects.get(project_id), studio.library.dictionary
    entry = checked(written, spoken, match_case, project.id if only_here else "")
    stored = [*dictionary.own(), *dictionary.own(project.id)]
    before, after = respeller(stored), respeller(with_entry(stored, entry))
    texts = (row.line.written for row in studio.library.projects.rows(project))
    return sum(outside_overrides(text, before) != outside_overrides(text, after) for text in texts)


def find_project(studio: Studio, name: str) -> Project:
    """The project with this id or title."""
    projects = studio.library.projects.all()
    found = [one for one in projects if name == one.id or name.casefold() == one.title.casefold()]
    if not found:
        titles = ", ".join(repr(one.title) for one in projects[:10]) or "none"
        raise NotFound(f"There is no project {name!r}. The latest projects are: {titles}.")
    if len(found) > 1:
        ids = ", ".join(f"{one.id} (made {one.created[:10]})" for one in found)
        raise BadInput(f"Several projects are called {name!r}. Give an id instead: {ids}.")
    return found[0]
