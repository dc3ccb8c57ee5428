"""Any model beside faster-whisper: short clips, or with --minutes, long files made of them."""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.corpus import arguments, english_clips
from benchmarks.listening.peers import MODES, Hear, faster_whisper, peer_weights
from benchmarks.listening.scores import wer
from benchmarks.listening.sounds import SOUNDS, long_file
from benchmarks.memory import Peak
from studio.settings import load_settings
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.studio import Studio


@contextmanager
def contestant(
    name: str, given: argparse.Namespace, language: str = "en"
) -> Iterator[tuple[Hear, list[psutil.Process]]]:
    """Freshly loaded, and with the processes that do its work."""
    with Studio(load_settings(threads=given.threads)) as studio:

        def ours(path: Path, words: bool) -> str:
            return transcribe(studio, path, model=given.model, language=language, words=words).text

        if name in MODES:
            weights = peer_weights(studio, given.peers, given.peer_model)
            with faster_whisper(given.peers, weights, given.threads, name) as (theirs, pid):
                theirs(given.warm_up, False)
                yield theirs, [psutil.Process(pid)]
        else:
            start = time.perf_counter()
            studio.models.load(studio.models.card(given.model)).wait()
            start_s = time.perf_counter() - start
            ours(given.warm_up, False)
            worker = psutil.Process(studio.models.workers(given.model)[0].pid)
            with Peak(lambda: [worker]) as peak:
                yield ours, [psutil.Process(), worker]
            print(f"  its worker started in {start_s:.1f} s, and peaked at {peak.mb:.0f} MB")


def cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def race(title: str, files: dict[Path, str], given: argparse.Namespace) -> None:
    print(title)
    ours: dict[str, tuple[float, float]] = {}
    for name in ["studio", *(given.modes if given.peers else [])]:
        with contestant(name, given, given.language) as (hear, processes):
            for words in given.words:
                start, before_s = time.perf_counter(), cpu_s(processes)
                with Peak(lambda processes=processes: processes) as peak:
                    texts = [hear(path, words == "with") for path in files]
                wall_s, used_s = time.perf_counter() - start, cpu_s(processes) - before_s
                our_wall_s, our_used_s = ours.setdefault(words, (wall_s, used_s))
                print(
                    f"  {name:7} {words:7} word times: "
                    f"WER {wer(files.values(), texts):4.1f}%, "
                    f"{wall_s:5.1f} s ({wall_s / our_wall_s:.2f} of ours), "
                    f"{used_s:5.1f} CPU s ({used_s / our_used_s:.2f}), peak {peak.mb:.0f} MB",
                    flush=True,
                )


def main() -> None:
    parser, times = arguments(__doc__), ["without", "with"]
    parser.add_argument("--minutes", type=float, nargs="+", default=[])
    parser.add_argument("--sounds", nargs="+", choices=SOUNDS, default=["clean"])
    parser.add_argument("--peer-model", default="whisper-base", help="a Whisper card")
    parser.add_argument("--language", default="en", help="empty, for the studio to detect it")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="the peer's")
    parser.add_argument("--words", nargs="+", choices=times, default=times, help="word times")
    given = parser.parse_args()
    clips = english_clips(given.speech)[:: given.every]
    given.warm_up = clips[0].path
    with Studio() as studio:
        for minutes in given.minutes:
            for sound in given.sounds:
                text = long_file(path := studio.scratch.path(".flac"), clips, minutes, sound)
                race(f"{minutes:g} minutes, {sound}", {path: text}, given)
    if not given.minutes:
        seconds = sum(clip.audio.seconds for clip in clips)
        race(f"{len(clips)} clips, {seconds:.0f} s", {c.path: c.text for c in clips}, given)


if __name__ == "__main__":
    main()
