"""The SDK's functions for reading, writing and encoding audio."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.audio.encode import check_encoding, encode_stream, format_of, write_audio
from studio.errors import BadInput
from studio.sdk.base import AnyPath


def load(path: AnyPath) -> Audio:
    """Read a whole audio or video file."""
    return decode(Path(path))


def save(
    audio: Audio, path: AnyPath, *, format: str | None = None, rate: int | None = None
) -> None:
    """Write speech, tagged as synthetic. The default format is the one that the extension gives."""
    check_encoding(kind := format_of(Path(path), format), rate, None)
    write_audio(Path(path), [audio], kind, rate or audio.rate)


def encode(chunks: Iterable[Audio], format: str, rate: int = 24000) -> Iterator[bytes]:
    """Encode speech as it comes. `mulaw` and `alaw` are always at 8 kHz."""
    if (kind := format_of(Path("stream"), format)) == "m4b":
        raise BadInput("M4B cannot be streamed. Use aac, or save a file.")
    return encode_stream(chunks, kind, rate)
