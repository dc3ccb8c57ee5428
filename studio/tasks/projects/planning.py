"""Working out each line's spoken text, and from that which take it can use.

A line's spoken text is made again only when something that it was made from changes. So a release
that normalises text differently leaves the takes of a finished project valid.
"""

from collections.abc import Iterable, Mapping
from itertools import islice

from studio.context import Context
from studio.documents.script import Line
from studio.library.projects import LinePlan, Project, Row, SpokenFrom, Voices
from studio.tasks.projects.casting import NARRATOR, Role, digest, role
from studio.tasks.studio import Studio
from studio.text.language.detect import detect
from studio.text.language.scripts import looks_english
from studio.text.overrides import outside_overrides
from studio.text.pieces import Normaliser, Piece
from studio.text.pronounce.dictionary import Entry, respeller
from studio.text.stress import strip_stress

_SAMPLE_LINES = 200
_BATCH = 500


class Planner:
    """The first of `lines` are used to detect the language, for voices that have none."""

    def __init__(
        self, roles: Mapping[str, Role], entries: list[Entry], lines: Iterable[Line]
    ) -> None:
        self.roles = roles
        sample = " ".join(line.written for line in islice(lines, _SAMPLE_LINES))
        guess = "en" if looks_english(sample) else ""

        rules = {
            speaker: (one.language or guess, one.max_chars, one.options.normalise is not False)
            for speaker, one in self.roles.items()
        }
        # The detected language stays out of the keys, so that a better detector keeps takes valid.
        normalisers = {
            rule: Normaliser(rule[0] or detect(sample), *rule[1:], entries)
            for rule in set(rules.values())
        }
        self._normalisers = {speaker: normalisers[rule] for speaker, rule in rules.items()}
        self._language_keys = {speaker: digest(rule[:2]) for speaker, rule in rules.items()}
        self._respell = respeller(entries)
        # While this digest stays the same, no line that is already planned needs planning again.
        self.plan_key = digest(
            entries, rules, {name: one.voice_key for name, one in self.roles.items()}
        )

    def role(self, line: Line) -> Role:
        return self.roles[self._speaker(line)]

    def spoken(self, line: Line) -> str:
        """The text for the model, with a line break wherever it is cut to fit the model's limit."""
        pieces = self._normalisers[self._speaker(line)].pieces(Piece(line.written, ""))
        spoken, card = "\n".join(piece.spoken for piece in pieces), self.role(line).card
        return spoken if card and card.emphasises else strip_stress(spoken)

    def say(self, text: str) -> str:
        """What the narrator is given for a text that is not one of the project's lines."""
        return self.spoken(Line(text))

    def line_plan(self, row: Row) -> LinePlan:
        role, old = self.role(row.line), row.spoken_from
        new = SpokenFrom(
            outside_overrides(row.line.written, self._respell),
            role.options.normalise is not False,
            self._language_keys[self._speaker(row.line)],
        )
        same_text = (old.respelled, old.normalised) == (new.respelled, new.normalised)
        take_is_in_this_voice = row.take is not None and row.take_key == role.take_key(row.spoken)
        if same_text and (old.language_key == new.language_key or take_is_in_this_voice):
            spoken = row.spoken
        else:
            spoken = self.spoken(row.line)
        return LinePlan(row.id, spoken, role.take_key(spoken), new)

    def _speaker(self, line: Line) -> str:
        return line.speaker if line.speaker in self.roles else NARRATOR


def planner_for(
    studio: Studio, voices: Voices, lines: Iterable[Line], project_id: str = ""
) -> Planner:
    roles = {speaker: role(studio, voices, speaker) for speaker in voices}
    return Planner(roles, studio.library.dictionary.entries(project_id), lines)


def plan(studio: Studio, project_id: str, context: Context | None = None) -> Project:
    """Bring the lines up to date with the voices and the dictionary. Quick if neither changed."""
    context = context or Context()
    projects = studio.library.projects
    with projects.planning:
        project = projects.get(project_id)
        lines = (row.line for row in projects.rows(project))
        planner = planner_for(studio, project.voices, lines, project.id)
        changed = planner.plan_key != project.plan_key
        rows = projects.rows(project, unplanned=not changed)
        # Short transactions let other work use the library. The key stays empty until the last
        # one, so planning that is interrupted starts again.
        while batch := list(islice(rows, _BATCH)):
            context.check()
            plans = [planner.line_plan(row) for row in batch]
            projects.plan(project_id, "" if changed else project.plan_key, plans)
        if changed:
            projects.plan(project_id, planner.plan_key, [])
        return projects.get(project_id)


def plan_rows(studio: Studio, project: Project, rows: Iterable[Row]) -> None:
    """Plan lines that were changed in place. The caller holds `Projects.planning`."""
    projects = studio.library.projects
    lines = (row.line for row in projects.rows(project))
    planner = planner_for(studio, project.voices, lines, project.id)
    projects.plan(project.id, project.plan_key, [planner.line_plan(row) for row in rows])
