"""Working out what each line's voice will say, and so which takes still serve."""

from collections.abc import Iterable
from itertools import islice

from studio.documents.script import Line
from studio.library.projects import Project, Row, Voices
from studio.tasks.projects.casting import NARRATOR, Role, digest, role
from studio.tasks.studio import Studio
from studio.text.compare.alignment import units
from studio.text.language.detect import detect
from studio.text.language.scripts import looks_english
from studio.text.pieces import Normaliser, Piece
from studio.text.pronounce.dictionary import respeller

_SAMPLE_LINES = 200
_BATCH = 500
# Marks a project whose every line was read by the present rules. Raise it when they change.
_RULES = "2"


class Planner:
    """`lines` are the script's, from its start. They tell its language if the voices do not."""

    def __init__(self, studio: Studio, voices: Voices, lines: Iterable[Line]) -> None:
        self.roles = {speaker: role(studio, voices, speaker) for speaker in voices}
        sample = " ".join(line.written for line in islice(lines, _SAMPLE_LINES))
        guess = "en" if looks_english(sample) else ""
        entries = studio.library.dictionary.entries()
        rules = {
            speaker: (one.language or guess, one.max_chars, one.options.normalise is not False)
            for speaker, one in self.roles.items()
        }
        # What is detected stays out of the digests, so that a better detector undoes no takes.
        readers = {
            rule: Normaliser(rule[0] or detect(sample), *rule[1:], entries)
            for rule in set(rules.values())
        }
        self._readers = {speaker: readers[rule] for speaker, rule in rules.items()}
        self._languages = {speaker: rule[0] for speaker, rule in rules.items()}
        self._respell = respeller(entries)
        self.basis = digest(entries, rules, {name: one.sound for name, one in self.roles.items()})
        # The part of it that decides the words, which most changes of voice leave as it is.
        others = {name: rule for name, rule in rules.items() if rule != rules[NARRATOR]}
        self.wording = digest(entries, rules[NARRATOR], others)

    def role(self, line: Line) -> Role:
        return self.roles.get(line.speaker) or self.roles[NARRATOR]

    def spoken(self, line: Line) -> str:
        """The words, on more lines than one if they are past the model's limit."""
        reader = self._readers.get(line.speaker) or self._readers[NARRATOR]
        return "\n".join(piece.spoken for piece in reader.pieces(Piece(line.written, "")))

    def still_serves(self, row: Row, spoken: str) -> bool:
        """Whether a take made under earlier rules differs from `spoken` by those rules alone."""
        role, written = self.role(row.line), row.line.written
        if not row.take or row.recipe != role.recipe(row.spoken) or role.options.normalise is False:
            return False
        # English that is all as written may have been made with spelling out switched off.
        language = self._languages.get(row.line.speaker, self._languages[NARRATOR])
        if self._respell(written) != written or (row.spoken == written and language == "en"):
            return False
        # A word that is lost or foreign shows an entry that has since been removed.
        given, old, new = ({u.key for u in units(text)} for text in (written, row.spoken, spoken))
        return given & new <= old <= given | new


def plan(studio: Studio, project_id: str) -> Project:
    """Bring the lines up to date with the voices and the dictionary. Quick if none changed."""
    projects = studio.library.projects
    with projects.planning:
        project = projects.get(project_id)
        planner = Planner(studio, project.voices, (row.line for row in projects.rows(project)))
        basis, wording, rules = [*project.basis.split(), "", "", ""][:3]
        earlier = bool(basis) and rules != _RULES
        changed, worded = planner.basis != basis, planner.wording == wording
        rows = projects.rows(project, unplanned=not changed)
        # In short transactions, so that the rest of the studio is not kept from the library.
        while batch := list(islice(rows, _BATCH)):
            said = [(row, (worded and row.spoken) or planner.spoken(row.line)) for row in batch]
            if earlier and changed:
                said = [(r, r.spoken if planner.still_serves(r, new) else new) for r, new in said]
            plans = [(row.id, text, planner.role(row.line).recipe(text)) for row, text in said]
            projects.plan(project_id, "" if changed else project.basis, plans)
        if changed:
            projects.plan(
                project_id, f"{planner.basis} {planner.wording} {_RULES * (not earlier)}", []
            )
        return projects.get(project_id)
