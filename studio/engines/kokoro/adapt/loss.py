"""The adaptation loss: multi-resolution log-mel distance and spectral contrast."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from studio.audio.clip import Samples
from studio.engines.kokoro.acoustics import HOP
from studio.engines.kokoro.adapt import analysis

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
        top_hz: float,
        knots_hz: NDArray[np.float64],
        device: torch.device,
    ) -> None:
        self._size = size
        self._filters = torch.tensor(analysis.band_filters(size, count, top_hz).T, device=device)
        centres = analysis.band_edges_hz(count, top_hz)[1:-1]
        curves = np.array([np.interp(centres, knots_hz, knot) for knot in np.eye(_KNOTS)])
        self.curves = torch.tensor(curves.T, dtype=torch.float32, device=device)

    def __call__(self, samples: Tensor) -> Tensor:
        return _power(samples, self._size) @ self._filters

    def floors(self, samples: Tensor) -> Tensor:
        recorded = self(samples)
        level = recorded.sum(1)
        noise = recorded[level <= level.quantile(_QUIETEST_SHARE)].mean(0)
        return torch.stack([noise, recorded.mean(0) * 10 ** (-_FLOOR_DB / 10) + 1e-9])


class Loss:
    """Compares up to `top_hz`, the recordings' bandwidth.

    A smooth equaliser, `eq`, is fitted along with the decoder, and each recording's noise floor is
    added to the decoder's output before comparing. So the decoder learns neither the microphone's
    response nor the noise.
    """

    def __init__(self, top_hz: float, device: torch.device) -> None:
        self.knots_hz = np.geomspace(60 + 700, top_hz + 700, _KNOTS) - 700
        self._bands = [_Bands(*shape, top_hz, self.knots_hz, device) for shape in _RESOLUTIONS]
        self.eq = torch.zeros(_KNOTS, device=device, requires_grad=True)
        self._high_bands = torch.tensor(analysis.high_bands(top_hz), device=device)

    @torch.no_grad()
    def match_spectra(self, pairs: Sequence[tuple[Tensor, Samples]]) -> None:
        """Set `eq` to take the decoder's long-term spectrum to that of the recordings."""
        bands = self._bands[0]
        ours, wanted = (
            torch.cat([bands(torch.as_tensor(x, device=self.eq.device)) for x in side]).mean(0)
            for side in zip(*pairs, strict=True)
        )
        gap = ((wanted + 1e-9) / (ours + 1e-9)).log()
        knots = np.linalg.lstsq(bands.curves.cpu().numpy(), gap.cpu().numpy())[0]
        self.eq.copy_(torch.from_numpy(knots))

    def floors(self, recorded: Tensor) -> Tensor:
        """For every band, the recording's noise and the power below which errors are ignored."""
        return torch.cat([bands.floors(recorded) for bands in self._bands], 1)

    def __call__(
        self, synthesised: Tensor, recorded: Tensor, tilt: Tensor, floors: Tensor
    ) -> Tensor:
        """`tilt` holds the levels above the recording's bandwidth to the stock voice's.

        Unconstrained, they fade and the clone sounds dull.
        """
        levels = (_power(synthesised, 1024) @ self._high_bands + analysis.HIGH_BAND_FLOOR).log()
        loss = _HIGH_BAND_WEIGHT * (levels[:, 1:] - levels[:, :1] - tilt).abs().mean()
        each = floors.split([count for _, count in _RESOLUTIONS], 1)
        for bands, (noise, floor) in zip(self._bands, each, strict=True):
            ours = bands(synthesised) * (bands.curves @ self.eq).exp() + noise
            wanted = torch.maximum(bands(recorded), noise / 2)
            both = (torch.stack([ours, wanted]) + floor).log()
            error = both[0] - both[1]
            sustained = functional.avg_pool1d(error.T[None], 5, 1).abs().mean()
            distance = _smooth_abs(error).mean() + _SUSTAINED_WEIGHT * sustained
            distance = distance + _CONTRAST_WEIGHT * _contrast_distance(both)
            loss = loss + distance / len(self._bands)
        return loss
