"""Meeting notes and answers, whose every item cites a line, and their Markdown form."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from studio.text.transcript.subtitles import clock

Kind = Literal["summary", "decision", "action", "answer"]
HEADINGS: dict[Kind, str] = {
    "summary": "Summary",
    "decision": "Decisions",
    "action": "Action items",
}
NO_ANSWER = "No answer was found in the transcript."
STALE = "The transcript has changed since this was written."

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_MARKUP = re.compile(r"[\\`*_\[\]<>|~#$]|&(?=#?\w+;)|^[-+]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )")


class SourceLine(NamedTuple):
    """A line of a transcript. One from a plain document has no time."""

    start_s: float | None
    speaker: str
    text: str


@dataclass(frozen=True)
class NoteItem:
    """`text` is the model's. `quote` is the whole of the lines or sentences that it cited.

    `line` counts from 1, and it, `start_s` and `speaker` are those of the quote's first line.
    """

    kind: Kind
    text: str
    quote: str
    line: int
    start_s: float | None
    speaker: str
    # For an action item, where the transcript says: who will do it, and by when.
    owner: str = ""
    due: str = ""


@dataclass(frozen=True)
class MeetingNotes:
    """A transcript's notes or, if `question` is set, the answer to that."""

    title: str
    question: str
    model: str
    items: tuple[NoteItem, ...]
    # How many of the model's items the transcript did not support.
    dropped: int = 0
    # The first and last line of each part for which the model's answer was unusable or cut short.
    gaps: tuple[tuple[int, int], ...] = ()
    stale: bool = False

    @property
    def caveats(self) -> list[str]:
        found = [STALE] if self.stale else []
        if self.dropped:
            what = "1 item was" if self.dropped == 1 else f"{self.dropped} items were"
            found.append(f"{what} left out for lack of a supporting line.")
        if self.gaps:
            lines = ", ".join(f"{first} to {last}" for first, last in self.gaps)
            found.append(f"The model gave no complete answer for lines {lines}.")
        return found

    def markdown(self, heading: bool = True) -> str:
        blocks = [f"# {_escaped(self.title)}"] if heading else []
        if self.question:
            blocks += [f"## {_escaped(self.question)}", self._list("answer") or NO_ANSWER]
        else:
            for kind, name in HEADINGS.items():
                blocks += [f"## {name}", self._list(kind) or "None found."]
        credit = " ".join([f"Written by {_escaped(self.model)}.", *self.caveats])
        return "\n\n".join([*blocks, f"*{credit}*"]) + "\n"

    def _list(self, kind: Kind) -> str:
        return "\n".join(_entry(item) for item in self.items if item.kind == kind)


def one_line(text: str) -> str:
    """Without line breaks, or control characters that a terminal would act on."""
    return " ".join(_CONTROL.sub(" ", text).split())


def short_clock(seconds: float) -> str:
    """`3:07`, or `1:03:07`."""
    return re.sub(r"^(?:00:)?0?", "", clock(round(seconds))[:-4])


def _entry(item: NoteItem) -> str:
    box = "[ ] " if item.kind == "action" else ""
    owner = f"**{_escaped(item.owner)}:** " if item.owner else ""
    due = f" ({_escaped(item.due)})" if item.due else ""
    place = f"Line {item.line}" if item.start_s is None else short_clock(item.start_s)
    source = ", ".join(filter(None, [place, _escaped(item.speaker)]))
    return f"- {box}{owner}{_escaped(item.text)}{due}\n  > {source}: {_escaped(item.quote)}"


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: f"\\{found[0]}", one_line(text))
