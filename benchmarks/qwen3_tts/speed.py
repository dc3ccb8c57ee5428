"""Qwen3-TTS at its real size, with random weights, beside faster-qwen3-tts.

`python -m benchmarks.qwen3_tts.speed FOLDER`, after `benchmarks.qwen3_tts.peer FOLDER`.
"""

import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from benchmarks.measure import compare, gaps_ms, report
from benchmarks.qwen3_tts.peer import CASE, SENTENCE
from studio.audio.clip import Audio
from studio.engines.base import EngineSpec, SpeakRequest
from studio.engines.qwen3_tts import Engine
from studio.engines.qwen3_tts.batch import GROUP
from studio.engines.qwen3_tts.scheduler import MAX_ROWS
from studio.errors import Cancelled
from studio.runtime.compute import Compute
from studio.workers.stream import Stream
from studio.workers.wire import Launch
from studio.workers.worker import Worker

# Random weights never stop, so each take is ended where a reader would end it.
READING_PACE = {"spare_s": 0.0, "longest_s_per_letter": 0.065}


def spec_for(folder: Path, fused: bool = True) -> EngineSpec:
    compute = Compute("cuda", "bfloat16", graphs=True, threads=4, fused=fused)
    return EngineSpec(folder.name, folder, folder, compute, READING_PACE)


@dataclass(frozen=True)
class Heard:
    first_ms: float
    audio_s: float
    wall_s: float


def say(worker: Worker, text: str, urgent: bool = True) -> Heard:
    start, times, audio_s = time.perf_counter(), [], 0.0
    request = SpeakRequest(text, "ryan", language="en", urgent=urgent)
    for part in Stream(lambda: worker, "speak", request, lambda error: error, lambda *_: ""):
        if isinstance(part, Audio):
            times.append(time.perf_counter() - start)
            audio_s += part.seconds
    return Heard(1000 * times[0], audio_s, times[-1])


@contextmanager
def warm_worker(folder: Path, fused: bool) -> Iterator[Worker]:
    start = time.perf_counter()
    launch = Launch("studio.engines.qwen3_tts", spec_for(folder, fused), concurrency=MAX_ROWS)
    worker = Worker(launch, folder / "worker.log")
    try:
        say(worker, "Hello there.")
        print(f"First speech {time.perf_counter() - start:.1f} s after the worker started")
        while "compiling" in worker.running["kernels"]:
            time.sleep(1)
            say(worker, "Hello there.")
        print(f"Warm after {time.perf_counter() - start:.1f} s: {worker.running}")
        yield worker
    finally:
        worker.stop(Cancelled("Done."))


def through_a_worker(folder: Path, peer: dict[str, Any], fused: bool = True) -> None:
    free = torch.cuda.mem_get_info()[0]
    with warm_worker(folder, fused) as worker, ThreadPoolExecutor(MAX_ROWS + 1) as threads:
        takes = [say(worker, SENTENCE) for _ in range(9)]
        frame_ms = statistics.median(
            (1000 * take.wall_s - take.first_ms) / (take.audio_s / 0.08 - 1) for take in takes
        )
        first_ms = statistics.median(take.first_ms for take in takes)
        for what, ours in (("frame_ms", frame_ms), ("first_ms", first_ms)):
            print(f"{what}: {ours:.2f}, peer {peer[what]:.1f}, ratio {ours / peer[what]:.3f}")
        print(f"GPU memory, one stream: {(free - torch.cuda.mem_get_info()[0]) / 1e9:.2f} GB")
        for count in (1, 8, 32, 128):
            takes = list(threads.map(lambda _: say(worker, SENTENCE * 2), range(count)))
            slowest = min(take.audio_s / take.wall_s for take in takes)
            print(f"{count} streams: the slowest runs at {slowest:.1f} times real time")
        sentences = [(SENTENCE * 2)[: 40 + 37 * n % 130] for n in range(200)]
        for turn in ("first", "second"):
            start = time.perf_counter()
            audio_s = sum(threads.map(lambda text: say(worker, text, False).audio_s, sentences))
            speed = audio_s / (time.perf_counter() - start)
            print(f"A long text, the {turn} time: {speed:.0f} times real time")
        print(f"GPU memory after it: {(free - torch.cuda.mem_get_info()[0]) / 1e9:.2f} GB")


@torch.inference_mode()
def parity(folder: Path, peer: dict[str, Any]) -> None:
    """Force the makers' codes through the graphs and the fused kernels, at several widths."""
    engine = Engine(spec_for(folder))
    engine.runtime.wait()
    engine.close()
    engine.runtime.activate()
    codes, batch = peer["codes"].cuda(), engine.batch
    forced = codes[0].clone()
    scores = [torch.zeros(3072 if group == 0 else 2048, device="cuda") for group in range(16)]
    n_calls = 0

    def choose(logits: torch.Tensor, *_: object) -> torch.Tensor:
        nonlocal n_calls
        group, n_calls = n_calls % 16, n_calls + 1
        scores[group].copy_(logits[0])
        return forced[group].repeat(len(logits))

    request = SpeakRequest(CASE.text, CASE.speaker, instructions=CASE.instructions)
    take = engine.take(request)
    for rows in (1, 8, 32):
        batch.grow(rows, 0)
        for _ in range(rows):
            batch.join(take.inputs)
        report(f"{rows} rows, a frame", gaps_ms(batch.step()[0].cpu() for _ in range(80))[2:])
        batch.forget()
    engine.runtime.sample = choose
    batch.grow(0, 2 * batch.slots)
    for rows in (1, 8, 32):
        batch.forget()
        while batch.count < rows:
            batch.join(*[take.inputs] * (GROUP if rows > GROUP else 1))
        logits, samples = [], []
        for frame in codes:
            forced.copy_(frame)
            samples.append(batch.step()[1][0].cpu())
            logits.append(torch.cat(scores).cpu())
        print(f"{rows} rows, {len(codes.unique())} different codes, {engine.describe()}")
        shape = (len(codes), -1)
        compare(torch.stack(logits), peer["bfloat16"].view(shape), peer["truth"].view(shape))
        for name, sound in (("studio", torch.cat(samples)), ("makers", peer["bfloat16 samples"])):
            error = (sound - peer["samples"]).norm() / peer["samples"].norm()
            print(f"Waveform, {name}: error {error:.4f}")


def main(root: Path) -> None:
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    for size in ("1b7", "0b6"):
        print(f"== {size}")
        through_a_worker(root / size, torch.load(root / size / "peer.pt"))
    print("== 1b7 without Triton")
    through_a_worker(root / "1b7", torch.load(root / "1b7" / "peer.pt"), fused=False)
    parity(root / "1b7", torch.load(root / "1b7" / "peer.pt"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
