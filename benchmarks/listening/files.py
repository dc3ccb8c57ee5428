"""Files beside faster-whisper: short clips in turn, or with --minutes, long files made of them."""

import json
import random
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import soundfile

from benchmarks.corpus import MODEL, Clip, arguments, english_clips, peer_weights, word_errors
from benchmarks.memory import Peak
from studio.audio.clip import Audio
from studio.engines.listening import RATE
from studio.settings import load_settings
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.studio import Studio


@dataclass
class Contestant:
    name: str
    hear: Callable[[Path], str]
    processes: list[psutil.Process]
    texts: list[str] = field(default_factory=list)
    wall_s: float = 0.0
    cpu_s: float = 0.0
    peak_mb: float = 0.0

    def run(self, path: Path) -> None:
        start, cpu_s = time.perf_counter(), self._cpu_s()
        with Peak(lambda: self.processes) as peak:
            self.texts.append(self.hear(path))
        self.peak_mb = max(self.peak_mb, peak.mb)
        self.wall_s += time.perf_counter() - start
        self.cpu_s += self._cpu_s() - cpu_s

    def _cpu_s(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes)


@contextmanager
def contestants(peers: str | None, threads: int, warm_up: Path) -> Iterator[list[Contestant]]:
    """Each is freshly loaded, and has heard one clip."""
    with Studio(load_settings(threads=threads)) as studio:

        def ours(path: Path) -> str:
            return transcribe(studio, path, model=MODEL, language="en").text

        ours(warm_up)
        worker = psutil.Process(studio.workers.status(MODEL)[0].pid)
        studio_side = Contestant("Speech Studio", ours, [psutil.Process(), worker])
        if not peers:
            yield [studio_side]
            return
        script = Path(__file__).with_name("faster_whisper_peer.py")
        command = [peers, str(script), str(peer_weights(studio)), str(threads)]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as peer:

            def theirs(path: Path) -> str:
                print(path, file=peer.stdin, flush=True)
                return json.loads(peer.stdout.readline())

            theirs(warm_up)
            yield [studio_side, Contestant("faster-whisper", theirs, [psutil.Process(peer.pid)])]


def long_file(path: Path, clips: list[Clip], minutes: float) -> str:
    """Write the clips in a seeded order with short pauses between them, and return the text."""
    chance, texts = random.Random(0), []
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        while file.frames < minutes * 60 * RATE:
            clip = chance.choice(clips)
            file.write(clip.audio.samples)
            file.write(Audio.silence(chance.uniform(0.1, 0.6), RATE).samples)
            texts.append(clip.text)
    return " ".join(texts)


def report(title: str, both: list[Contestant], expected: list[str]) -> None:
    print(title)
    for one in both:
        print(
            f"  {one.name:15} {word_errors(expected, one.texts):4.1f}% word errors, "
            f"{one.wall_s:6.1f} s, {one.cpu_s:6.1f} CPU s, peak {one.peak_mb:.0f} MB"
        )
    ours, peer = both[0], both[-1]
    if peer is not ours:
        wall, cpu = peer.wall_s / ours.wall_s, peer.cpu_s / ours.cpu_s
        print(f"  {wall:.2f} times as fast by the clock, {cpu:.2f} by CPU time", flush=True)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--minutes", type=float, nargs="+", default=[])
    given = parser.parse_args()
    clips = english_clips(given.speech)
    for minutes in given.minutes:
        with (
            Studio() as studio,
            contestants(given.peers, given.threads, clips[0].path) as both,
        ):
            text = long_file(path := studio.scratch.path(".flac"), clips, minutes)
            for one in both:
                one.run(path)
            report(f"{minutes:g} minutes", both, [text])
    if not given.minutes:
        with contestants(given.peers, given.threads, clips[0].path) as both:
            for clip in clips:
                for one in both:
                    one.run(clip.path)
            seconds = sum(clip.audio.seconds for clip in clips)
            report(f"{len(clips)} clips, {seconds:.0f} s", both, [clip.text for clip in clips])


if __name__ == "__main__":
    main()
