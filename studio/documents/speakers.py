"""Find the speakers of a dialogue from labels such as `Ada:`."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from studio.documents.structure import Block

# As in "Tom (whispering): Be quiet."
STAGE_DIRECTION = r"(?: ?[(\[][^()\[\]\n\d]{1,60}[)\]])"
LABEL = re.compile(
    r"\s*(?:\*\*|__)?(?P<name>[^\W\d_][\w.'’-]{0,24}(?: [\w.'’-]{1,24}){0,2})(?:\*\*|__)?"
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
    labels = [
        (name, line[label.end() :].strip())
        for paragraph in paragraphs
        for number, line in enumerate(paragraph.split("\n"))
        if (label := LABEL.match(line))
        and _could_be_name(name := label["name"], not number or bool(LABEL.match(paragraph)))
    ]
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
    """Yield each speaker and their text. A turn ends at the next label or paragraph."""
    speaker = ""
    said: list[str] = []
    for line in paragraph.split("\n"):
        if (label := LABEL.match(line)) and label["name"].casefold() in cast:
            yield speaker, (" " if speaker else "\n").join(said)
            speaker, said = cast[label["name"].casefold()], []
            line = line[label.end() :]
            if label["direction"]:
                dropped["stage direction"] += 1
        said.append(line)
    yield speaker, (" " if speaker else "\n").join(said)
