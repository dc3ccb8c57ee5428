"""Time one sentence on each of Kokoro's CPU paths, and in the published graph, on real weights.

Each path's waveform is compared with the plain path's. All have the same harmonic source.
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np

from benchmarks.kokoro import SENTENCE
from studio.engines.base import Call
from studio.engines.kokoro.acoustics import RATE
from studio.engines.kokoro.network import Network
from studio.engines.kokoro.phonemes import Phonemiser
from studio.engines.kokoro.styles import Styles
from studio.runtime import cpu
from studio.runtime.compute import Compute
from studio.runtime.onnx_session import open_session
from studio.settings import load_settings
from studio.tasks.studio import Studio

PEER = "ONNX Runtime"


def speakers(folder: Path, threads: int) -> dict[str, Callable[[], np.ndarray]]:
    phonemiser = Phonemiser(json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"])
    tokens = phonemiser.tokens(phonemiser.phonemes(SENTENCE, "a"))
    style = Styles(folder / "voices").blend({"af_heart": 1}, len(tokens) - 2)
    path = folder / "onnx/model.onnx"

    def ours(fused: bool) -> Callable[[], np.ndarray]:
        network = Network(path, Compute(threads=threads, fused=fused, mixed=fused))
        predict = partial(network.predict, tokens, style, 1, Call())
        return lambda: network.decode(predict()[0], style, Call())

    paths = {"plain": ours(False), "default": ours(True)}
    with patch.object(cpu, "x86_lanes", return_value=0):
        paths["without the compiled kernel"] = ours(True)
    session = open_session(path.read_bytes(), threads)
    given = {"input_ids": np.array([tokens]), "style": style[None], "speed": np.ones(1, "f4")}
    return paths | {PEER: lambda: session.run(None, given)[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with Studio(load_settings()) as studio:
        studio.models.require(card := studio.models.card("kokoro"))
        paths = speakers(studio.models.weights.folder(card), given.threads)
    # One thread's processor time is also valid on a busy machine.
    clock = time.process_time if given.threads == 1 else time.perf_counter
    plain = paths.pop("plain")()
    times, sounds = {name: [] for name in paths}, {}
    for _ in range(given.rounds):
        for name, speak in paths.items():
            start, sounds[name] = clock(), speak()
            times[name].append(clock() - start)
    print(f"{len(plain) / RATE:.1f} s of speech. {PEER}: {(peer := median(times.pop(PEER))):.2f} s")
    for name, seconds in ((name, median(each)) for name, each in times.items()):
        error = np.linalg.norm(sounds[name] - plain) / np.linalg.norm(plain)
        print(
            f"{name}: {seconds:.2f} s, {peer / seconds:.2f} times as fast, {error:.1e} from plain"
        )


if __name__ == "__main__":
    main()
