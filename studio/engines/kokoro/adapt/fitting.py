"""Gradient descent on the decoder: its timbre, its AdaIN biases and low-rank weight updates."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue

import torch
from torch import Tensor

from studio.audio.clip import Samples
from studio.engines.kokoro import source, weights
from studio.engines.kokoro.acoustics import FRAME
from studio.engines.kokoro.adapt import schedule
from studio.engines.kokoro.adapt.adam import Adam
from studio.engines.kokoro.adapt.crops import CropAdaIN, WholeAdaIN
from studio.engines.kokoro.adapt.gradients import DifferentiableResBlocks
from studio.engines.kokoro.adapt.loss import Loss
from studio.engines.kokoro.adapt.schedule import CROP, Round
from studio.engines.kokoro.adapt.subspaces import Subspaces
from studio.engines.kokoro.adapt.target import AdaptationTarget
from studio.engines.kokoro.batching import GraphPerShape
from studio.engines.kokoro.decoder import Decoder
from studio.engines.kokoro.low_rank import RANK, LowRank, Updates
from studio.runtime import cpu
from studio.runtime.compute import Compute
from studio.runtime.runtime import Runtime

# The five blocks are cheap and see far, so they decode this many more frames on each side.
_CONTEXT = 8
_WINDOW = CROP + 2 * _CONTEXT
_BIAS_RATE, _EQ_RATE = 0.025, 0.02
# In standard deviations: of the stock voices' timbre, and of a layer's output.
_TIMBRE_RATE, _UPDATE_RATE = 0.2, 0.0015
# A CPU computes this many crops in parallel, since one is too small to keep all its threads busy.
_CROPS_AT_ONCE = 2
_SUBSPACE_FRAMES = 1000
_IDLE_RUNTIMES: dict[Compute, SimpleQueue[Runtime]] = {}


@contextmanager
def _borrowed_runtime(compute: Compute) -> Iterator[Runtime]:
    """Runtimes are reused, since cuBLAS never frees the workspace of a new one's CUDA stream."""
    idle = _IDLE_RUNTIMES.setdefault(compute, SimpleQueue())
    try:
        runtime = idle.get_nowait()
    except Empty:
        runtime = Runtime(replace(compute, attention=("torch",)))
    try:
        yield runtime
    finally:
        idle.put(runtime)


@dataclass(frozen=True, eq=False)
class _Pass:
    """What a pass over a whole clip leaves for its crops. It is kept in main memory."""

    target: AdaptationTarget
    # From `Decoder.prepare`, each as [frames, steps, channels].
    prepared: list[Tensor]
    # For each frame, in the layout of the AdaIN parameters.
    moments: Tensor
    floors: Tensor
    samples: Tensor


class Fitting:
    """`spread` is the standard deviation of the stock voices' timbre.

    `check` is called often, and may raise to stop the work.
    """

    def __init__(
        self,
        model: Path,
        targets: Sequence[AdaptationTarget],
        timbre: Samples,
        spread: Samples,
        compute: Compute,
        check: Callable[[], None],
    ) -> None:
        cpu.use_threads(compute.threads)
        self._compute, self._targets, self._check = compute, targets, check
        self._device = device = torch.device(compute.device)
        mixed = device.type == "cpu" and compute.mixed and cpu.has_bfloat16()
        matmul_dtype = torch.bfloat16 if mixed else torch.float32
        resblocks = partial(DifferentiableResBlocks, device=device, matmul_dtype=matmul_dtype)
        self._decoder = Decoder(
            weights.read(model)[1], device, torch.float32, matmul_dtype, resblocks
        )
        projections = self._decoder.projections
        self._start, self._spread = self._place(timbre), self._place(spread)
        self._stock = projections.split(projections.table(self._start[None]))
        self._in_vocoder = torch.zeros(len(projections.bias), dtype=torch.bool)
        for name, flags in projections.split(self._in_vocoder).items():
            flags.fill_(name.startswith("generator"))
        self._down, self._output_spreads = self._subspaces()
        self._moved = torch.zeros_like(self._start, requires_grad=True)
        self._up = torch.zeros(RANK, len(self._output_spreads), device=device, requires_grad=True)
        self.loss = Loss(targets[0].top_hz, device)
        self._rates = {
            projections.bias.requires_grad_(): _BIAS_RATE,
            self._moved: _TIMBRE_RATE,
            self._up: _UPDATE_RATE,
            self.loss.eq: _EQ_RATE,
        }
        self._adam = Adam(self._rates)

    @property
    def state(self) -> list[Tensor]:
        """The tensors that a checkpoint saves and restores."""
        return [self._down, self._output_spreads, *self._adam.state]

    def train(self, rounds: Sequence[Round], n_steps: int) -> Iterator[int]:
        """Yield the number of steps done, of `n_steps` in all, and so each round's last too."""
        with _borrowed_runtime(self._compute) as runtime:
            yield from self._train(rounds, n_steps, runtime)

    def _train(self, rounds: Sequence[Round], n_steps: int, runtime: Runtime) -> Iterator[int]:
        n_workers = min(_CROPS_AT_ONCE, runtime.threads) if self._device.type == "cpu" else 1
        graphed = GraphPerShape(runtime, self._gradients)

        def start_thread() -> None:
            runtime.enter_thread()
            cpu.use_threads(runtime.threads // n_workers)

        def gradients(crop: tuple[int, int]) -> list[Tensor]:
            # The next run of a CUDA graph overwrites its outputs.
            return [x.clone() for x in graphed(*self._crop(passes[crop[0]], crop[1]))]

        with ThreadPoolExecutor(n_workers, initializer=start_thread) as pool:
            for one in rounds:
                passes = list(pool.map(self._whole, [self._targets[n] for n in one.clips]))
                if one.steps.start == 0:
                    self.loss.match_spectra([(p.samples, p.target.samples) for p in passes])
                crops = schedule.crops([p.target.pauses for p in passes], one.steps.start)
                for done in one.steps[::_CROPS_AT_ONCE]:
                    self._check()
                    count = min(_CROPS_AT_ONCE, one.steps.stop - done)
                    for n, found in enumerate(
                        list(pool.map(gradients, islice(crops, count))), done
                    ):
                        self._adam.step(found, n + 1, schedule.rate(n, n_steps))
                    yield done + count
                passes.clear()

    @torch.no_grad()
    def biases(self) -> dict[str, Samples]:
        """The fitted biases. They absorb the change of timbre, so use them with the initial one."""
        projections = self._decoder.projections
        biases = projections.split(projections.table(self._moved * self._spread).cpu())
        return {f"{name}/fc.bias": b.numpy() for name, b in biases.items() if "noise" not in name}

    @torch.no_grad()
    def low_rank(self) -> LowRank:
        return LowRank(self._down.cpu().numpy(), (self._up * self._output_spreads).cpu().numpy())

    @torch.no_grad()
    def _subspaces(self) -> tuple[Tensor, Tensor]:
        total = sum(target.acoustics.n_frames for target in self._targets)
        chosen = self._targets[:: -(-total // (3 * _SUBSPACE_FRAMES))]
        subspaces = Subspaces(-(-sum(t.acoustics.n_frames for t in chosen) // _SUBSPACE_FRAMES))
        for target in chosen:
            self._check()
            features, pitch, energy = self._inputs(target)
            norms = WholeAdaIN(self._stock, self._decoder.projections.split(self._moments(target)))
            self._decoder.blocks(features, self._decoder.curves(pitch, energy), norms, subspaces)
        return subspaces.down(), subspaces.output_spreads()

    @torch.no_grad()
    def _whole(self, target: AdaptationTarget) -> _Pass:
        self._check()
        decoder, moments = self._decoder, self._moments(target)
        by_layer = decoder.projections.split(moments)
        features, pitch, energy = self._inputs(target)
        excitation = decoder.source(pitch, self._place(source.phase_cycles(target.acoustics.pitch)))
        # The harmonic source branches are frozen: fitting them costs a third more and fits worse.
        stock = WholeAdaIN(self._stock, by_layer)
        prepared = decoder.prepare(features, pitch, energy, excitation, stock)
        samples = decoder.render(prepared, WholeAdaIN(self._params(), by_layer), self._updates())
        by_frame = [torch.unflatten(x.cpu(), 0, (len(moments), -1)) for x in prepared]
        floors = self.loss.floors(self._place(target.recorded))
        return _Pass(target, by_frame, moments.cpu(), floors.cpu(), samples.cpu())

    def _crop(self, whole: _Pass, first: int) -> list[Tensor]:
        """The arguments of `_gradients` for the crop that starts at this frame."""
        start = min(max(0, first - _CONTEXT), len(whole.moments) - _WINDOW)
        crop, window = slice(first, first + CROP), slice(start, start + _WINDOW)
        features, curves, *branches = whole.prepared
        narrow, wide = (whole.moments[frames].mean(0) for frames in (crop, window))
        # A frame at each end is spoilt by the cut.
        begin, end = first + 1, first + CROP - 1
        return [
            features[window, 0],
            curves[window, 0],
            torch.arange(2 * CROP) + 2 * (first - start),
            torch.where(self._in_vocoder, narrow, wide),
            torch.from_numpy(whole.target.samples[begin * FRAME : end * FRAME]),
            torch.from_numpy(whole.target.tilt[2 * begin : 2 * end + 1]),
            whole.floors,
            *(branch[crop].flatten(0, 1) for branch in branches),
        ]

    def _gradients(self, *crop: Tensor) -> Sequence[Tensor]:
        features, curves, hops, moments, wanted, tilt, floors, *branches = crop
        decoder = self._decoder
        norms = CropAdaIN(self._params(), decoder.projections.split(moments))
        x = decoder.blocks(features, curves, norms, self._updates()).index_select(0, hops)
        output = decoder.generate(x, branches, norms)[FRAME:-FRAME]
        return torch.autograd.grad(self.loss(output, wanted, tilt, floors), list(self._rates))

    def _params(self) -> dict[str, Tensor]:
        projections = self._decoder.projections
        return projections.split(
            projections.table((self._start + self._moved * self._spread)[None])
        )

    def _updates(self) -> Updates:
        return Updates(self._decoder.widths, self._down, self._up * self._output_spreads)

    def _inputs(self, target: AdaptationTarget) -> list[Tensor]:
        acoustics = target.acoustics
        return list(map(self._place, (acoustics.features, acoustics.pitch, acoustics.energy)))

    def _moments(self, target: AdaptationTarget) -> Tensor:
        return torch.zeros(target.acoustics.n_frames, len(self._in_vocoder), device=self._device)

    def _place(self, values: Samples) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)
