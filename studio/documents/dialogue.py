"""Split a script's prose at its quotations, and give each to a character."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from studio.documents.script import Chapter, Line, Script
from studio.errors import BadInput
from studio.text.dialogue.attribution import Speech, attribute
from studio.text.language.detect import detect
from studio.text.language.scripts import looks_english
from studio.text.lines import separator_between
from studio.text.overrides import OVERRIDE

_SAMPLE_LINES = 200
# A paragraph with more lines than this may be several that had no blank lines between them.
_MANY_LINES = 6
_CLOSES_SPEECH = re.compile(r"[.!?…—-][\"”’'»«“」]$")


def split_dialogue(script: Script, check: Callable[[], None] = lambda: None) -> Script:
    """Headings stay as they are, and so does any paragraph that already has a speaker."""
    if script.lines[0].start_s is not None:
        raise BadInput("Subtitles cannot be split at their quotations. Name each cue's speaker.")
    by_chapter = [list(paragraphs(chapter.lines)) for chapter in script.chapters]
    all_paragraphs = [lines for chapter in by_chapter for lines in chapter]
    joined = list(map(_joined, all_paragraphs))
    sample = " ".join(line.written for line in script.lines[:_SAMPLE_LINES])
    language = script.language or detect(sample) or ("en" if looks_english(sample) else "")
    starts = [at for at, lines in enumerate(all_paragraphs) if lines[0].heading]
    starts += [at + 1 for at, lines in enumerate(all_paragraphs) if lines[-1].ends == "chapter"]

    # A name that the script already has keeps its spelling.
    names = {name.casefold(): name for name in script.speakers}
    speech, genders = defaultdict(list), dict(script.genders)
    for one in attribute([text for text, _ in joined], language, set(starts), check):
        name = names.setdefault(one.speaker.name.casefold(), one.speaker.name)
        speech[one.quote.paragraph].append(replace(one, speaker=replace(one.speaker, name=name)))
        genders.setdefault(name, one.speaker.gender)

    chapters, number = [], 0
    for chapter, own in zip(script.chapters, by_chapter, strict=True):
        chapters.append(Chapter(chapter.title, split := []))
        for lines in own:
            fixed = any(line.speaker or line.heading for line in lines)
            for line, offset in zip(lines, joined[number][1], strict=True):
                split.extend([line] if fixed else _split(line, offset, speech[number]))
            number += 1
    return replace(script, chapters=chapters, genders=genders)


def paragraphs(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """Also divides one where a new speech plainly starts, as in a file with no blank lines."""
    start = 0
    for end, line in enumerate(lines, 1):
        if line.ends or end == len(lines):
            whole = lines[start:end]
            cuts = [
                at
                for at, (before, one) in enumerate(pairwise(whole), 1)
                if (_CLOSES_SPEECH.search(before.written) and one.written[0] in "\"“‘'«»„「")
                or (len(whole) > _MANY_LINES and one.written[0] in "—–―")
            ]
            yield from (list(whole[a:b]) for a, b in pairwise([0, *cuts, len(whole)]))
            start = end


def _joined(lines: list[Line]) -> tuple[str, list[int]]:
    """A paragraph's text, and where each line starts. An override is padded to its own length."""
    text, offsets = "", []
    for line in lines:
        text += separator_between(text, line.written)
        offsets.append(len(text))
        text += OVERRIDE.sub(lambda found: found["word"].ljust(len(found[0])), line.written)
    return text, offsets


def _split(line: Line, offset: int, speech: list[Speech]) -> list[Line]:
    """`offset` is the line's place in its paragraph. Bare punctuation stays with a neighbour."""
    text = line.written
    edges = {at - offset for one in speech for at in (one.quote.start, one.quote.end)}
    parts: list[Line] = []
    opening = ""
    for start, end in pairwise([0, *sorted(at for at in edges if 0 < at < len(text)), len(text)]):
        words = text[start:end]
        said = next((x for x in speech if x.quote.start <= offset + start < x.quote.end), None)
        speaker, unsure = (said.speaker.name, said.unsure) if said else ("", False)
        has_words = any(map(str.isalnum, words))
        if parts and (not has_words or parts[-1].speaker == speaker):
            parts[-1] = replace(parts[-1], written=parts[-1].written + words)
        elif has_words:
            parts.append(Line(opening + words, speaker, unsure=unsure))
            opening = ""
        else:
            opening += words
    if not parts:
        return [line]
    parts = [replace(part, written=part.written.strip()) for part in parts]
    parts[0] = replace(parts[0], lead_s=line.lead_s)
    parts[-1] = replace(parts[-1], typed_pause_s=line.typed_pause_s, ends=line.ends)
    return parts
