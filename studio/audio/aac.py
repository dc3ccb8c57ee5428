"""Encoding AAC on several cores, in segments that join without a gap."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from typing import Any

import av
import numpy as np

from studio.audio.clip import Samples
from studio.switches import is_off

FRAME = 1024
SEGMENT = 512 * FRAME
# Each encoder also gets the frames around its segment, whose packets are discarded. It then
# chooses the same window shapes at a join as its neighbour, and its rate control has settled.
_BEFORE, _AFTER = 8 * FRAME, 3 * FRAME
_MAX_THREADS = 8
# PyAV's filter graph is a reference cycle, which holds as much memory as its input frame until
# the garbage collector runs. So a segment is encoded in pieces.
_PIECE = 8 * FRAME
# On speech, FFmpeg's fast coder adds about as little noise as its default, provided that noise
# substitution and intensity stereo are off.
_OPTIONS = {"aac_coder": "fast", "aac_pns": "0", "aac_is": "0"}
# With equal channels the side channel is empty, and rate control encodes each frame several times
# in trying to fill it. This fixed quality gives the mid channel the whole bit rate in one pass.
_EQUAL_CHANNELS = {"flags": "+qscale", "global_quality": "260"}

_Packets = list["av.Packet[Any]"]


def is_plain() -> bool:
    """Whether the user has asked for one encoder with FFmpeg's default options."""
    return is_off("FAST_AAC")


def options() -> dict[str, str]:
    return {} if is_plain() else dict(_OPTIONS)


def packets(blocks: Iterable[Samples], stream: av.AudioStream) -> Iterator["av.Packet[Any]"]:
    """Encode blocks of shape [channels, samples] as `stream` would, for its container to mux."""
    codec, n_threads = stream.codec_context, min(os.cpu_count() or 1, _MAX_THREADS)
    settings = codec.sample_rate, codec.bit_rate or 0
    waiting: deque[Future[_Packets]] = deque()

    def finished(n_left: int) -> Iterator["av.Packet[Any]"]:
        while len(waiting) > n_left:
            for packet in waiting.popleft().result():
                packet.stream = stream
                yield packet

    pool = ThreadPoolExecutor(n_threads, "aac")
    try:
        for segment in _segments(blocks):
            waiting.append(pool.submit(_encode_segment, *segment, *settings))
            yield from finished(n_threads)
        yield from finished(0)
    finally:
        pool.shutdown(cancel_futures=True)


def _segments(blocks: Iterable[Samples]) -> Iterator[tuple[Samples, int, bool]]:
    """Each segment with the frames around it, its position, and whether it is the last."""
    held: list[Samples] = []
    start = end = 0
    for block in blocks:
        held.append(block)
        end += block.shape[1]
        while end >= start + SEGMENT + _AFTER:
            samples, own_end = _joined(held), min(start, _BEFORE) + SEGMENT
            yield samples[:, : own_end + _AFTER], start, False
            held, start = [samples[:, own_end - _BEFORE :]], start + SEGMENT
    if end:
        yield _joined(held), start, True


def _joined(blocks: list[Samples]) -> Samples:
    return blocks[0] if len(blocks) == 1 else np.hstack(blocks)


def _encode_segment(samples: Samples, start: int, last: bool, rate: int, bit_rate: int) -> _Packets:
    layout = "mono" if len(samples) == 1 else "stereo"
    equal = len(samples) == 2 and np.array_equal(samples[0], samples[1])
    codec: Any = av.CodecContext.create("aac", "w")
    codec.options = _OPTIONS | (_EQUAL_CHANNELS if equal else {})
    codec.sample_rate, codec.bit_rate, codec.time_base = rate, bit_rate, Fraction(1, rate)
    codec.format, codec.layout = "fltp", layout
    encoded: list[Any] = []
    for at in range(0, samples.shape[1], _PIECE):
        piece = np.ascontiguousarray(samples[:, at : at + _PIECE], np.float32)
        frame = av.AudioFrame.from_ndarray(piece, "fltp", layout)
        frame.sample_rate, frame.time_base = rate, codec.time_base
        frame.pts = max(0, start - _BEFORE) + at
        encoded += codec.encode(frame)
    # The first packet of all primes the decoder, and has a negative time.
    return [
        packet
        for packet in (*encoded, *codec.encode(None))
        if (not start or packet.pts >= start) and (last or packet.pts < start + SEGMENT)
    ]
