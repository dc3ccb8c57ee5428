"""Read the server-sent events in which OpenAI-compatible servers stream their answers."""

from collections.abc import Iterable, Iterator


def event_data(blocks: Iterable[bytes]) -> Iterator[str]:
    """The value of each complete `data:` line. Some servers omit the blank line between events."""
    unfinished = b""
    for block in blocks:
        # Split as bytes, since a block may end inside a character.
        *lines, unfinished = (unfinished + block).replace(b"\r", b"\n").split(b"\n")
        for line in lines:
            field, _, value = line.decode(errors="replace").partition(":")
            if field == "data" and (data := value.strip()):
                yield data
