"""An hour's recording through Whisper's torch engine, end to end, and the text of it."""

import argparse
import time
import wave
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from studio.audio.clip import Audio
from studio.engines.base import Call, EngineSpec
from studio.engines.protocols.asr import RATE, Hints, Source, TranscribeRequest
from studio.engines.whisper import Engine
from studio.runtime.compute import Compute
from studio.text.transcript import Segment


def timed(work: Callable[..., Any], name: str, spent_s: Counter[str]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        start = time.perf_counter()
        result = work(*arguments)
        spent_s[name] += time.perf_counter() - start
        return result

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("wav", type=Path, help="16 kHz, 16-bit mono, repeated to fill the time")
    parser.add_argument("text", type=Path, help="where to write what was heard")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--dtype", default="bfloat16")
    given = parser.parse_args()
    with wave.open(str(given.wav)) as file:
        once = np.frombuffer(file.readframes(file.getnframes()), np.int16) / np.float32(32768)
    audio = Audio(np.resize(once, round(given.minutes * 60 * RATE)), RATE)
    compute = Compute(given.device, given.dtype, graphs=True, threads=4)
    folder, options = given.checkpoint, {"backend": "torch"}
    engine = Engine(EngineSpec("whisper", folder, folder, compute, options=options))
    spent_s: Counter[str] = Counter()
    backend = engine.decoder.backend
    for name in ("encode", "detect_language", "decode"):
        setattr(backend, name, timed(getattr(backend, name), name, spent_s))
    for language in ("", "en"):
        spent_s.clear()
        start, request = (
            time.perf_counter(),
            TranscribeRequest(Source(audio), Hints(language), True),
        )
        segments = [s for s in engine.transcribe(request, Call()) if isinstance(s, Segment)]
        wall_s = time.perf_counter() - start
        print(f"Language {language or 'detected'}: {wall_s:.1f} s, {audio.seconds / wall_s:.0f}x")
        print("  summed over threads:", {name: round(s, 1) for name, s in spent_s.items()})
        print("  lines:", dict(Counter(segment.language for segment in segments)), flush=True)
    given.text.write_text("".join(segment.text for segment in segments), encoding="utf-8")
    print(engine.describe())
    if given.device == "cuda":
        print(f"{torch.cuda.get_device_name()}, {torch.cuda.max_memory_reserved() / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
