"""Find the speakers of a dialogue from labels such as `Ada:`."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from studio.documents.structure import Block
from studio.text.dialogue.gender import is_person
from studio.text.lines import unwrap
from studio.text.pauses import is_pause

# As in "Tom (whispering): Be quiet."
STAGE_DIRECTION = r"(?: ?[(\[][^()\[\]\n\d]{1,60}[)\]])"
_TIME = r"[(\[]?\d{1,2}(?::\d\d){1,2}(?:[.,]\d{1,3})?(?: ?[AaPp][Mm])?[)\]]?"
# A bullet may come before the name, and a time before or after it.
LABEL = re.compile(
    rf"\s*(?P<bullet>(?:[-–—*•>]|\d{{1,3}}[.)]) +)?(?:{_TIME} +(?:[-–] )?)?"
    r"(?:\*\*|__)?(?P<name>[^\W\d_][\w.'’-]{0,24}(?: [\w.'’-]{1,24}){0,2})(?:\*\*|__)?"
    rf"(?: {_TIME})?"
    rf"(?P<direction>{STAGE_DIRECTION})?(?:\*\*|__)? ?(?::(?:\*\*|__)?(?:\s+|$)|：|:(?=[^\W\d_]))"
)
# As printed plays have it: "NORA. Who is there?", or the name on a line of its own.
_PLAY_LABEL = re.compile(
    r"(?P<name>(?:(?:MRS?|MS|DR|ST)\. )?[A-ZÀ-Þ][A-ZÀ-Þ'’-]+(?: [A-ZÀ-Þ][A-ZÀ-Þ'’-]+){0,2})"
    rf"(?P<direction>{STAGE_DIRECTION})?(?:\.\s+|\n|\.?\Z)"
)
_NOT_NAMES = re.compile(
    r"(?:note|warning|caution|tip|hint|example|step|chapter|part|book|act|scene|section|figure|"
    r"table|title|author|date|subject|from|to|cc|re|source|summary|ingredients|method|language|"
    r"p\.?s\.?|n\.?b\.?|update|important|https?|mailto|e-?mail|phone|time|location|price|total|"
    r"day|rule|pros|cons|first|second|third|finally|remember|problem|solution|result|input|output|"
    r"abstract|keywords|photo|credit|related|see|default|type|returns?|description|definition)"
    r"(?!\w)|(?:.* (?:said|asked|wrote)|mrs?|dr|(?-i:[IVXLC]{2,}))$",
    re.IGNORECASE,
)
_MAX_ONE_OFF_NAMES = 5
_SENTENCE_END = re.compile(r"[.!?…。！？)\]][\"'”’»*_]*$")
_BRACKETED = re.compile(r"(?<!\S)[*_]?(?:\[([^\[\]\d]{2,200})\](?!\()|\(([^()\d]{2,200})\))[*_]?")
# Round brackets that start like this hold a direction, as in "(laughs)", and not an aside.
_MANNER = re.compile(
    r"(?i)(?:(?:he|she|they|all|both|long|short) )?(?:(?:laugh|sigh|smil|grin|nod|shrug|cough|sob"
    r"|whisper|shout|chuckl|giggl|gasp|groan|paus|yawn|mutter|hesitat|clear|exit|enter|turn)"
    r"(?:e?s|e|n?ing|[bd]ing|ter)?\b|beat$|aside$|silence$|applause$|inaudible$|crosstalk$"
    r"|(?:quiet|soft|loud|angri|cold|sad|slow|dri|dry|gent|bitter|nervous|firm|sharp)ly$)"
)
_OWN_WORDS = re.compile(r"(?i)\b(?:I|me|my|we|us|our|you|your|it|that|this)\b|[?!]")


def normalise_play_labels(blocks: list[Block]) -> list[Block]:
    """Rewrite a printed play's labels as `NAME:`. Any other text is returned unchanged."""
    labels = [None if b.level or b.speaker else _PLAY_LABEL.match(b.text) for b in blocks]
    counts = Counter(one["name"] for one in labels if one and not _NOT_NAMES.match(one["name"]))
    returning = [count for count in counts.values() if count > 1]
    if len(returning) < 2 or sum(returning) < len(blocks) / 4:
        return blocks
    done, waiting, begun = [], "", False
    for label, block in zip(labels, blocks, strict=True):
        text = block.text
        # Words in capitals before a main character first speaks are the title page, not speakers.
        begun = begun or bool(label and counts[label["name"]] > max(returning) / 5)
        if label and label["name"] in counts and begun:
            waiting, text = f"{label['name']}{label['direction'] or ''}: ", text[label.end() :]
        if text or not waiting:
            done.append(block if block.level else replace(block, text=waiting + text))
            waiting = ""
    return done


def find_cast(paragraphs: list[str], known: Collection[str]) -> dict[str, str]:
    """Speakers' names, keyed by their case-folded form, if the text is a dialogue.

    A single "Idea: ..." in prose is not a speaker, and neither are the entries of a glossary.
    """
    found = [
        (name, line[label.end() :].strip(), label["bullet"])
        for paragraph in paragraphs
        for number, line in enumerate(paragraph.split("\n"))
        if (label := LABEL.match(line))
        and _could_be_name(name := label["name"], not number or bool(LABEL.match(paragraph)))
    ]
    # A list such as "- Size: small" is a dialogue only if it names people.
    listed = [name for name, _, bullet in found if bullet]
    people = any(map(is_person, listed))
    labels = [(name, words) for name, words, bullet in found if people or not bullet]
    unlabelled = sum(not LABEL.match(paragraph) for paragraph in paragraphs)
    # Many different lower-case labels are a manual's list of parameters, not speakers.
    if (
        len({name for name, _ in labels if name[0].islower()}) > _MAX_ONE_OFF_NAMES
        and len(labels) < 4 * unlabelled
    ):
        labels = [label for label in labels if not label[0][0].islower()]
    counts = Counter(name.casefold() for name, _ in labels)
    n_returning = sum(count > 1 for count in counts.values())
    said = sum(bool(re.search(r"^\W*[^\Wa-z].*[.!?…。！？]\W*$", words)) for _, words in labels)
    if n_returning > 1:
        is_dialogue = len(labels) >= unlabelled / 4
    elif len(counts) > _MAX_ONE_OFF_NAMES * (1 + n_returning):
        is_dialogue = False
    else:
        exchange = len(counts) > 1 and (n_returning or said == len(labels))
        carried = len(labels) >= max(2, unlabelled + 1)
        is_dialogue = carried or (bool(exchange) and len(labels) >= unlabelled / 2)
    cast = {name.casefold(): name for name, _ in reversed(labels)} if is_dialogue else {}
    return cast | {name.casefold(): name for name in known}


def _could_be_name(name: str, opens: bool) -> bool:
    """A lower-case word can be a name only if `opens`, since wrapping may put any word first."""
    lower = any(word[0].islower() for word in name.split())
    return not _NOT_NAMES.match(name) and (not lower or (opens and name.isalpha()))


def turns(paragraph: str, cast: dict[str, str], dropped: Counter[str]) -> Iterator[tuple[str, str]]:
    """Yield each speaker and their text. A turn ends at the next label or paragraph.

    In a paragraph of several turns, a line with no label is narration, unless it was wrapped.
    """
    lines = paragraph.split("\n")
    labels = [x if (x := LABEL.match(n)) and x["name"].casefold() in cast else None for n in lines]
    by_line, speaker = sum(map(bool, labels)) > 1, ""
    wrapped = by_line and _is_wrapped(lines, labels)
    said: list[str] = []
    for label, line in zip(labels, lines, strict=True):
        if label:
            yield from _turn(speaker, said, dropped)
            speaker, said = cast[label["name"].casefold()], []
            line = line[label.end() :]
            if label["direction"]:
                dropped["stage direction"] += 1
        elif speaker and by_line and not wrapped and ends_turn(said[-1], line):
            yield from _turn(speaker, said, dropped)
            speaker, said = "", []
        said.append(line)
    yield from _turn(speaker, said, dropped)


def ends_turn(before: str, line: str) -> bool:
    """Whether a line with no label starts afresh after a speaker's line."""
    return bool(_SENTENCE_END.search(before)) and not line[:1].islower()


def _is_wrapped(lines: list[str], labels: list[re.Match[str] | None]) -> bool:
    """Whether most of the lines without a label continue a sentence."""
    breaks = [(lines[at - 1], lines[at]) for at in range(1, len(lines)) if not labels[at]]
    inside = [pair for pair in breaks if not ends_turn(*pair) and len(unwrap(list(pair))) == 1]
    return len(inside) > max(1, len(breaks) / 2)


def _turn(speaker: str, lines: list[str], dropped: Counter[str]) -> Iterator[tuple[str, str]]:
    """The narrator reads a stage direction that is a sentence. A shorter one is left out."""
    if not speaker:
        yield speaker, "\n".join(lines)
        return
    text, said, done = " ".join(lines), "", 0
    for found in _BRACKETED.finditer(text):
        words, before = found[1] or found[2], text[: found.start()].rstrip()
        between = not before or _SENTENCE_END.search(before)
        is_sentence = between and words[0].isupper() and len(words.split()) > 2
        if found[1]:
            is_direction = not is_pause(found[0]) and bool(between or _MANNER.match(words))
        else:
            is_direction = bool(is_sentence or _MANNER.match(words)) and not _OWN_WORDS.search(
                words
            )
        if is_direction:
            said, done = said + text[done : found.start()].rstrip(), found.end()
            if is_sentence:
                yield speaker, said
                yield "", words
                said = ""
            else:
                dropped["stage direction"] += 1
    yield speaker, said + text[done:]
