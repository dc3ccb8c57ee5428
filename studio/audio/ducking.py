"""Mixing a voice over a video's original audio, which is ducked while the voice speaks."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

import av
import numpy as np
from av.container import InputContainer

from studio.audio.clip import Audio, Samples
from studio.audio.timestamps import Timeline
from studio.audio.window import Span

RATE = 48000
DUCKED_DB = -18.0

# The original fades down before a line starts, and stays down through shorter gaps.
_FADE_S, _BRIDGED_S = 0.2, 0.7


def stereo(container: InputContainer, stream: av.AudioStream) -> Iterator[Samples]:
    """A track as [2, samples] at `RATE`, from the start of the file."""
    resampler, kind = None, None
    for gap_s, frame in Timeline(container, stream):
        if kind is None and frame.time is not None:
            # `Timeline` ignores a start offset this small, but it would spoil lip sync.
            late_s = frame.time - max(0, container.start_time or 0) / av.time_base
            gap_s = gap_s or (late_s if 0 < late_s < 1 else 0.0)
        if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)) or gap_s:
            yield from _resampled(resampler, None)
            # Mono is duplicated later, since FFmpeg's upmix would lower it by 3 dB.
            layout = "mono" if frame.layout.nb_channels == 1 else "stereo"
            resampler = av.AudioResampler("fltp", layout, RATE, frame_size=RATE)
        for left in range(round(gap_s * RATE), 0, -RATE):
            yield np.zeros((2, min(left, RATE)), np.float32)
        frame.pts = None
        yield from _resampled(resampler, frame)
    yield from _resampled(resampler, None)


def _resampled(resampler: av.AudioResampler | None, frame: av.AudioFrame | None) -> list[Samples]:
    """The whole seconds that this frame completes. With no frame, all that is left."""
    parts = resampler.resample(frame) if resampler else []
    return [np.broadcast_to(np.nan_to_num(one.to_ndarray()), (2, one.samples)) for one in parts]


def mixed(
    voice: Iterable[Audio], original: Iterable[Samples], spans: Iterable[Span], keep: bool
) -> Iterator[Samples]:
    """The mix in one-second blocks, until both end. Without `keep`, the original is muted."""
    times_s, gains = _envelope(spans)
    within_s = np.arange(RATE) / RATE
    both = _seconds(np.tile(chunk.samples, (2, 1)) for chunk in voice), _seconds(original)
    for second, (said, under) in enumerate(zip_longest(*both, fillvalue=np.zeros((2, 0)))):
        block = np.zeros((2, max(said.shape[1], under.shape[1])), np.float32)
        if keep:
            gain = np.interp(second + within_s[: under.shape[1]], times_s, gains)
            block[:, : under.shape[1]] = under * gain.astype(np.float32)
        block[:, : said.shape[1]] += said
        yield block.clip(-1, 1)


def _envelope(spans: Iterable[Span]) -> tuple[Samples, Samples]:
    merged: list[list[float]] = []
    for start_s, end_s in sorted(spans):
        if merged and start_s - merged[-1][1] < _BRIDGED_S:
            merged[-1][1] = max(merged[-1][1], end_s)
        else:
            merged.append([start_s, end_s])
    times_s = np.repeat(merged, 2, axis=1) + np.array([-_FADE_S, 0, 0, _FADE_S])
    low = 10 ** (DUCKED_DB / 20)
    return times_s.ravel(), np.tile([1, low, low, 1], len(merged))


def _seconds(parts: Iterable[Samples]) -> Iterator[Samples]:
    held, n_held = [], 0
    for part in parts:
        held.append(part)
        if (n_held := n_held + part.shape[1]) >= RATE:
            *whole, rest = np.split(np.hstack(held), range(RATE, n_held + 1, RATE), axis=1)
            yield from whole
            held, n_held = [rest], rest.shape[1]
    if n_held:
        yield np.hstack(held)
