"""Encode and incrementally decode the 16-bit WAV that is exchanged with servers."""

import base64
import io
import struct
import wave
from collections.abc import Iterable, Iterator

import numpy as np

from studio.audio.clip import Audio


def to_wav(audio: Audio) -> bytes:
    with io.BytesIO() as buffer:
        with wave.open(buffer, "wb") as file:
            file.setparams((1, 2, audio.rate, 0, "NONE", ""))
            file.writeframes(audio.to_pcm16())
        return buffer.getvalue()


def data_url(data: bytes, mime: str) -> str:
    return f"data:{mime};base64,{base64.b64encode(data).decode()}"


def from_wav(blocks: Iterable[bytes]) -> Iterator[Audio]:
    """Blocks may end anywhere, and a streamed header states no length."""
    rest, header = b"", None
    for block in blocks:
        rest += block
        if header is None:
            if (header := _header(rest)) is None:
                continue
            rest = rest[header[0] :]
        _, channels, rate = header
        if whole := len(rest) - len(rest) % (2 * channels):
            samples = Audio.from_pcm16(rest[:whole], rate).samples.reshape(-1, channels)
            rest = rest[whole:]
            yield Audio(samples.mean(axis=1, dtype=np.float32), rate)


def _header(data: bytes) -> tuple[int, int, int] | None:
    """Where the samples start, the channels and the rate; None until the header is whole."""
    if len(data) >= 12 and (data[:4], data[8:12]) != (b"RIFF", b"WAVE"):
        raise ValueError("not a WAV file")
    at, form = 12, (0, 0, 0, 0)
    while at + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, at)
        at += 8
        if name == b"data":
            _, channels, rate, bits = form
            if bits != 16 or not channels or not rate:
                raise ValueError("not 16-bit audio")
            return at, channels, rate
        if name == b"fmt " and at + 16 <= len(data):
            form = struct.unpack_from("<HHI6xH", data, at)
        at += size + size % 2
    return None
