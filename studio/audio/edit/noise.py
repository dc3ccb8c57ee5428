"""Reducing steady noise with FFmpeg's `afftdn`, given the spectrum of the recording's pauses."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

import av
import numpy as np
from av.filter import Graph
from numpy.typing import NDArray

from studio.audio.clip import Samples

# The centres of the filter's bands.
_BANDS_HZ = (80, 125, 195, 290, 440, 660, 1000, 1500, 2250, 3350, 5000, 7500, 11200, 16000, 24000)
_FRAME_S = 0.032
# Frames are counted in bins of 1 dB from this level up. Anything lower is digital silence.
_LOWEST_DB, _N_BINS = -100, 120
# The quietest frames hold the noise, and the loudest the speech.
_NOISE_SHARE, _SPEECH_SHARE = 0.1, 0.5
# A channel whose noise is this far under its speech is left untouched.
_CLEAN_DB = 45.0

_MOST_REDUCTION_DB, _OVERESTIMATE_DB = 22, 2.0
_SMOOTHING = "adaptivity=0.85:gain_smooth=4"
# The filter accepts a limited range of floors, so the sound is scaled to have this one.
_FLOOR_DB = -50.0
# It accepts this much difference between a band and the floor.
_BAND_RANGE_DB = 24.0
# Its hop is this fraction of a second, and it delays the sound by two hops.
_HOPS_PER_S = 80


@dataclass(frozen=True)
class Noise:
    """The noise of one channel."""

    # For each band, the level in dBFS of white noise with the same power density.
    bands_db: tuple[float, ...]
    under_speech_db: float

    @property
    def audible(self) -> bool:
        return self.under_speech_db < _CLEAN_DB


class NoiseMeter:
    """Measures one channel. It keeps the summed spectrum of the frames at each level."""

    def __init__(self, rate: int) -> None:
        self._window = np.hanning(2 ** round(np.log2(_FRAME_S * rate))).astype(np.float32)
        hertz = np.fft.rfftfreq(len(self._window), 1 / rate)
        centres = np.minimum(_BANDS_HZ, 0.45 * rate)[:, None]
        members = np.abs(hertz - centres) <= np.maximum(0.2 * centres, hertz[1])
        weights = members / members.sum(axis=1, keepdims=True) / np.square(self._window).sum()
        self._weights = weights.T.astype(np.float32)
        self._counts, self._sums = np.zeros(_N_BINS), np.zeros((_N_BINS, len(_BANDS_HZ)))
        # Levels leave out rumble, which would hide the difference between speech and pauses.
        self._widths = np.where(centres[:, 0] > 100, np.diff(centres[:, 0], prepend=0), 0) / rate

    def push(self, samples: Samples) -> None:
        size = len(self._window)
        spectra = np.fft.rfft(
            samples[: len(samples) // size * size].reshape(-1, size) * self._window
        )
        bands = (spectra.real**2 + spectra.imag**2) @ self._weights
        bins = np.floor(10 * np.log10(2 * bands @ self._widths + 1e-20) - _LOWEST_DB).astype(int)
        bands, bins = bands[bins >= 0], np.minimum(bins[bins >= 0], _N_BINS - 1)
        np.add.at(self._counts, bins, 1)
        np.add.at(self._sums, bins, bands)

    @property
    def noise(self) -> Noise:
        if not self._counts.any():
            return Noise((), np.inf)
        shares = np.cumsum(self._counts) / self._counts.sum()
        quiet = self._mean(slice(np.searchsorted(shares, _NOISE_SHARE) + 1))
        loud = self._mean(slice(np.searchsorted(shares, 1 - _SPEECH_SHARE), None))
        ratio_db = 10 * np.log10(loud @ self._widths / (quiet @ self._widths))
        return Noise(tuple((10 * np.log10(quiet + 1e-20)).tolist()), float(ratio_db))

    def _mean(self, bins: slice) -> NDArray[np.float64]:
        return np.asarray(self._sums[bins].sum(axis=0) / self._counts[bins].sum())


def denoise(blocks: Iterable[Samples], noises: Iterable[Noise], rate: int) -> Iterator[Samples]:
    """The same number of samples, with no delay. There is one `Noise` for each channel."""
    filters = {at: _Filter(noise, rate) for at, noise in enumerate(noises) if noise.audible}
    held: Samples | None = None
    for block in blocks:
        for channel, one in filters.items():
            one.push(block[channel])
        held = block if held is None else np.concatenate([held, block], axis=1)
        if ready := min((one.n_ready for one in filters.values()), default=held.shape[1]):
            yield _replaced(held[:, :ready], filters)
            held = held[:, ready:]
    if held is not None and held.shape[1]:
        for one in filters.values():
            one.push(np.zeros(rate, np.float32))
        yield _replaced(held, filters)


def _replaced(block: Samples, filters: dict[int, "_Filter"]) -> Samples:
    block = block.copy()
    for channel, one in filters.items():
        block[channel] = one.take(block.shape[1])
    return block


class _Filter:
    def __init__(self, noise: Noise, rate: int) -> None:
        highest_db = max(noise.bands_db)
        bands_db = np.maximum(noise.bands_db, highest_db - 2 * _BAND_RANGE_DB)
        self._gain = np.float32(10 ** ((_FLOOR_DB - _OVERESTIMATE_DB - bands_db.mean()) / 20))
        # The filter subtracts the mean of these values.
        shape = "|".join(f"{value:.1f}" for value in bands_db - highest_db + _BAND_RANGE_DB)
        # Deeper reduction harms the voice more, so faint noise is lowered only until it is clean.
        depth_db = min(_MOST_REDUCTION_DB, max(1.0, _CLEAN_DB - noise.under_speech_db))
        options = f"nr={depth_db:.1f}:nf={_FLOOR_DB}:nt=custom:bn={shape}:{_SMOOTHING}"
        self._graph = graph = Graph()
        source = graph.add_abuffer(
            format="fltp", sample_rate=rate, layout="mono", time_base=Fraction(1, rate)
        )
        graph.link_nodes(source, graph.add("afftdn", options), graph.add("abuffersink")).configure()
        self._rate, self._n_pushed = rate, 0
        self._delay, self._output = 2 * (rate // _HOPS_PER_S), np.zeros(0, np.float32)

    @property
    def n_ready(self) -> int:
        return max(0, len(self._output) - self._delay)

    def push(self, samples: Samples) -> None:
        if not len(samples):
            return
        frame = av.AudioFrame.from_ndarray(samples[None] * self._gain, "fltp", "mono")
        frame.sample_rate, frame.pts = self._rate, self._n_pushed
        self._n_pushed += len(samples)
        self._graph.push(frame)
        parts = [self._output]
        with suppress(av.BlockingIOError):
            while True:
                parts.append(np.asarray(cast(av.AudioFrame, self._graph.pull()).to_ndarray()[0]))
        self._output = np.concatenate(parts)

    def take(self, n: int) -> Samples:
        taken = self._output[self._delay : self._delay + n]
        self._output, self._delay = self._output[self._delay + n :], 0
        return taken / self._gain
