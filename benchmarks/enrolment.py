"""Enrol each speaker in Kokoro's engine from transcribed clips, then time and score the clone.

The folder has a subfolder of FLAC files for each speaker, and each file's transcript beside it in a
.txt file. A speaker's last two clips, and those that do not fit, are kept for scoring.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.cloning import SENTENCES, score
from benchmarks.corpus import word_errors
from benchmarks.memory import Peak
from studio.audio import quality
from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.engines.base import (
    MAX_CLIP_S,
    Call,
    EngineSpec,
    Enrolled,
    EnrolRequest,
    Reference,
    SpeakRequest,
    TrainingClip,
)
from studio.engines.kokoro.engine import Engine
from studio.runtime.compute import Compute
from studio.sdk import save
from studio.settings import load_settings
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.studio import Studio

REFERENCE_S = 8


def split(folder: Path, seconds: float) -> tuple[dict[TrainingClip, float], list[Path]]:
    """The clips to learn from, with their durations, and the rest."""
    paths, clips = sorted(folder.glob("*.flac")), {}
    for path in paths[:-2]:
        if (length := decode(path).seconds) <= min(MAX_CLIP_S, seconds - sum(clips.values())):
            text = path.with_suffix(".txt").read_text("utf-8").strip()
            clips[TrainingClip(path, text.capitalize() + ".")] = length
    return clips, [path for path in paths if path not in {clip.path for clip in clips}]


def stopwatch() -> Callable[[], tuple[float, float]]:
    wall_s, processor_s = time.perf_counter(), time.process_time()
    return lambda: (time.perf_counter() - wall_s, time.process_time() - processor_s)


def said(engine: Engine, texts: list[str], voice: Reference | None) -> tuple[list[Audio], float]:
    """The takes, and the processor time for a second of them."""
    elapsed = stopwatch()
    requests = [SpeakRequest(text, reference=voice, language="en") for text in texts]
    takes = [Audio.join(list(engine.speak(request, Call()))) for request in requests]
    return takes, elapsed()[1] / sum(take.seconds for take in takes)


def enrol(engine: Engine, clips: dict[TrainingClip, float], folder: Path, quick: bool) -> Reference:
    short = max((clip for clip in clips if clips[clip] <= REFERENCE_S), key=clips.get)
    reference = Reference(quality.preprocess(decode(short.path)), short.transcript, folder, "en")
    folder.mkdir(parents=True, exist_ok=True)
    elapsed = stopwatch()
    with Peak() as peak:
        *_, last = engine.enrol(EnrolRequest(reference, () if quick else tuple(clips)), Call())
    wall_s, processor_s = elapsed()
    size_mb = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    used_s, dropped = (
        (last.seconds, last.dropped) if isinstance(last, Enrolled) else (clips[short], {})
    )
    print(
        f"{folder.name}: learnt from {used_s:.0f} s in {wall_s:.0f} s, {processor_s:.0f} s of "
        f"processor time; {peak.mb:.0f} MB of memory, {size_mb:.1f} MB on disk",
        *(f"  Dropped {path.name}: {why}" for path, why in dropped.items()),
        sep="\n",
        flush=True,
    )
    return reference


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speakers", type=Path)
    parser.add_argument("--only", nargs="+", help="speakers' names")
    parser.add_argument("--seconds", type=float, default=62, help="the most speech to learn from")
    parser.add_argument("--quick", action="store_true", help="learn from one clip of at most 8 s")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--listener", default="whisper-small", help="the model that counts errors")
    parser.add_argument("--time-only", action="store_true", help="also checks the estimate")
    parser.add_argument("--keep", type=Path, help="a folder for the clones and their takes")
    given = parser.parse_args()
    folders = sorted(given.speakers.glob("*/"))
    splits = {folder.name: split(folder, given.seconds) for folder in folders}
    with (
        tempfile.TemporaryDirectory() as home,
        Studio(load_settings(home=Path(home), threads=given.threads)) as studio,
    ):
        studio.models.require(card := studio.models.card("kokoro"))
        weights, compute = (
            studio.models.weights.folder(card),
            Compute(threads=given.threads, mixed=True),
        )
        engine = Engine(EngineSpec(card.id, weights, Path(home), compute, card.options))
        out, takes = given.keep or Path(home), {}
        for name in given.only or splits:
            clips = splits[name][0]
            if given.time_only:
                (estimate_s,) = engine.enrolment_time(sum(clips.values()), Call())
                print(f"{name}: an extended enrolment is estimated at {estimate_s:.0f} s")
            voice = enrol(engine, clips, out / name, given.quick)
            if not given.time_only:
                takes[name], cost = said(engine, SENTENCES, voice)
                stock_cost = said(engine, SENTENCES[:1], None)[1]
                print(f"  It speaks at {cost / stock_cost:.2f} of a stock voice's cost", flush=True)
                save(Audio.join(takes[name]), out / f"{name}.wav")
        if not takes:
            return
        own = {name: next(iter(clips)).path for name, (clips, _) in splits.items()}
        score(takes, {name: rest for name, (_, rest) in splits.items()}, own)
        heard = [
            transcribe(studio, out / f"{name}.wav", model=given.listener, language="en").text
            for name in takes
        ]
    errors = word_errors([" ".join(SENTENCES)] * len(takes), heard)
    print(f"Word errors by {given.listener}: {errors:.1f}%")


if __name__ == "__main__":
    main()
