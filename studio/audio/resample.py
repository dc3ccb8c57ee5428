"""Changing the sample rate, of a whole clip or of a stream."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from studio.audio.clip import Audio


def resample(audio: Audio, rate: int) -> Audio:
    if audio.rate == rate:
        return audio
    return Audio(soxr.resample(audio.samples, audio.rate, rate), rate)


class Resampler:
    """Resamples a stream without seams. It holds a few samples back until `flush`."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self._source_rate = rate
        self._stream: soxr.ResampleStream | None = None

    def push(self, audio: Audio) -> Audio:
        if audio.rate != self._source_rate:
            tail = self.flush()
            self._source_rate = audio.rate
            return Audio.join([tail, self.push(audio)])
        if audio.rate == self.rate:
            return audio
        if self._stream is None:
            self._stream = soxr.ResampleStream(audio.rate, self.rate, 1, dtype="float32")
        return Audio(self._stream.resample_chunk(audio.samples), self.rate)

    def flush(self) -> Audio:
        stream, self._stream = self._stream, None
        nothing = np.zeros(0, np.float32)
        return Audio(stream.resample_chunk(nothing, last=True) if stream else nothing, self.rate)


def resample_stream(chunks: Iterable[Audio], rate: int) -> Iterator[Audio]:
    resampler = Resampler(rate)
    for chunk in chunks:
        if len((ready := resampler.push(chunk)).samples):
            yield ready
    if len((tail := resampler.flush()).samples):
        yield tail
