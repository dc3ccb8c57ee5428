"""A stand-in for Kokoro that learns at once. A clone's take lasts 1 s if quick, 2 s if extended.

An extended enrolment waits at half way while the studio's home has a file named `hold`.
"""

import json
import time
from dataclasses import replace
from pathlib import Path

import soundfile

from studio.engines.base import Enrolled, Progress
from tests.scripted_engine import tone


def install(monkeypatch):
    from studio.models.launcher import Launcher

    real, root = Launcher.launch, str(Path(__file__).parents[1])

    def launch(self, card, priority):
        how = real(self, card, priority)
        if card.id != "kokoro":
            return how
        return replace(how, module="tests.scripted_cloner", env={"PYTHONPATH": root})

    monkeypatch.setattr(Launcher, "launch", launch)


def learnt_from(folder):
    return json.loads((folder / "learnt.json").read_text())


class Engine:
    def __init__(self, spec):
        pass

    def describe(self):
        return {"device": "cpu"}

    def speak(self, request, call):
        yield tone(2 if request.reference and learnt_from(request.reference.cache_dir) else 1)

    def enrol(self, request, call):
        folder, clips = request.reference.cache_dir, request.clips
        yield Progress(0.5, "Learning the voice")
        while clips and (folder.parents[4] / "hold").exists():
            time.sleep(0.05)
            yield Progress(0.5, "Learning the voice")
        (folder / "learnt.json").write_text(json.dumps([clip.transcript for clip in clips]))
        if clips:
            paths = tuple(clip.path for clip in clips)
            yield Enrolled(paths, sum(soundfile.info(path).duration for path in paths))

    def enrolment_time(self, seconds, call):
        yield 240.0
