"""Encoding edited sound with all its channels, in the formats of `audio.encode`."""

import queue
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import OutputContainer

from studio.audio import encode
from studio.audio.clip import Samples
from studio.audio.edit.track import Depth, Track
from studio.files import atomic_write

_WAV_CODECS: dict[Depth, str] = {"16": "pcm_s16le", "24": "pcm_s24le", "float": "pcm_f32le"}
# For each channel. A recording may hold music and a room, so it needs more than synthetic speech.
_BIT_RATES = {"libmp3lame": 96_000, "aac": 80_000, "libopus": 48_000}
_FLAC_CHANNELS = 8
_BLOCKS_AHEAD = 4

Packets = Iterator["av.Packet[Any]"]


def n_channels_in(format: str, track: Track) -> int:
    """A format that cannot hold all the channels gets a downmix."""
    if format == "wav" or (format == "flac" and track.n_channels <= _FLAC_CHANNELS):
        return track.n_channels
    # Raw PCM has no header that could give a count, and G.711 is for telephones.
    is_mono = format in encode.FORMATS and encode.FORMATS[format].codec.startswith("pcm_")
    return 1 if is_mono else min(2, track.n_channels)


def write_sound(
    path: Path,
    blocks: Iterable[Samples],
    track: Track,
    format: str,
    rate: int | None = None,
    kbps: int | None = None,
) -> None:
    """Write a whole file, or nothing. WAV and FLAC keep the track's bit depth."""
    kind = encode.FORMATS[format]
    depth = track.depth if format in ("wav", "flac") else "16"
    depth = "24" if (format, depth) == ("flac", "float") else depth
    rate = rate or encode.nearest_rate(kind, encode.rate_for(format, kbps, track.rate))
    codec = _WAV_CODECS[depth] if format == "wav" else kind.codec
    n_channels, options = n_channels_in(format, track), encode.FILE_OPTIONS.get(format)
    with (
        atomic_write(path) as temporary,
        av.open(f"file:{temporary}", "w", kind.container, options=options) as container,
    ):
        container.metadata.update(track.tags)
        if kind.bit_rate:
            packets = lossy_packets(container, codec, blocks, track, rate, kbps)
        else:
            layout = track.layout if n_channels == track.n_channels else f"{n_channels}c"
            stream = encode.add_sound(container, codec, rate, layout, 0)
            if (codec, depth) == ("flac", "24"):
                stream.codec_context.format = "s32"
            packets = _lossless_packets(stream, _converted(blocks, track, n_channels, rate), depth)
        for packet in packets:
            container.mux_one(packet)


def lossy_packets(
    container: OutputContainer,
    codec: str,
    blocks: Iterable[Samples],
    track: Track,
    rate: int,
    kbps: int | None = None,
) -> Packets:
    """Adds a mono or stereo stream at once, and yields its packets lazily."""
    n_channels = min(2, track.n_channels)
    bit_rate = 1000 * kbps if kbps else _BIT_RATES[codec] * n_channels
    stream = encode.add_sound(container, codec, rate, f"{n_channels}c", bit_rate)
    converted = _converted(blocks, track, n_channels, rate)
    return encode.file_packets((np.ascontiguousarray(b.clip(-1, 1)) for b in converted), stream)


def _converted(
    blocks: Iterable[Samples], track: Track, n_channels: int, rate: int
) -> Iterator[Samples]:
    blocks = (block for block in blocks if block.shape[1])
    if (n_channels, rate) == (track.n_channels, track.rate):
        yield from blocks
        return
    layout = track.layout if n_channels == track.n_channels else f"{n_channels}c"
    resampler = av.AudioResampler("flt", layout, rate)
    # FFmpeg adds two channels at -3 dB each, which would clip sound that they share.
    gain = np.float32(0.5**0.5 if n_channels < track.n_channels else 1)
    frames = (_frame(block * gain, track.layout, track.rate, "float") for block in blocks)
    for frame in chain(frames, [None]):
        for part in resampler.resample(frame):
            yield np.asarray(part.to_ndarray(), np.float32).reshape(-1, n_channels).T


def _lossless_packets(stream: av.AudioStream, blocks: Iterable[Samples], depth: Depth) -> Packets:
    position, rate = 0, stream.codec_context.sample_rate
    for block in blocks:
        frame = _frame(block, stream.codec_context.layout.name, rate, depth)
        frame.pts, position = position, position + frame.samples
        yield from stream.encode(frame)
    yield from stream.encode(None)


def _frame(block: Samples, layout: str, rate: int, depth: Depth) -> av.AudioFrame:
    """The exact inverse of decoding, so that unchanged samples stay the same."""
    packed = np.stack(list(block), axis=1).reshape(1, -1)
    if depth == "float":
        frame = av.AudioFrame.from_ndarray(packed, "flt", layout)
    else:
        half = 2 ** (int(depth) - 1)
        whole = np.rint(packed * half).clip(-half, half - 1)
        if depth == "16":
            frame = av.AudioFrame.from_ndarray(whole.astype(np.int16), "s16", layout)
        else:
            frame = av.AudioFrame.from_ndarray(whole.astype(np.int32) << 8, "s32", layout)
    frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
    return frame


@contextmanager
def made_ahead(blocks: Generator[Samples]) -> Iterator[Iterator[Samples]]:
    """Make the blocks in a thread, so that a second core can encode them meanwhile."""
    ready: queue.Queue[Samples | Exception | None] = queue.Queue(_BLOCKS_AHEAD)
    stop = threading.Event()

    def make() -> None:
        try:
            for block in blocks:
                ready.put(block)
                if stop.is_set():
                    return
            ready.put(None)
        except Exception as error:
            ready.put(error)
        finally:
            blocks.close()

    def take() -> Iterator[Samples]:
        while (item := ready.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item

    thread = threading.Thread(target=make, daemon=True)
    thread.start()
    try:
        yield take()
    finally:
        stop.set()
        # This makes room for whatever the thread still has to put.
        while not ready.empty():
            ready.get()
        thread.join()
