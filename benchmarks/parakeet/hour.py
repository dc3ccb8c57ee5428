"""An hour's recording from file to words, on Parakeet's torch backend with random weights.

Random words are in no language, so the language is named and no Whisper checks them.
"""

import argparse
import tempfile
import wave
from pathlib import Path

import numpy as np
import torch

from benchmarks.measure import timed_ms
from benchmarks.parakeet.gpu import steady_checkpoint
from studio.audio.decode import decode
from studio.engines.base import Call, EngineSpec
from studio.engines.parakeet import Engine
from studio.engines.protocols.asr import RATE, Hints, Source, TranscribeRequest
from studio.engines.vad.segmenter import VadSegmenter
from studio.runtime.compute import Compute
from studio.text.transcript import Segment


def write_wav(path: Path, clips: list[Path], minutes: float) -> None:
    once = np.concatenate([decode(clip, RATE).samples for clip in clips])
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.resize((once * 32767).astype("<i2"), round(minutes * 60 * RATE)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="+", help="speech, repeated to fill the time")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--threads", type=int, default=16)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--tiny", action="store_true", help="only try the script")
    given = parser.parse_args()
    on_gpu = given.device == "cuda"
    dtype = "bfloat16" if on_gpu else "float32"
    compute = Compute(given.device, dtype, graphs=True, threads=given.threads)
    with tempfile.TemporaryDirectory() as scratch:
        folder, path = steady_checkpoint(Path(scratch), given.tiny), Path(scratch) / "long.wav"
        engine = Engine(EngineSpec("parakeet", folder, folder, compute, {"backend": "torch"}))
        write_wav(path, given.clips, given.minutes)
        audio = decode(path, RATE)

        def count_words(source: Source) -> int:
            outputs = engine.transcribe(TranscribeRequest(source, Hints("en"), True), Call())
            return sum(len(output.words) for output in outputs if isinstance(output, Segment))

        stages = {
            "From file to words": lambda: count_words(Source(path)),
            "From samples in memory to words": lambda: count_words(Source(audio)),
            "Reading the file alone": lambda: sum(1 for _ in Source(path).chunks(Call())),
            "The VAD alone": lambda: list(
                VadSegmenter(engine.vad, 0.8).run([audio], given.threads)
            ),
        }
        for name, work in stages.items():
            print(f"{name}: {timed_ms(work, 3) / 1000:.2f} s", flush=True)
        print(f"{audio.seconds:.0f} s, {count_words(Source(audio))} words, {engine.describe()}")
    if on_gpu:
        print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")


if __name__ == "__main__":
    main()
