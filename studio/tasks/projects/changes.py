"""Changes to a project's text, as replacements of one passage of it.

A change can be applied to a text that has been edited elsewhere, and is refused if its own passage
has been. So a stale window's edit is merged or refused, and Undo never takes back other work.
"""

from collections.abc import Callable
from dataclasses import dataclass

from studio.library.conflicts import StaleEdit
from studio.tasks.projects.editing import edit_whole_text, whole_text
from studio.tasks.studio import Studio

_BREAK = "\n\n"
# Stands for the start and the end of the text, so that a passage can be tied to them.
_EDGE = "\0"


@dataclass(frozen=True)
class Change:
    """Whole paragraphs, with enough around them to be found only once, before and after."""

    old: str
    new: str


def change_between(before: str, after: str) -> Change | None:
    texts = _framed(before), _framed(after)
    if texts[0] == texts[1]:
        return None
    old, new = (text.split(_BREAK) for text in texts)
    n_head = _n_shared(old, new)
    n_tail = _n_shared(old[n_head:][::-1], new[n_head:][::-1])
    # A passage that is added or removed needs its neighbours to show where.
    margin = 0 if min(len(old), len(new)) > n_head + n_tail else 1
    while True:
        first, n_after = max(1, n_head - margin), max(1, n_tail - margin)
        passages = [_BREAK.join(["", *one[first : len(one) - n_after], ""]) for one in (old, new)]
        if all(map(_occurs_once, passages, texts)):
            return Change(*passages)
        margin = 2 * margin + 1


def applied(text: str, change: Change) -> str:
    if not _occurs_once(change.old, framed := _framed(text)):
        raise StaleEdit("That part of the text")
    return framed.replace(change.old, change.new).replace(_EDGE, "").strip() + "\n"


def recorded(studio: Studio, project_id: str, edit: Callable[[], object]) -> Change | None:
    """Run an edit, and return what it did to the text."""
    with studio.library.projects.editing:
        before = whole_text(studio, project_id)
        edit()
        return change_between(before, whole_text(studio, project_id))


def apply_change(studio: Studio, project_id: str, change: Change) -> None:
    with studio.library.projects.editing:
        edit_whole_text(studio, project_id, applied(whole_text(studio, project_id), change))


def _framed(text: str) -> str:
    return _BREAK.join(["", _EDGE, text.replace(_EDGE, "").strip(), _EDGE, ""])


def _n_shared(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))


def _occurs_once(passage: str, text: str) -> bool:
    return text.find(passage) == text.rfind(passage) != -1
