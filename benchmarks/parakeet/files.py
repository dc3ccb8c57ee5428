"""A long file through the studio's Parakeet, beside transformers in float32 and onnx-asr.

The peers' environment needs onnx-asr, onnxruntime and soundfile. onnx-asr's graphs are exported
into `--graphs` at the first run, which takes some minutes, 10 GB of memory and 4 GB of disk.
"""

import argparse
import importlib.util
import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import psutil
import soundfile

from benchmarks.corpus import arguments, english_clips, word_errors
from benchmarks.listening.files import contestant, cpu_s
from benchmarks.listening.peers import Hear
from benchmarks.listening.sounds import long_file
from benchmarks.measure import gaps_ms
from benchmarks.memory import Peak
from studio.tasks.studio import Studio

Contestant = tuple[Hear, list[psutil.Process]]


@contextmanager
def peer(python: str, script: str, warm_up: Path, *options: object) -> Iterator[Contestant]:
    command, pipe = [python, Path(__file__).with_name(script), *map(str, options)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:

        def hear(path: Path, _words: bool) -> str:
            print(json.dumps(str(path)), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        hear(warm_up, True)
        yield hear, [psutil.Process(process.pid)]


def prepare_onnx_asr(checkpoint: Path, graphs: Path) -> None:
    if not (graphs / "config.json").is_file():
        command = [sys.executable, "-m", "benchmarks.parakeet.export", checkpoint, graphs]
        subprocess.run(command, check=True)
    package = Path(importlib.util.find_spec("silero_vad").origin).parent
    (graphs / "vad").mkdir(exist_ok=True)
    shutil.copy(package / "data" / "silero_vad.onnx", graphs / "vad")


def contestants(
    checkpoint: Path, given: argparse.Namespace
) -> Iterator[tuple[str, AbstractContextManager[Contestant]]]:
    yield "studio", contestant("studio", given)
    options = given.warm_up, checkpoint, given.threads
    yield "transformers float32", peer(sys.executable, "transformers_peer.py", *options)
    for precision in given.precisions if given.peers else []:
        options = given.warm_up, given.graphs, given.graphs / "vad", given.threads, precision
        yield f"onnx-asr {precision}", peer(given.peers, "onnx_asr_peer.py", *options)


def runs(hear: Hear, path: Path, count: int, texts: list[str]) -> Iterator[None]:
    """Yields before the first run and after each."""
    yield
    for _ in range(count):
        yield texts.append(hear(path, True))


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(model="parakeet-tdt-0.6b-v3")
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--graphs", type=Path, help="a folder for onnx-asr's graphs")
    parser.add_argument("--precisions", nargs="+", choices=["int8", "float32"], default=["int8"])
    given = parser.parse_args()
    clips = english_clips(given.speech)[:: given.every]
    given.warm_up = min(clips, key=lambda clip: clip.audio.seconds).path
    with Studio() as studio:
        checkpoint = studio.models.weights.folder(studio.models.card(given.model))
        if given.peers:
            given.graphs = given.graphs or studio.settings.cache_dir / "peers" / given.model
            prepare_onnx_asr(checkpoint, given.graphs)
        text = long_file(path := studio.scratch.path(".flac"), clips, given.minutes)
        seconds, ours_s = soundfile.info(path).duration, None
        print(f"{seconds:.0f} s of speech, {given.threads} threads, median of {given.runs}")
        for name, loading in contestants(checkpoint, given):
            with loading as (hear, processes), Peak(processes[-1:].copy) as peak:
                before_s, texts = cpu_s(processes), []
                wall_s = statistics.median(gaps_ms(runs(hear, path, given.runs, texts))) / 1000
                used_s = (cpu_s(processes) - before_s) / given.runs
            ours_s = ours_s or wall_s
            print(
                f"  {name:20} WER {word_errors([text], texts[-1:]):4.1f}%, {wall_s:5.1f} s "
                f"({wall_s / ours_s:.2f} of ours, {seconds / wall_s:4.1f} times real time), "
                f"{used_s:5.1f} CPU s, peak {peak.mb:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
