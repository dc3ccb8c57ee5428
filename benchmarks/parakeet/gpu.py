"""Parakeet's torch backend with random weights: its error against float32, and its speed.

Every decoding step writes a token and moves on two frames. That is 6 tokens a second, a little
more than real speech has.
"""

import statistics
import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks.measure import arguments, gaps_ms, timed_ms
from benchmarks.parakeet.random_weights import FULL, TINY, VARIED, write
from studio.engines.base import EngineSpec
from studio.engines.parakeet.torch_backend import TorchBackend
from studio.engines.protocols.asr import RATE
from studio.runtime.compute import Compute

TERMS = ["cab", "Abe Dace", "747"]


def steady_checkpoint(folder: Path, tiny: bool) -> Path:
    size = TINY if tiny else FULL
    return write(folder, size, {size["blank"]: -50, size["blank"] + 3: 50}, gain=8)


def noise(seconds: float) -> np.ndarray:
    rng, n = np.random.default_rng(round(seconds * 100)), round(seconds * RATE)
    return (rng.standard_normal(n) * np.sin(np.arange(n) / 900) ** 2 / 10).astype(np.float32)


def load(folder: Path, compute: Compute) -> TorchBackend:
    return TorchBackend(EngineSpec("parakeet", folder, folder, compute))


def check_decoding(folder: Path, device: str) -> None:
    """In float32, with blanks and all durations, the device must write what the CPU does."""
    write(folder, TINY, VARIED)
    windows = [noise(seconds) for seconds in (30, 0.5, 12.3, 7, 21.01)]
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        ours, cpu = load(folder, Compute(device, graphs=True)), load(folder, Compute())
        for terms, batch in (([], windows), (TERMS, windows), (TERMS, windows[2:3])):
            got, wanted = (
                [[(w.text, w.start_s, w.end_s) for w in row] for row in one.decode(batch, terms)]
                for one in (ours, cpu)
            )
            print(
                f"{len(terms)} terms, {sum(map(len, got))} words: same as the CPU: {got == wanted}"
            )


@torch.inference_mode()
def encoder_error(ours: TorchBackend, exact: TorchBackend, device: str) -> float:
    """Of a short window that is padded beside a longer one."""
    samples, lengths = torch.from_numpy(noise(20.48)).view(2, -1), torch.tensor([163840, 50000])
    (got, frames), (wanted, _) = (
        ours._encoder(samples.to(device), lengths.to(device)),
        exact._encoder(samples, lengths),
    )
    got, wanted = got[1, : frames[1]].float().cpu(), wanted[1, : int(frames[1])]
    return float((got - wanted).norm() / wanted.norm())


def main() -> None:
    compute, tiny = arguments(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        check_decoding(Path(scratch) / "tiny", compute.device)
        folder = steady_checkpoint(Path(scratch) / "steady", tiny)
        exact = load(folder, Compute())
        for dtype in ("float16", "bfloat16"):
            backend = load(folder, Compute(compute.device, dtype, graphs=True))
            print(
                f"Encoder's error in {dtype}: {encoder_error(backend, exact, compute.device):.4f}"
            )
    for seconds in (1, 8, 30):
        window = [noise(seconds)]
        first_ms, *later = gaps_ms(backend.decode(window if n else []) for n in range(7))
        took_ms = statistics.median(later)
        print(f"One window of {seconds} s: {took_ms:.1f} ms, the first time {first_ms:.0f}")
    hour = [noise(30 - n % 5) for n in range(3 if tiny else 129)]
    for terms in ([], TERMS):
        took_ms = timed_ms(lambda terms=terms: backend.decode(hour, terms), 3)
        print(f"{sum(map(len, hour)) / RATE:.0f} s with {len(terms)} terms: {took_ms:.0f} ms")
    print(backend.describe())


if __name__ == "__main__":
    main()
