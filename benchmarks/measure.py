"""What the benchmarks of models with random weights share."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterable
from itertools import pairwise

import torch

from studio.runtime.compute import Compute


def arguments(description: str | None) -> tuple[Compute, bool]:
    """Where to run, and whether the model is to be tiny."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--tiny", action="store_true", help="only try the script")
    given = parser.parse_args()
    if given.device == "cuda":
        print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    return Compute(given.device, "bfloat16", graphs=True, threads=1), given.tiny


def timed_ms(work: Callable[[], object], times: int = 5) -> float:
    """The median of several runs after a first."""

    def once() -> float:
        start = time.perf_counter()
        work()
        if torch.accelerator.is_available():
            torch.accelerator.synchronize()
        return 1000 * (time.perf_counter() - start)

    return statistics.median([once() for _ in range(times + 1)][1:])


def gaps_ms(steps: Iterable[object]) -> list[float]:
    """The time between one item and the next."""
    times = [time.perf_counter() for _ in steps]
    return [1000 * (after - before) for before, after in pairwise(times)]


def report(what: str, times_ms: list[float]) -> None:
    ordered = sorted(times_ms)
    median, high = statistics.median(ordered), ordered[int(0.99 * len(ordered))]
    print(f"{what}: {median:.2f} ms, 99th percentile {high:.2f}, of {len(ordered)}", flush=True)


def compare(ours: torch.Tensor, peer: torch.Tensor, truth: torch.Tensor) -> None:
    """Both sets of bfloat16 logits against transformers in float32."""
    for name, logits in (("studio", ours), ("transformers", peer)):
        error = float((logits.float() - truth).norm() / truth.norm())
        same = float((logits.argmax(-1) == truth.argmax(-1)).float().mean())
        print(f"Logits, {name}: error {error:.4f}, same top token {same:.0%}", flush=True)
