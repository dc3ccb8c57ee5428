"""The adaptation loss: multi-resolution log-mel distance and spectral contrast."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from studio.engines.kokoro.acoustics import HOP, RATE
from studio.engines.kokoro.adapt import analysis
from studio.engines.kokoro.adapt.target import AdaptationTarget

# FFT size and mel bands, chosen to resolve formants, glottal pulses and harmonics.
_RESOLUTIONS = ((1024, 80), (256, 24), (2048, 200))
_KNOTS = 12
# Power this far below a band's mean is ignored.
_FLOOR_DB = 30
_QUIETEST_SHARE = 0.08
_SUSTAINED_WEIGHT = 0.5
_CONTRAST_WEIGHT = 0.8
_HIGH_BAND_WEIGHT = 0.09


def _power(samples: Tensor, size: int) -> Tensor:
    window = torch.hann_window(size, device=samples.device)
    hop = HOP if size > 2 * HOP else size // 4
    spectrum = torch.stft(samples, size, hop, window=window, return_complex=True)
    return torch.view_as_real(spectrum).square().sum(-1).T


def _smooth_abs(x: Tensor) -> Tensor:
    return (x.square() + 0.01).sqrt()


def _contrast_distance(both: Tensor) -> Tensor:
    """How much two log spectrograms, [2, hops, bands], differ in local contrast.

    A pointwise distance alone rewards over-smoothing wherever the two are slightly misaligned.
    """
    pool = functional.avg_pool2d
    smooth = pool(both, (1, 3), 1)
    slopes = [(smooth[:, 2:] - smooth[:, :-2], 3)]
    for hops, bands in ((1, 1), (3, 3), (3, 7)):
        smooth = pool(both, (hops, bands), 1)
        slopes.append((smooth[..., bands:] - smooth[..., :-bands], 6))
    patches = [pool(_smooth_abs(slope), (8, width), (4, 1)) for slope, width in slopes]
    return torch.stack([(ours - wanted).abs().mean() for ours, wanted in patches]).sum()


class _Bands:
    def __init__(
        self,
        size: int,
        count: int,
        target: AdaptationTarget,
        knots_hz: NDArray[np.float64],
        device: torch.device,
    ) -> None:
        self._smooth_abs = size
        self._filters = torch.tensor(
            analysis.band_filters(size, count, target.top_hz).T, device=device
        )
        centres = analysis.band_edges_hz(count, target.top_hz)[1:-1]
        curves = np.array([np.interp(centres, knots_hz, knot) for knot in np.eye(_KNOTS)])
        self.curves = torch.tensor(curves.T, dtype=torch.float32, device=device)
        recorded = self(torch.tensor(target.recorded, device=device))
        level = recorded.sum(1)
        self.noise = recorded[level <= level.quantile(_QUIETEST_SHARE)].mean(0)
        self.floor = recorded.mean(0) * 10 ** (-_FLOOR_DB / 10) + 1e-9

    def __call__(self, samples: Tensor) -> Tensor:
        return _power(samples, self._smooth_abs) @ self._filters


class Loss:
    """`start` is the decoder's audio for the whole target, before any fitting.

    A smooth equaliser, `eq`, is fitted along with the decoder, and the recording's noise floor is
    added to the decoder's output before comparing. So the decoder learns neither the microphone's
    response nor the noise.
    """

    def __init__(self, target: AdaptationTarget, start: Tensor) -> None:
        device, top = start.device, target.top_hz
        self._start, self._wanted = start, torch.tensor(target.samples, device=device)
        self.knots_hz = np.geomspace(60 + 700, top + 700, _KNOTS) - 700
        self._bands = [_Bands(*shape, target, self.knots_hz, device) for shape in _RESOLUTIONS]
        bands = self._bands[0]
        gap = ((bands(self._wanted).mean(0) + 1e-9) / (bands(start).mean(0) + 1e-9)).log()
        knots = np.linalg.lstsq(bands.curves.cpu().numpy(), gap.cpu().numpy())[0]
        self.eq = torch.tensor(knots, device=device, requires_grad=True)
        hz, edges = np.linspace(0, RATE / 2, 513), [0.75 * top, *np.linspace(top, RATE / 2, 4)]
        above = np.digitize(hz, edges)[:, None] == np.arange(1, 5)
        self._above = torch.tensor(above, dtype=torch.float32, device=device)

    def __call__(self, synthesised: Tensor, where: slice) -> Tensor:
        loss = (
            _HIGH_BAND_WEIGHT
            * (self._tilt(synthesised) - self._tilt(self._start[where])).abs().mean()
        )
        for bands in self._bands:
            ours = bands(synthesised) * (bands.curves @ self.eq).exp() + bands.noise
            wanted = torch.maximum(bands(self._wanted[where]), bands.noise / 2)
            both = (torch.stack([ours, wanted]) + bands.floor).log()
            error = both[0] - both[1]
            sustained = functional.avg_pool1d(error.T[None], 5, 1).abs().mean()
            distance = _smooth_abs(error).mean() + _SUSTAINED_WEIGHT * sustained
            distance = distance + _CONTRAST_WEIGHT * _contrast_distance(both)
            loss = loss + distance / len(self._bands)
        return loss

    def _tilt(self, samples: Tensor) -> Tensor:
        """The levels above the recording's bandwidth, relative to its top band.

        The loss holds these to the stock voice's. Unconstrained, they fade and the clone sounds
        dull.
        """
        levels = (_power(samples, 1024) @ self._above + 1e-4).log()
        return levels[:, 1:] - levels[:, :1]
