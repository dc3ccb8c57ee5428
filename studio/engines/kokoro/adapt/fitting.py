"""Gradient descent on the timbre vector and on the biases of the decoder's AdaIN projections."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from studio.audio.clip import Samples
from studio.engines.kokoro import source, weights
from studio.engines.kokoro.acoustics import FRAME, FRAMES_PER_S
from studio.engines.kokoro.adapt.crops import CropAdaIN
from studio.engines.kokoro.adapt.gradients import DifferentiableResBlocks
from studio.engines.kokoro.adapt.loss import Loss
from studio.engines.kokoro.adapt.target import LEAD_FRAMES, TAIL_FRAMES, AdaptationTarget
from studio.engines.kokoro.decoder import Decoder
from studio.runtime import cpu
from studio.runtime.compute import Compute

_CROP = FRAMES_PER_S // 2
_BIAS_RATE, _EQ_RATE = 0.025, 0.02
# In standard deviations of the stock voices' timbre.
_TIMBRE_RATE = 0.2
_WARM_UP_STEPS = 4
_CROPS_PER_ROUND = 2
# The moments that `CropAdaIN` recorded go stale as the parameters change.
_STEPS_BETWEEN_PASSES = 200


class _Adam:
    """Adam with a rate for each tensor. `torch.optim` takes seconds to import torch's compiler."""

    def __init__(self, rates: dict[Tensor, float]) -> None:
        self._rates, self._count = rates, 0
        self._moments = [(torch.zeros_like(x), torch.zeros_like(x)) for x in rates]

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], scale: float) -> None:
        self._count += 1
        each = zip(self._rates.items(), self._moments, gradients, strict=True)
        for (x, rate), (mean, square), gradient in each:
            mean.lerp_(gradient, 0.2 / (1 - 0.8**self._count))
            square.lerp_(gradient.square(), 0.05 / (1 - 0.95**self._count))
            x.addcdiv_(mean, square.sqrt() + 1e-8, value=-rate * scale)


class Fitting:
    def __init__(
        self,
        model: Path,
        target: AdaptationTarget,
        timbre: Samples,
        spread: Samples,
        compute: Compute,
    ) -> None:
        cpu.use_threads(compute.threads)
        self._threads = compute.threads
        self._lesson, self._device = target, torch.device(compute.device)
        make_resblocks = partial(DifferentiableResBlocks, device=self._device, dtype=torch.float32)
        decoder = Decoder(
            weights.read(model)[1], self._device, torch.float32, torch.float32, make_resblocks
        )
        self._decoder, acoustics = decoder, target.acoustics
        self._start, self._spread = self._place(timbre), self._place(spread)
        self._moved = torch.zeros_like(self._start, requires_grad=True)
        self._bias = decoder.projections.bias.requires_grad_()
        features, pitch, energy = map(
            self._place, (acoustics.features, acoustics.pitch, acoustics.energy)
        )
        excitation = decoder.source(pitch, self._place(source.phase_cycles(acoustics.pitch)))
        # The harmonic source branches are frozen: fitting them costs a third more and fits worse.
        with torch.no_grad():
            self._norms = CropAdaIN(acoustics.n_frames, self._params())
            self._prepared = decoder.prepare(features, pitch, energy, excitation, self._norms)
        self.loss = Loss(target, self._whole())

    def steps(self, count: int) -> Iterator[int]:
        """Train, yielding the number of steps done.

        Each round takes the gradients of two crops. A CPU computes them in parallel, since one crop
        is too small to keep all its threads busy.
        """
        rates = {self._bias: _BIAS_RATE, self._moved: _TIMBRE_RATE, self.loss.eq: _EQ_RATE}
        adam, crops = _Adam(rates), self._crops()
        n_workers = min(_CROPS_PER_ROUND, self._threads) if self._device.type == "cpu" else 1

        def gradients(first: int) -> Sequence[Tensor]:
            cpu.use_threads(self._threads // n_workers)
            output = self._render(slice(first, first + _CROP))[FRAME:-FRAME]
            loss = self.loss(output, slice((first + 1) * FRAME, (first + _CROP - 1) * FRAME))
            return torch.autograd.grad(loss, list(rates))

        with ThreadPoolExecutor(n_workers) as pool:
            for done in range(0, count, _CROPS_PER_ROUND):
                if done and done % _STEPS_BETWEEN_PASSES == 0:
                    cpu.use_threads(self._threads)
                    self._whole()
                found = list(
                    pool.map(gradients, islice(crops, min(_CROPS_PER_ROUND, count - done)))
                )
                for n, one in enumerate(found, done):
                    adam.step(one, min(1, (n + 1) / _WARM_UP_STEPS, 0.1 + 1.8 * (1 - n / count)))
                yield done + len(found)

    @torch.no_grad()
    def biases(self) -> dict[str, Samples]:
        """The fitted biases. They absorb the change of timbre, so use them with the initial one."""
        projections = self._decoder.projections
        biases = projections.split(projections.table(self._moved * self._spread).cpu())
        return {f"{name}/fc.bias": b.numpy() for name, b in biases.items() if "noise" not in name}

    def _crops(self) -> Iterator[int]:
        """Yield crops' start frames in shuffled epochs, skipping those that are mostly silent."""
        pauses, random = self._lesson.pauses, np.random.default_rng(0)
        first, last = LEAD_FRAMES - 2, len(pauses) - TAIL_FRAMES + 4 - _CROP
        quiet = np.convolve(pauses, np.ones(_CROP) / _CROP, "valid")
        most_quiet = max(0.6, np.median(quiet[first : last + 1]))
        while True:
            starts = np.arange(first - random.integers(_CROP), last + _CROP, _CROP)
            for start in random.permutation(starts.clip(first, last)):
                if quiet[start] <= most_quiet:
                    yield int(start)

    @torch.no_grad()
    def _whole(self) -> Tensor:
        return self._render(None)

    def _render(self, crop: slice | None) -> Tensor:
        norms = copy(self._norms)
        norms.crop, norms.params = crop, self._params()
        return self._decoder.render([norms.of(part) for part in self._prepared], norms)

    def _params(self) -> dict[str, Tensor]:
        projections = self._decoder.projections
        return projections.split(
            projections.table((self._start + self._moved * self._spread)[None])
        )

    def _place(self, values: Samples) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)
