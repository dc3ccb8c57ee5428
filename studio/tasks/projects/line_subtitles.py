"""The subtitles of a project's placed lines."""

from collections.abc import Iterator, Sequence

from studio.tasks.projects.timeline import Placed
from studio.text.overrides import strip_overrides
from studio.text.transcript import Segment
from studio.text.transcript.segments import spread


def segments(placed: Sequence[Placed]) -> Iterator[Segment]:
    """One for each sentence, even if its voice changes. A voice-over's have no speakers."""
    parts: list[Segment] = []
    for one in placed:
        text, speaker = strip_overrides(one.line.written), one.line.speaker
        span = one.at(one.take.onset_s), one.at(one.take.offset_s)
        parts.append(
            Segment(f" {text}", *span, speaker=speaker if one.line.start_s is None else "")
        )
        if not one.flows:
            yield parts[0] if len(parts) == 1 else _whole(parts)
            parts = []


def _whole(parts: list[Segment]) -> Segment:
    """It has no speaker, since its speech tag says who speaks."""
    words = tuple(word for part in parts for word in spread(part.text, part.start_s, part.end_s))
    return Segment("".join(part.text for part in parts), parts[0].start_s, parts[-1].end_s, words)
