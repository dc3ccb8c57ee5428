"""Time Kokoro in a warm worker, from the files that `benchmarks.kokoro.kit` packs.

The peer is the official `kokoro` package on a GPU, and the published ONNX graph on a CPU.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import torch

from benchmarks.kokoro import SENTENCE, kit, precision
from studio.audio.clip import Audio
from studio.context import Context
from studio.engines.base import EngineSpec, Reference, SpeakRequest
from studio.engines.g2p.phoneme_runs import split_phonemes
from studio.engines.kokoro.acoustics import MAX_PHONEMES, RATE
from studio.engines.kokoro.phonemes import Phonemiser
from studio.errors import Cancelled
from studio.runtime.compute import Compute
from studio.workers.stream import Stream
from studio.workers.wire import Launch
from studio.workers.worker import Worker

SHORT = "The morning train left the station a little before the rain began."
_CONFIG = {
    "vocab": {},
    "n_token": 178,
    "hidden_dim": 512,
    "style_dim": 128,
    "n_layer": 3,
    "max_dur": 50,
    "dropout": 0.2,
    "n_mels": 80,
    "text_encoder_kernel_size": 5,
    "plbert": {
        "hidden_size": 768,
        "num_attention_heads": 12,
        "intermediate_size": 2048,
        "max_position_embeddings": 512,
        "num_hidden_layers": 12,
    },
    "istftnet": {
        "upsample_kernel_sizes": [20, 12],
        "upsample_rates": [10, 6],
        "gen_istft_hop_size": 5,
        "gen_istft_n_fft": 20,
        "resblock_dilation_sizes": [[1, 3, 5]] * 3,
        "resblock_kernel_sizes": [3, 7, 11],
        "upsample_initial_channel": 512,
    },
}


def say(worker: Worker, text: str, urgent: bool = False, clone: Path | None = None) -> Stream:
    reference = clone and Reference(Audio(np.zeros(1, np.float32), RATE), "", clone)
    request = SpeakRequest(text, "af_heart", urgent=urgent, reference=reference)
    return Stream(lambda: worker, "speak", request, lambda error: error, lambda *_: None, Context())


def first_ms(worker: Worker, text: str) -> float:
    def once() -> float:
        start = time.perf_counter()
        return 1000 * next(iter([time.perf_counter() - start for _ in say(worker, text, True)]))

    return statistics.median([once() for _ in range(6)][1:])


def long_text(worker: Worker, sentences: list[str], clone: Path | None = None) -> float:
    """Speed as a multiple of real time, with as many concurrent sentences as the studio uses."""
    start, seconds, underway = time.perf_counter(), 0.0, deque()
    for sentence in sentences:
        underway.append(say(worker, sentence, clone=clone))
        if len(underway) > worker.launch.concurrency:
            seconds += sum(part.seconds for part in underway.popleft())
    seconds += sum(part.seconds for stream in underway for part in stream)
    wall_s = time.perf_counter() - start
    print(f"{sum(map(len, sentences))} characters, {seconds:.0f} s of speech, in {wall_s:.2f} s")
    return seconds / wall_s


def reference_package(folder: Path) -> Callable[[list[int]], int]:
    from kokoro.model import KModel

    torch.save({}, folder / "empty.pth")
    model = KModel("hexgrad/Kokoro-82M", _CONFIG, str(folder / "empty.pth")).cuda().eval()
    duration_proj = model.predictor.duration_proj.linear_layer
    duration_proj.weight.data *= 0.01
    duration_proj.bias.data[:] = kit.duration_bias()
    style = torch.randn(1, 256, device="cuda") / 10
    return lambda ids: len(model.forward_with_tokens(torch.tensor([ids]).cuda(), style)[0].cpu())


def published(folder: Path, threads: int) -> Callable[[list[int]], int]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / "onnx/model.onnx", options)
    given = {"style": np.full((1, 256), 0.1, "f4"), "speed": np.ones(1, "f4")}
    return lambda ids: session.run(None, given | {"input_ids": np.array([ids])})[0].size


def peer_speed(peer: Callable[[list[int]], int], folder: Path, sentences: list[str]) -> float:
    """The peer's best case: its longest inputs, no G2P, and lengths that it has already seen."""
    phonemiser = Phonemiser(json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"])
    runs = split_phonemes(phonemiser.phonemes(" ".join(sentences), "a"), MAX_PHONEMES)
    for _ in ("warming", "timed"):
        start = time.perf_counter()
        seconds = sum(peer(phonemiser.tokens(run)) for run in runs) / RATE
    return seconds / (time.perf_counter() - start)


def used_mb() -> float:
    free, total = torch.cuda.mem_get_info()
    return (total - free) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=lambda name: Path(name).resolve())
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--at-once", type=int, default=96)
    parser.add_argument("--sentences", type=int, default=1000)
    parser.add_argument("--plain", action="store_true", help="with every fast path off")
    parser.add_argument("--precision", action="store_true", help="also score the generator's")
    parser.add_argument("--memory-mb", type=int, default=8000, help="its share of the GPU")
    parser.add_argument(
        "--clone", type=Path, help="also time the clone whose data is in this folder"
    )
    parser.add_argument("--no-peer", action="store_true")
    given = parser.parse_args()
    on_gpu = given.device == "cuda"
    sentences = json.loads((given.kit / "sentences.json").read_bytes())[: given.sentences]
    compute = Compute(given.device, "float16", graphs=on_gpu, threads=given.threads, mixed=True)
    compute = replace(compute, memory_mb=given.memory_mb)
    if given.plain:
        compute = replace(compute, dtype="float32", graphs=False, fused=False, mixed=False)
    with tempfile.TemporaryDirectory() as name:
        kit.unpack(given.kit, folder := Path(name))
        before_mb = used_mb() if on_gpu else 0
        spec = EngineSpec("kokoro", folder, folder, compute, {"model": "onnx/model.onnx"})
        launch = Launch("studio.engines.kokoro", spec, concurrency=given.at_once)
        worker = Worker(launch, folder / "worker.log")
        try:
            for text in (SHORT, SENTENCE):
                print(f"First audio of {len(text.split())} words: {first_ms(worker, text):.1f} ms")
            if on_gpu:
                print(f"One stream: {used_mb() - before_mb:.0f} MB of the GPU")
            speeds = [long_text(worker, sentences) for _ in range(4 if on_gpu else 2)]
            print("A long text, each time:", *(f"{s:.1f}" for s in speeds), worker.running)
            if on_gpu:
                print(f"After batches: {used_mb() - before_mb:.0f} MB of the GPU")
            if given.clone:
                cloned = [long_text(worker, sentences, given.clone.resolve()) for _ in speeds]
                print("In the clone, each time:", *(f"{s:.1f}" for s in cloned))
        finally:
            worker.stop(Cancelled("Done."))
            print((folder / "worker.log").read_text("utf-8")[-3000:], flush=True)
        if not given.no_peer:
            peer = reference_package(folder) if on_gpu else published(folder, given.threads)
            theirs = peer_speed(peer, folder, sentences[:60])
            ratio = speeds[-1] / theirs
            print(f"The peer: {theirs:.1f} times real time. Ours is {ratio:.2f} times that")
        if given.precision:
            precision.compare(folder, given.kit, compute)


if __name__ == "__main__":
    main()
