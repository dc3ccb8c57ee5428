"""Gradient descent on the decoder's timbre and the biases of its normalisations."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from studio.audio.clip import Samples
from studio.engines.kokoro import graph
from studio.engines.kokoro.adapt.decoder import Decoder
from studio.engines.kokoro.adapt.lesson import LEAD_FRAMES, TAIL_FRAMES, Lesson
from studio.engines.kokoro.adapt.loss import Loss
from studio.engines.kokoro.network import FRAME, FRAMES_PER_S
from studio.engines.onnx_cpu import open_session
from studio.runtime.compute import Compute

_CROP = FRAMES_PER_S
_BIAS_RATE = _EQ_RATE = 0.02
# In units of the stock voices' spread.
_TIMBRE_RATE = 0.15
_WARM_UP_STEPS = 4
# The statistics that crops are corrected by go stale as the weights move.
_STEPS_BETWEEN_PASSES = 100


class Fitting:
    def __init__(
        self, model: Path, lesson: Lesson, timbre: Samples, spread: Samples, compute: Compute
    ) -> None:
        torch.set_num_threads(compute.threads)
        self._lesson, self._device = lesson, torch.device(compute.device)
        weights, excitation = self._read(model, compute.threads)
        self._start, self._spread = self._place(timbre), self._place(spread)
        self._moved = torch.zeros_like(self._start, requires_grad=True)
        self._decoder, score = Decoder(weights, self._start), lesson.score
        features, pitch, energy = map(self._place, (score.features, score.pitch, score.energy))
        self._decoder.listen(features, pitch, energy, excitation)
        # The harmonic branches are left alone: fitting them costs a third more and fits worse.
        self._biases = {
            name: weight.requires_grad_()
            for name, weight in weights.items()
            if name.endswith("fc.bias") and "noise_res" not in name
        }
        self.loss = Loss(lesson, self._whole())

    def steps(self, count: int) -> Iterator[int]:
        groups = [
            {"params": list(self._biases.values()), "lr": _BIAS_RATE},
            {"params": [self._moved], "lr": _TIMBRE_RATE},
            {"params": [self.loss.eq], "lr": _EQ_RATE},
        ]
        optimiser = torch.optim.Adam(groups, betas=(0.8, 0.95), foreach=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda n: min(1, (n + 1) / _WARM_UP_STEPS, 0.1 + 1.8 * (1 - n / count))
        )
        for step, first in zip(range(1, count + 1), self._crops(), strict=False):
            if step % _STEPS_BETWEEN_PASSES == 0 and step < count:
                self._whole()
            self._decoder.timbre = self._start + self._moved * self._spread
            made = self._decoder.render(slice(first, first + _CROP))[FRAME:-FRAME]
            optimiser.zero_grad()
            self.loss(made, slice((first + 1) * FRAME, (first + _CROP - 1) * FRAME)).backward()
            optimiser.step()
            schedule.step()
            yield step

    @torch.no_grad()
    def biases(self) -> dict[str, Samples]:
        """With the change of timbre folded in, so that they go with the starting timbre."""
        weights, change = self._decoder.weights, self._moved * self._spread
        return {
            name: (bias + weights[name.replace(".bias", ".weight")] @ change).cpu().numpy()
            for name, bias in self._biases.items()
        }

    def _crops(self) -> Iterator[int]:
        """First frames, in rounds that each cover the speech once."""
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
        return self._decoder.render()

    def _read(self, path: Path, threads: int) -> tuple[dict[str, Tensor], Tensor]:
        model = onnx.load(path)
        stored = graph.decoder_weights(model)
        weights = {name: self._place(numpy_helper.to_array(t)) for name, t in stored.items()}
        pitch = {graph.PITCH: self._lesson.score.pitch[None, None]}
        (excitation,) = open_session(graph.source(model), threads).run(None, pitch)
        return weights, self._place(excitation[0])

    def _place(self, values: Samples) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)
