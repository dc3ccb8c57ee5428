"""Decoding raw audio that has no header."""

import io

import soundfile

from studio.audio.clip import Audio


def decode_raw(data: bytes, subtype: str, rate: int, channels: int = 1) -> Audio:
    """`subtype` is libsndfile's name for the encoding, such as PCM_24 or ULAW."""
    with soundfile.SoundFile(
        io.BytesIO(data), "r", rate, channels, subtype, "LITTLE", "RAW"
    ) as raw:
        return Audio(raw.read(dtype="float32", always_2d=True).mean(axis=1), rate)
