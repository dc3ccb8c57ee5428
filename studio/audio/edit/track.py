"""Reading an audio track at its own sample rate, with all its channels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal

import av
import numpy as np
import soxr

from studio.audio.clip import Samples
from studio.audio.decode import audio_track, channel_blocks, open_media, to_mono
from studio.audio.timestamps import Timeline
from studio.audio.video import picture_of
from studio.errors import BadInput

Depth = Literal["16", "24", "float"]

# The comment says so if the source is synthetic speech.
_KEPT_TAGS = ("title", "artist", "album", "comment")


@dataclass(frozen=True)
class Track:
    """One audio track of a file, which messages call `name`. `number` counts from 1."""

    path: Path
    name: str
    number: int | None
    rate: int
    layout: str
    n_channels: int
    # What a lossless copy needs in order to hold the same samples.
    depth: Depth
    # How long after the start of the file its first sample plays.
    late_s: float
    has_picture: bool
    tags: tuple[tuple[str, str], ...]

    def blocks(self) -> Iterator[Samples]:
        """The same clock as `decode_stream` has. A change of format part-way is converted."""
        with open_media(self.path, self.name) as container:
            timeline = Timeline(container, audio_track(container, self.number, self.name))
            for rate, run in groupby(channel_blocks(timeline, self.name), lambda pair: pair[1]):
                blocks = (self._with_own_channels(block) for block, _ in run)
                yield from blocks if rate == self.rate else self._resampled(blocks, rate)

    def _with_own_channels(self, block: Samples) -> Samples:
        if len(block) == self.n_channels:
            return block
        return np.tile(to_mono(block, self.rate).samples, (self.n_channels, 1))

    def _resampled(self, blocks: Iterable[Samples], rate: int) -> Iterator[Samples]:
        stream = soxr.ResampleStream(rate, self.rate, self.n_channels)
        for block in blocks:
            yield stream.resample_chunk(np.ascontiguousarray(block.T)).T
        yield stream.resample_chunk(np.zeros((0, self.n_channels), np.float32), last=True).T


def open_track(path: Path, name: str, number: int | None = None) -> Track:
    """Describe a track by its first frame, since headers can be wrong, as those of HE-AAC are."""
    with open_media(path, name) as container:
        stream = audio_track(container, number, name)
        if (first := next(iter(Timeline(container, stream)), None)) is None:
            raise BadInput(f"{name} holds no sound: it has no samples. Record or export it again.")
        gap_s, frame = first
        late_s = (frame.time or 0) - (container.start_time or 0) / av.time_base - gap_s
        depth: Depth = "16"
        if frame.format.name.startswith(("s32", "s64")):
            depth = "24"
        elif stream.codec_context.name.startswith("pcm_f"):
            depth = "float"
        count, layout = frame.layout.nb_channels, frame.layout.name
        if count <= 2 or layout.endswith("channels"):
            # FFmpeg's usual layout for that many channels.
            layout = f"{count}c"
        tags = {key.lower(): text for key, text in (stream.metadata | container.metadata).items()}
        return Track(
            path,
            name,
            number,
            frame.sample_rate,
            layout,
            count,
            depth,
            late_s if 0 < late_s < 1 else 0.0,
            picture_of(container) is not None,
            tuple((key, tags[key]) for key in _KEPT_TAGS if key in tags),
        )


class BlockReader:
    """Reads ranges of samples from a stream of blocks, always forwards."""

    def __init__(self, blocks: Iterable[Samples], n_channels: int, position: int = 0) -> None:
        """`position` is the number of the stream's first sample."""
        self._blocks, self._position = iter(blocks), position
        self._held = np.zeros((n_channels, 0), np.float32)

    def read(self, start: int, end: int | None = None) -> Iterator[Samples]:
        """The samples from `start` to `end`, or as many of them as there are."""
        while end is None or self._position < end:
            if not self._held.shape[1]:
                if (block := next(self._blocks, None)) is None:
                    return
                self._held = block
            stop = None if end is None else end - self._position
            passed, skipped = self._held[:, :stop], max(0, start - self._position)
            self._held = self._held[:, passed.shape[1] :]
            self._position += passed.shape[1]
            if skipped < passed.shape[1]:
                yield passed[:, skipped:]

    def take(self, start: int, end: int) -> Samples:
        """The same as one block, which is short if the stream ends."""
        return np.concatenate([self._held[:, :0], *self.read(start, end)], axis=1)
