"""Trials in which the studio itself is killed."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx

from benchmarks.faults.rig import FAST_VOICE, kill, served, start
from studio.audio.decode import decode
from studio.library.library import Library
from tests.support import wait_until

ROUNDS = 20
SAMPLE = "The morning train was late again, so we walked home along the river."


def checked(home: Path) -> Library:
    library = Library(home)
    with library.store.read() as db:
        assert db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
    return library


def saving(home: Path) -> str:
    chance, promised = random.Random(0), []
    for _ in range(ROUNDS):
        with served(home) as studio, ThreadPoolExecutor(3) as threads:

            def save(studio=studio) -> None:
                with suppress(httpx.TransportError):
                    while True:
                        promised.append(studio.speak("Hi.", store=True).headers["X-Studio-Take"])

            studio.speak("Ready.")
            savers = [threads.submit(save) for _ in range(3)]
            time.sleep(chance.uniform(0.1, 0.6))
            kill(studio.process)
            for saver in savers:
                saver.result()
        with closing((library := checked(home)).store):
            takes = {take.id: take for take in library.takes.search()}
            assert set(promised) <= set(takes)
    assert all(abs(decode(t.path).seconds - t.seconds) < 0.01 for t in takes.values())
    return f"{ROUNDS} kills: all {len(promised)} confirmed takes are whole"


def enrolling(home: Path) -> str:
    chance, clip = random.Random(0), home.parent / "clip.wav"
    assert start(home, "say", SAMPLE, "-o", clip).wait() == 0
    for number in range(ROUNDS):
        with closing((library := checked(home)).store):
            studio = start(home, "clone", clip, "--name", f"Voice {number}", "--consent")
            wait_until(lambda n=number, voices=library.voices: voices.find(f"Voice {n}"), 120)
            time.sleep(chance.choice([0.05, 3, 12]) * chance.random())
            kill(studio)
    with closing((library := checked(home)).store):
        voices = library.voices.all()
        assert len([library.voices.reference(voice, "kokoro") for voice in voices]) == ROUNDS
    assert start(home, "say", "Hello.", "--voice", voices[-1].name, "-o", clip).wait() == 0
    return f"{ROUNDS} kills: every reference is kept, and the last enrolled when it first spoke"


def rendering(home: Path) -> str:
    chance, script, finished = random.Random(0), home.parent / "script.txt", set()
    script.write_text(" ".join(f"This is sentence {n}." for n in range(300)))
    command = ("say", "-f", script, "--model", FAST_VOICE, "-o", home.parent / "script.flac")

    def takes(library: Library) -> set[str]:
        projects = library.projects
        return {row.take for p in projects.all() for row in projects.rows(p) if row.take}

    for _ in range(ROUNDS):
        with closing((library := checked(home)).store):
            studio = start(home, *command)
            wait_until(lambda old=finished, library=library: takes(library) > old, 120)
            time.sleep(chance.uniform(0, 0.4))
            seen = takes(library)
            kill(studio)
            finished = takes(library)
            assert seen <= finished
    assert start(home, *command).wait() == 0
    with closing((library := checked(home)).store):
        assert finished <= takes(library) and len(takes(library)) == 300
    return f"{ROUNDS} kills: none of {len(finished)} finished sentences was lost or made again"
