"""A worker's device, precision and kernels, each verified on this machine before use."""

import importlib
import importlib.util
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from studio.errors import OutOfMemory
from studio.runtime import attention, plain, sampler
from studio.runtime.compute import Compute
from studio.runtime.kernel_checks import CheckedKernels
from studio.runtime.weights import Weights

if TYPE_CHECKING:
    from studio.runtime.fused import Kernels

T = TypeVar("T")

_RELOAD_S = 8
# The GPU memory that a process holds outside torch's tensors: the CUDA context and kernels.
_OUTSIDE_TORCH_MB = 750

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Compiled:
    """The kernels that are compiled in the background, after the model has started."""

    kernels: "Kernels | None" = None
    flashinfer: sampler.FlashInfer | None = None


class Runtime:
    """One for each worker. Use it from one thread at a time, under `torch.inference_mode`."""

    def __init__(self, compute: Compute) -> None:
        self.device = torch.device(compute.device)
        self.dtype: torch.dtype = getattr(torch, compute.dtype)
        self._nvidia = self.device.type == "cuda" and not torch.version.hip
        self.graphs = compute.graphs and self._nvidia
        self.threads = compute.threads
        # Whether to use the optimised float32 CPU paths, such as Winograd convolution.
        self.fast_cpu_paths = (
            compute.fused and self.device.type == "cpu" and self.dtype == torch.float32
        )
        # Incremented when the kernels change, so that CUDA graphs are captured again.
        self.revision = 0
        self._compute = compute
        self._notes: list[str] = []
        self._active = self._verified = _Compiled()
        self._trial = threading.local()
        self._compiler: threading.Thread | None = None
        self._capture: tuple[Any, torch.cuda.Stream, torch.cuda.CUDAGraph] | None = None
        self._side: torch.cuda.Stream | None = None
        torch.set_num_threads(compute.threads)
        self.enter_thread()
        if compute.memory_mb and self.device.type == "cuda":
            # Without a limit, Windows spills into system memory, which is many times slower.
            total_mb = torch.cuda.get_device_properties(self.device).total_memory / 2**20
            share = (compute.memory_mb - _OUTSIDE_TORCH_MB) / total_mb
            torch.cuda.set_per_process_memory_fraction(min(1.0, max(0.0, share)))
        self._source, self.attention = attention.choose(
            compute.attention, self.device, self.dtype, self._notes
        )

    def enter_thread(self) -> None:
        """Call this first in every other thread, since CUDA's current device is per thread."""
        if self.device.type == "cuda" and self.device.index is not None:
            torch.cuda.set_device(self.device)

    def weights(self, folder: Path, files: str = "model*") -> Weights:
        return Weights(folder, self.device, self.dtype, files)

    def note(self, message: str) -> None:
        """Record a fallback, for the log and for `describe`."""
        if message not in self._notes:
            log.warning(message)
            self._notes.append(message)

    def describe(self) -> dict[str, str]:
        kernels = "triton" if self.kernels else "torch"
        facts = {
            "device": str(self.device),
            "dtype": str(self.dtype).removeprefix("torch."),
            "attention": self._source,
            "sampler": "flashinfer" if self._active.flashinfer else "torch",
            "graphs": "on" if self.graphs else "off",
            "kernels": f"{kernels}, more compiling" if self.compiling else kernels,
        }
        if self.device.type == "cuda":
            held_mb = torch.cuda.memory_reserved(self.device) // 2**20 + _OUTSIDE_TORCH_MB
            facts["gpu_memory_mb"] = str(held_mb)
        return facts | ({"notes": " ".join(self._notes)} if self._notes else {})

    def sample(
        self, logits: Tensor, draws: sampler.SamplerState, suppress: Tensor | None = None
    ) -> Tensor:
        """One token for each row of logits. `suppress` is [vocabulary] or [rows, vocabulary]."""
        if self.kernels and self.kernels.can_sample(logits):
            return self.kernels.sample(logits, draws, suppress)
        return sampler.sample(logits, draws, suppress, self._active.flashinfer)

    def linear(
        self,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        *,
        norm: Tensor | None = None,
        eps: float = 0.0,
        gated: bool = False,
        residual: Tensor | None = None,
    ) -> Tensor:
        """A linear layer with its neighbouring operations, so that they can be fused.

        In order: RMSNorm with the gain `norm`; the matrix multiplication; if `gated`, SwiGLU (SiLU
        of the first half times the second); the sum with `residual`.
        """
        return (self.kernels or plain).linear(x, weight, bias, norm, eps, gated, residual)

    def windows(self, x: Tensor, past: Tensor, taps: plain.Taps) -> Tensor:
        """im2col for a causal convolution: see `plain.windows`."""
        return (self.kernels or plain).windows(x, past, taps)

    @property
    def in_dry_run(self) -> bool:
        return hasattr(self._trial, "kernels")

    @property
    def kernels(self) -> "Kernels | None":
        return getattr(self._trial, "kernels", self._active.kernels)

    @property
    def compiling(self) -> bool:
        """Whether kernels are still compiling, or are compiled but not yet in use."""
        busy = self._compiler is not None and self._compiler.is_alive()
        return busy or self._active is not self._verified

    def compile(self, dry_run: Callable[[], Tensor], cache_dir: Path | None = None) -> None:
        """Compile Triton's and FlashInfer's kernels in the background, using torch's meanwhile.

        `dry_run` runs the model's steps on a separate state with fixed inputs, and returns their
        outputs. It runs with and without the fused kernels, which are kept if the two agree and
        each kernel passes its own check. Nothing changes until `activate`. But if `cache_dir` shows
        that an earlier run compiled them, they only need loading, so this waits and activates them
        at once.
        """
        if not self._nvidia:
            return
        mark = cache_dir and cache_dir / "kernels-compiled"
        known = mark is not None and mark.exists()
        self._compiler = threading.Thread(target=self._compile, args=(dry_run, mark), daemon=True)
        self._compiler.start()
        if known:
            self.wait(_RELOAD_S)
            self.activate()

    def wait(self, timeout_s: float | None = None) -> None:
        """Wait for `compile`."""
        if self._compiler:
            self._compiler.join(timeout_s)

    def activate(self) -> bool:
        """Switch to newly compiled kernels, and say if there were any. Call between requests."""
        if self._active is self._verified:
            return False
        self._active = self._verified
        self.revision += 1
        self.release_memory()
        return True

    def capture_context(self) -> tuple[Any, torch.cuda.Stream]:
        """The memory pool and the stream with which all CUDA graphs are captured."""
        if self._capture is None:
            pool, stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()
            # A pool cannot be reused once its last graph is freed, so keep one graph alive.
            keeper = torch.cuda.CUDAGraph()
            with torch.cuda.stream(stream):
                square = torch.ones(8, 8, device=self.device, dtype=self.dtype)
                functional.linear(square, square, square[0])
                keeper.capture_begin(pool, capture_error_mode="thread_local")
                square.clone()
                keeper.capture_end()
            self._capture = pool, stream, keeper
        return self._capture[:2]

    def overlap(self, first: Callable[[], T], second: Callable[[], object]) -> T:
        """Run two independent steps, on two CUDA streams if graphs are on.

        Returns the first's result. The first has priority, so it should be the one with many small
        kernels.
        """
        if not self.graphs or self.in_dry_run:
            result = first()
            second()
            return result
        main = torch.cuda.current_stream()
        side = self._side = self._side or torch.cuda.Stream(priority=-1)
        side.wait_stream(main)
        try:
            with torch.cuda.stream(side):
                result = first()
            second()
        finally:
            main.wait_stream(side)
        return result

    def release_memory(self) -> None:
        """Give the memory of freed tensors back to other programs."""
        if self.device.type != "cpu":
            getattr(torch, self.device.type).empty_cache()

    @contextmanager
    def memory_guard(self, model: str, advice: str) -> Iterator[None]:
        """Turn an out-of-memory error on any device into a message for users, with `advice`."""
        try:
            yield
        except (RuntimeError, MemoryError) as error:
            if not out_of_memory(error):
                raise
            raise OutOfMemory(f"{model} ran out of memory on {self.device}. {advice}") from error

    def _compile(self, dry_run: Callable[[], Tensor], mark: Path | None) -> None:
        self.enter_thread()
        with torch.inference_mode(), torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda.current_stream().wait_stream(torch.cuda.default_stream())
            try:
                if self._compute.fused:
                    self._verified = _Compiled(self._verify_kernels(dry_run))
            except Exception as error:  # Compilers fail in any way.
                self.note(f"Fused kernels are off, which is slower: {error!s:.200}")
            try:
                if self._compute.sampler == "flashinfer":
                    self._verified = _Compiled(
                        self._verified.kernels, sampler.FlashInfer(self.device)
                    )
            except Exception as error:
                self.note(f"FlashInfer's sampler is not used: {error!s:.200}")
        if mark:
            with suppress(OSError):
                mark.parent.mkdir(parents=True, exist_ok=True)
                mark.touch()

    def _verify_kernels(self, dry_run: Callable[[], Tensor]) -> "Kernels":
        if importlib.util.find_spec("triton") is None:
            raise ImportError("Triton is not installed.")
        kernels: Kernels = importlib.import_module("studio.runtime.fused").Kernels(self.device)
        self._trial.kernels = None
        wanted = dry_run().float()
        self._trial.kernels = CheckedKernels(kernels, self.device)
        error = float((dry_run().float() - wanted).norm() / wanted.norm())
        # Rounding in bfloat16 alone gives a few percent over a deep model.
        if not error < 0.1:
            raise ArithmeticError(f"their result is off by {error:.0%}.")
        return kernels


def out_of_memory(error: BaseException) -> bool:
    signs = ("out of memory", "can't allocate memory", "not enough memory", "alloc_failed")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        sign in str(error).lower() for sign in signs
    )
