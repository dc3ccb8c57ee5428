"""A script: chapters of sentences, each with its speaker."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Literal

from studio.context import Notice
from studio.documents.headings import chapter_starts
from studio.documents.speakers import find_cast, normalise_play_labels, turns
from studio.documents.structure import Block
from studio.errors import BadInput
from studio.text.dialogue.verbs import opens_with_tag
from studio.text.language.scripts import looks_english
from studio.text.normalise.markup import strip_markdown
from studio.text.pieces import PARAGRAPH_PAUSE_S, Normaliser, sentences
from studio.text.stress import strip_stress

HEADING_PAUSE_S = 0.8
CHAPTER_PAUSE_S = 1.5
# Longer sentences are split at a clause, so that each line is quick to regenerate and verify.
LONGEST_LINE = 300
# The values of `Line.heading`.
CHAPTER_TITLE, SUBHEADING = 1, 2
# The speaker of what a first-person narrator says aloud.
FIRST_PERSON = "I"
# A book's title and the like may come before the first chapter's heading, in this many lines.
MAX_OPENING_LINES = 8

_QUOTATION_MARKS = tuple("\"'“”‘’«»„‹›「」『』—–―")


@dataclass(frozen=True)
class Line:
    """One sentence, or one subtitle cue with its times. No speaker means the narrator."""

    written: str
    speaker: str = ""
    # The pauses that the author typed after the line and before it.
    typed_pause_s: float | None = None
    lead_s: float = 0.0
    start_s: float | None = None
    end_s: float | None = None
    # The largest unit of the text that ends with this line.
    ends: Literal["", "paragraph", "chapter"] = ""
    # `CHAPTER_TITLE` or `SUBHEADING` if the line is part of a heading, and otherwise 0.
    heading: int = 0
    # The speaker is a guess, which the user should check.
    unsure: bool = False

    @property
    def pause_s(self) -> float:
        """The silence after the line: the typed pause, or else the default for what it ends."""
        if self.typed_pause_s is not None:
            return self.typed_pause_s
        if self.ends == "chapter":
            return CHAPTER_PAUSE_S
        if self.ends == "paragraph":
            return HEADING_PAUSE_S if self.heading else PARAGRAPH_PAUSE_S
        return 0.0


@dataclass(frozen=True)
class Chapter:
    title: str
    lines: list[Line]


@dataclass(frozen=True)
class Script:
    title: str
    chapters: list[Chapter]
    # Messages for the user, such as what was left out of the file.
    notices: tuple[Notice, ...] = ()
    author: str = ""
    # The language code and the cover as a JPEG. Either may be empty.
    language: str = ""
    cover: bytes = b""
    # By speaker, "female" or "male" where the text shows it.
    genders: Mapping[str, str] = field(default_factory=dict)

    @property
    def lines(self) -> list[Line]:
        return [line for chapter in self.chapters for line in chapter.lines]

    @property
    def speakers(self) -> list[str]:
        return list(dict.fromkeys(line.speaker for line in self.lines if line.speaker))


def flows_into(line: Line, following: Line) -> bool:
    """Whether one sentence runs across both lines, as from a quotation to its speech tag."""
    timed = line.typed_pause_s is not None or following.lead_s or line.start_s is not None
    if timed or line.heading or following.heading or line.ends == "chapter":
        return False
    one_narrates = bool(line.speaker) != bool(following.speaker)
    ending = line.written.rstrip("".join(_QUOTATION_MARKS) + " *")[-1:]
    continues = following.written.lstrip(",—–― ")[:1].islower()
    if line.ends:
        # Prose that was rewritten as a play has a paragraph for each voice.
        return one_narrates and (continues or ending == ",")
    quoted = line.written.rstrip(",").endswith(_QUOTATION_MARKS)
    if not (one_narrates or quoted or following.written.startswith(_QUOTATION_MARKS)):
        return False
    if ending in tuple("!?…") and not following.speaker and quoted:
        return continues or opens_with_tag(following.written)
    return ending not in tuple(".!?…。！？") and (one_narrates or ending in tuple(",:"))


def split_lines(text: str, language: str, speaker: str = "") -> list[Line]:
    """Split one speaker's text into lines."""
    lines = []
    for sentence in sentences(text, language):
        pieces = [sentence]
        if len(sentence.written) > LONGEST_LINE:
            reading = language or ("en" if looks_english(sentence.written) else "")
            pieces = Normaliser(reading, LONGEST_LINE, normalise=True).pieces(sentence)
        if said := [Line(p.written, speaker, lead_s=p.lead_s) for p in pieces if p.written]:
            said[-1] = replace(said[-1], typed_pause_s=sentence.typed_pause_s)
            lines += as_paragraph(said) if sentence.ends_paragraph else said
    return lines


def as_paragraph(lines: list[Line], heading: int = 0) -> list[Line]:
    """Mark the last line as the end of a paragraph, and with `heading` all lines as one heading."""
    if heading:
        lines = [replace(line, heading=heading, ends="") for line in lines]
    return [*lines[:-1], replace(lines[-1], ends="paragraph")]


def with_chapter_ends(chapters: list[Chapter]) -> list[Chapter]:
    """Drop empty chapters, and mark the last line of each chapter that another follows."""
    marked = [Chapter(chapter.title, list(chapter.lines)) for chapter in chapters if chapter.lines]
    if not marked:
        raise BadInput("Nothing to say: the text has no words or numbers.")
    for chapter in marked[:-1]:
        chapter.lines[-1] = replace(chapter.lines[-1], ends="chapter")
    last = marked[-1].lines[-1]
    marked[-1].lines[-1] = replace(last, ends="paragraph" if last.heading else "")
    return marked


def build_chapters(
    blocks: list[Block],
    language: str,
    known: Collection[str],
    dropped: Counter[str],
    check: Callable[[], None] = lambda: None,
) -> list[Chapter]:
    """Group blocks under their headings. Any name in `known` counts as a speaker."""
    blocks = _notes_last(normalise_play_labels(blocks))
    cast = find_cast([b.text for b in blocks if not (b.level or b.speaker or b.part)], known)
    starts = chapter_starts(blocks)
    chapters = [Chapter("", [])]
    carried = ""
    for index, block in enumerate(blocks):
        check()
        if index in starts:
            chapters.append(Chapter(_as_title(block), []))
        heading = SUBHEADING if block.level else 0
        so_far = chapters[-1].lines
        opening = block.level and len(chapters) == 2 and len(so_far) <= MAX_OPENING_LINES
        untitled = not so_far or (opening and all(x.heading != CHAPTER_TITLE for x in so_far))
        if untitled and _as_title(block) == chapters[-1].title:
            heading = CHAPTER_TITLE
        whole = [(cast.setdefault(block.speaker.casefold(), block.speaker), block.text)]
        spoken = whole if block.level or block.speaker else turns(block.text, cast, dropped)
        for speaker, text in () if block.silent else spoken:
            if said := split_lines(f"{carried} {text}", language, speaker):
                if heading:
                    said = [replace(line, written=strip_stress(line.written)) for line in said]
                chapters[-1].lines.extend(as_paragraph(said, 0 if speaker else heading))
                carried = ""
            else:
                # A pause on a line of its own belongs to the next sentence.
                carried += f"\n\n{text}\n\n" if re.search(r"[\[<]", text) else ""
    chapters = with_chapter_ends(chapters)
    lines = chapters[-1].lines
    if carried and lines[-1].typed_pause_s is None:
        typed_s = split_lines(f"end {carried}", language)[0].typed_pause_s
        lines[-1] = replace(lines[-1], typed_pause_s=typed_s)
    return chapters


def _as_title(block: Block) -> str:
    return strip_stress(strip_markdown(" ".join(block.text.split())))


def _notes_last(blocks: list[Block]) -> list[Block]:
    """Move each chapter's notes to its end."""
    starts = chapter_starts(blocks)
    numbers = accumulate(index in starts for index in range(len(blocks)))
    ordered = sorted(zip(numbers, blocks, strict=True), key=lambda x: (x[0], x[1].part == "notes"))
    return [block for _, block in ordered]
