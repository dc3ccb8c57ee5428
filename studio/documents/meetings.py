"""Read a meeting's transcript as a dialogue, without the time that heads each turn."""

import re
from collections import Counter
from dataclasses import replace

from studio.documents.cues import BRACKETED_SPEAKER, TIMING
from studio.documents.structure import Block, Document

_TIME = r"(?P<time>(?:\d\d?:)?\d\d?:\d\d)"
_NAME = r"(?P<name>[^\W\d_](?:[^\n:!?\[\]]{0,58}[^\s:!?\[\]])?)"
# How a turn starts in Teams and Otter, in Zoom, and in the studio's own DOCX.
_HEADS = (
    re.compile(rf"{_NAME} +{_TIME}$"),
    re.compile(rf"\[{_NAME}\] {_TIME}$"),
    re.compile(rf"\[{_TIME}\] (?:{_NAME}: )?"),
)
_EVENT = re.compile(r".{0,80} (?:started|stopped) transcription")
_MAX_NAME_CHARS = 60


def mark_turns(document: Document) -> None:
    """Give each turn its speaker and drop its time. Any other document is left as it is."""
    lines = [line for block in document.blocks if not block.part for line in block.text.split("\n")]
    timed = [line for line in lines if ":" in line]
    if sum(bool(TIMING.match(line)) for line in timed) > max(1, len(lines) / 10):
        return _read_turns(document, TIMING, _names_after_timings(lines))
    # Markdown defines a link in the same way.
    labelled = [one for line in timed if (one := BRACKETED_SPEAKER.match(line))]
    if sum("/" not in one.string for one in labelled) > max(1, len(lines) / 4):
        return _read_turns(document, BRACKETED_SPEAKER, set())
    for head in _HEADS:
        found = [match for line in timed if (match := head.match(line))]
        times = [_seconds(one["time"]) for one in found]
        # A recording starts at about zero, unlike an agenda or a list of verses.
        is_recording = head is not _HEADS[0] or (
            bool(times) and (times[0] < 60 or any(map(_EVENT.fullmatch, lines)))
        )
        has_words = len(lines) >= 2 * len(found) or head is _HEADS[2]
        if len(times) > 1 and times == sorted(times) and is_recording and has_words:
            return _read_turns(document, head, set())


def _seconds(time: str) -> int:
    return sum(int(part) * 60**n for n, part in enumerate(reversed(time.split(":"))))


def _names_after_timings(lines: list[str]) -> set[str]:
    """Older Teams files have a timing line, the speaker's name, and then the words."""
    following = [
        (lines[at + 1], lines[at + 2]) for at, line in enumerate(lines[:-2]) if TIMING.match(line)
    ]
    names = Counter(
        name
        for name, words in following
        if len(name) < _MAX_NAME_CHARS and name[-1:] not in ".!?," and not TIMING.match(words)
    )
    returning = names.total() > len(names) or all(map(str.istitle, names))
    return set(names) if returning and names.total() > 0.8 * len(following) else set()


def _read_turns(document: Document, head: re.Pattern[str], names: set[str]) -> None:
    blocks: list[Block] = []
    speaker, begun = "", False
    for block in document.blocks:
        if block.part or (block.level and not head.match(block.text)):
            blocks.append(block)
            continue
        for line in block.text.split("\n"):
            if found := head.match(line):
                if head is TIMING and blocks and blocks[-1].text.isdigit():
                    del blocks[-1]
                speaker, line, begun = (
                    found.groupdict().get("name") or "",
                    line[found.end() :],
                    False,
                )
                if head is not BRACKETED_SPEAKER:
                    document.dropped["timestamp"] += 1
            elif line in names and not speaker:
                speaker, line = line, ""
            elif _EVENT.fullmatch(line):
                document.dropped["transcription notice"] += 1
                continue
            if line and begun:
                blocks[-1] = replace(blocks[-1], text=f"{blocks[-1].text}\n{line}")
            elif line:
                blocks.append(replace(block, text=line, level=0, speaker=speaker or block.speaker))
                begun = True
        begun = False
    document.blocks = blocks
