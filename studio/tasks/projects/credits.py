"""The opening and closing credits that audiobook shops ask for."""

from dataclasses import dataclass

from studio.audio.clip import Audio
from studio.audio.edges import fade, sound_span
from studio.context import Context
from studio.errors import TooLarge
from studio.library.projects import Project
from studio.tasks.projects.casting import NARRATOR
from studio.tasks.projects.planning import planner_for
from studio.tasks.speak.prepare import set_up
from studio.tasks.speak.verify import Verifier
from studio.tasks.studio import Studio
from studio.text.language.scripts import base_language
from studio.text.pieces import sentences

MAX_CHARS = 1000
_PAUSE_S, _EDGE_S = 0.4, 0.05
# By language: the words before the author and before the narrator, and the closing words.
_WORDS = {
    "en": ("Written by", "Narrated by", "The end"),
    "de": ("Geschrieben von", "Gelesen von", "Ende"),
    "es": ("Escrito por", "Narrado por", "Fin"),
    "fr": ("Écrit par", "Lu par", "Fin"),
    "it": ("Scritto da", "Letto da", "Fine"),
    "pt": ("Escrito por", "Narrado por", "Fim"),
}


@dataclass(frozen=True)
class Extras:
    """What the shops' ZIP holds beside the chapters.

    With `credits`, one that has no text gets the usual wording. Otherwise it is left out.
    """

    opening: str = ""
    closing: str = ""
    sample: bool = False
    credits: bool = False

    def __post_init__(self) -> None:
        if max(len(self.opening), len(self.closing)) > MAX_CHARS:
            raise TooLarge(f"Credits can have at most {MAX_CHARS:,} characters. Shorten them.")


NO_EXTRAS = Extras()


def usual_credits(project: Project, narrator: str, language: str) -> tuple[str, str]:
    """Opening and closing. In a language with no wording here, only the names are read."""
    written, narrated, end = _WORDS.get(base_language(language), ("", "", ""))
    parts = [project.title, project.author and f"{written} {project.author}"]
    parts.append(f"{narrated} {narrator}")

    def joined(parts: list[str]) -> str:
        said = (part.strip() for part in parts if part)
        return " ".join(part if part[-1] in ".!?。" else f"{part}." for part in said)

    return joined(parts), joined([*parts, end])


def read_aloud(studio: Studio, project: Project, text: str, context: Context) -> Audio:
    """A text in the narrator's voice, with the project's pronunciations."""
    lines = (row.line for row in studio.library.projects.rows(project))
    planner = planner_for(studio, project.voices, lines, project.id)
    narrator, said = planner.roles[NARRATOR], []
    verifier = Verifier(studio.models, set_up(studio, narrator.options, context), context)
    for piece in sentences(text, narrator.language):
        audio = verifier.say(spoken := planner.say(piece.written))
        if project.proof:
            audio, verdict = verifier.best(spoken, audio, piece.written)
            context.notify(*([] if verdict.passed else [verdict.notice()]))
        said += [audio, Audio.silence(piece.pause_s or _PAUSE_S, audio.rate)]
    onset_s, offset_s = sound_span(whole := Audio.join(said))
    return fade(whole.cut(max(0.0, onset_s - _EDGE_S), offset_s + _EDGE_S))
