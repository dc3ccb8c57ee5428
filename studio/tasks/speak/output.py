"""Writing speech to a destination that cannot seek, such as a pipe."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from studio.audio.clip import Audio
from studio.audio.encode import FORMATS, encode_stream, write_audio
from studio.library.scratch import Scratch

_BLOCK_BYTES = 2**18


def states_length(format: str) -> bool:
    """Whether the header gives the length, so that a proper file can only be sent whole."""
    return FORMATS[format].container in ("wav", "flac", "ipod")


def encoded(scratch: Scratch, chunks: Iterable[Audio], format: str, rate: int) -> Iterator[bytes]:
    """A file's bytes: as the audio comes if the format allows that, and otherwise at its end."""
    if not states_length(format):
        yield from encode_stream(chunks, format, rate)
        return
    with scratch.file() as path:
        write_audio(path, chunks, format, rate)
        yield from blocks_of(path)


def blocks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _BLOCK_BYTES), b"")
