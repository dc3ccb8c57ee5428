"""The time that speakers add to Whisper's, and the memory that they take in a long recording."""

import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
import soundfile

from benchmarks.corpus import MODEL
from benchmarks.speakers.scores import labelled
from benchmarks.speakers.talks import GROUPS, RATE, talk, voices
from studio.audio.clip import Audio
from studio.engines.base import Call, EngineSpec
from studio.engines.campplus import Engine
from studio.engines.campplus.network import Network
from studio.engines.protocols.asr import Source
from studio.engines.protocols.diarisation import DiariseRequest
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import start_transcription, transcribe
from studio.tasks.studio import Studio
from studio.text.transcript import Segment, Transcript
from studio.text.transcript.segments import ends_sentence
from studio.text.transcript.speakers import by_speaker, numbered_speaker, speakers_of


def _talk(speech: Path) -> Audio:
    clips = voices(speech)
    return talk({name: clips[name] for name in GROUPS["held-out"]}, "long", 1, 120)[0]


def _processes() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def _timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of the processor."""

    def used_s() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in _processes())

    start_s, before_s = time.perf_counter(), used_s()
    work()
    return time.perf_counter() - start_s, used_s() - before_s


def added_time(studio: Studio, speech: Path) -> None:
    """The best of three, with the models loaded."""
    audio = _talk(speech)
    start_transcription(studio, audio.cut(0, 5), ListenOptions(model=MODEL, speakers=2)).collect()
    ways = {"text alone": (False, None), "word times": (True, None), "speakers": (True, "auto")}
    for name, (words, speakers) in ways.items():
        options = ListenOptions(model=MODEL, speakers=speakers)

        def work(options: ListenOptions = options, words: bool = words) -> None:
            start_transcription(studio, audio, options, words=words).collect()

        clock_s, used_s = min(_timed(work) for _ in range(3))
        print(f"{audio.seconds:.0f} s, {name}: {clock_s:.2f} s, {used_s:.2f} s of processor time")


def _repeated(heard: Transcript, times: int) -> Iterator[Segment]:
    for later_s in (n * heard.seconds for n in range(times)):
        for line in heard.segments:
            *words, moved = (
                replace(one, start_s=one.start_s + later_s, end_s=one.end_s + later_s)
                for one in (*line.words, line)
            )
            yield replace(moved, words=tuple(words))


def memory(studio: Studio, speech: Path, hours: Sequence[float]) -> None:
    """Whisper hears two minutes once, and the speaker stage gets them over and over."""
    audio = _talk(speech).cut(0, 120)
    heard = transcribe(studio, audio, model=MODEL, words=True)
    # Only the first load, which builds the graph, would count torch's memory.
    labelled(studio, Source(audio), replace(heard, segments=heard.segments[:1]), "auto")
    spec = studio.models.engine_spec(studio.models.card("campplus"))
    for length in hours:
        times = math.ceil(3600 * length / audio.seconds)
        with studio.scratch.file(".wav") as path:
            with soundfile.SoundFile(path, "w", RATE, 1) as file:
                for _ in range(times):
                    file.write(audio.samples)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                peak_mb, n_words, n = pool.submit(_stage, spec, path, heard, times).result()
        print(f"{length:g} h, {n_words} words: {peak_mb} MB at most; {n} speakers", flush=True)


def _stage(spec: EngineSpec, path: Path, heard: Transcript, times: int) -> tuple[int, int, int]:
    """All of the stage in one process, which also holds the transcript before and after.

    The network keeps no state, so its answer to a run that comes again is remembered.
    """
    along, answers = Network.along, {}

    def remembered(network: Network, samples: np.ndarray, spans: np.ndarray) -> np.ndarray:
        if (key := (samples[:800].tobytes(), len(spans))) not in answers:
            answers[key] = along(network, samples, spans)
        return answers[key]

    Network.along = remembered
    lines = tuple(_repeated(heard, times))
    words = [word for line in lines for word in line.words]
    spans = np.array([(word.start_s, word.end_s) for word in words])
    opens = np.array([True, *(ends_sentence(word.text) for word in words[:-1])])
    *_, found = Engine(spec).diarise(DiariseRequest(Source(path), spans, opens), Call())
    after = list(by_speaker(lines, map(numbered_speaker, found.speakers)))
    # Unlike getrusage, this does not start from the parent's peak. It needs Linux.
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return int(peak_kb) // 1000, len(words), len(speakers_of(after))
