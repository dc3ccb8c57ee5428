"""Qwen3-TTS 0.6B Base on a CPU, at its real size with random weights, beside the makers' code.

The checkpoint is written to FOLDER if it is not there. Run tests/environments/qwen_tts.py first.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from benchmarks.qwen3_tts.cpu_peer import BATCH, FRAMES, REFERENCE, SENTENCE
from studio.audio.clip import Audio
from studio.engines.base import EngineSpec, Reference, SpeakRequest
from studio.errors import Cancelled
from studio.hardware.probe import usable_cores
from studio.runtime.compute import Compute
from studio.workers.stream import Stream
from studio.workers.wire import Launch
from studio.workers.worker import Worker
from tests.engines.qwen3_tts import cases
from tests.environments.qwen_tts import TARGET

# Random weights never stop, so each take is ended where a reader would end it.
PACE = {"spare_s": 0.0, "longest_s_per_letter": (FRAMES - 0.01) * 0.08 / len(SENTENCE)}


def peer_costs(folder: Path, batched: bool) -> dict[str, float]:
    given = map(str, (folder, usable_cores(), batched))
    command = [sys.executable, "-m", "benchmarks.qwen3_tts.cpu_peer", *given]
    env = {**os.environ, "PYTHONPATH": str(TARGET), "NUMBA_DISABLE_JIT": "1"}
    output = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout
    return dict(json.loads(output.splitlines()[-1]))


@contextmanager
def started(folder: Path) -> Iterator[Worker]:
    compute = Compute(threads=usable_cores(), mixed=True, int8=True)
    spec = EngineSpec(folder.name, folder, folder, compute, PACE)
    worker = Worker(
        Launch("studio.engines.qwen3_tts", spec, concurrency=128), folder / "worker.log"
    )
    try:
        yield worker
    finally:
        worker.stop(Cancelled("Done."))


def cost(worker: Worker, texts: list[str], transcript: str = "") -> float:
    """The real-time factor: seconds of work for each second of speech."""
    voice = Reference(Audio(REFERENCE, cases.RATE), transcript, Path())

    def say(text: str) -> float:
        request = SpeakRequest(text, reference=voice, language="en")
        stream = Stream(lambda: worker, "speak", request, lambda error: error, lambda *_: "")
        return sum(part.seconds for part in stream if isinstance(part, Audio))

    start = time.perf_counter()
    with ThreadPoolExecutor(len(texts)) as threads:
        seconds = sum(threads.map(say, texts))
    return (time.perf_counter() - start) / seconds


def peak_gb(worker: Worker) -> float:
    """Linux's count of the most that the process has held, its loading included."""
    status = Path(f"/proc/{worker.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--batched", action="store_true", help="time the makers' batches too")
    parser.add_argument("--cloned", action="store_true", help="only ours, on whole clones")
    given = parser.parse_args()
    theirs = {} if given.cloned else peer_costs(given.folder, given.batched)
    start = time.perf_counter()
    with started(given.folder.absolute()) as worker:
        transcript = cases.LONG if given.cloned else ""
        cost(worker, ["Hi."], transcript)
        print(f"First speech after {time.perf_counter() - start:.0f} s: {worker.running}")
        one, many = [SENTENCE], [SENTENCE] * 2 * BATCH
        if given.cloned:
            # The longest takes the rows past their first 256 slots.
            one, many = [SENTENCE * 2], [(SENTENCE * 5)[:n] for n in (190, *range(40, 121, 10))]
        for what, texts in (("One stream", one), ("A long text", many)):
            ours = cost(worker, texts, transcript)
            print(f"{what}: {1 / ours:.2f} times real time, in {peak_gb(worker):.2f} GB at most")
            for mode, peer in theirs.items():
                print(f"  {peer / ours:.2f} times the makers' {1 / peer:.3f} in {mode}")


if __name__ == "__main__":
    main()
