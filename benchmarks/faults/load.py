"""Trials of a running studio: a crowd, a long day, and workers that die or hang."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import httpx
import psutil

from benchmarks.faults.rig import FAST_VOICE, LISTENER, Served, served
from benchmarks.listening.live import Ours, feed
from studio.audio.clip import Audio
from studio.audio.resample import resample
from studio.text.compare.alignment import compare

COLOURS = ("green", "yellow", "purple", "orange")
THINGS = (
    "bicycle",
    "window",
    "elephant",
    "telephone",
    "umbrella",
    "mountain",
    "hospital",
    "guitar",
)
TALK = (
    "The morning train was late again. We walked home along the river. Nobody had an umbrella. "
    "When the rain stopped, we opened the windows and made some tea. "
) * 3


def crowd(home: Path) -> str:
    with served(home) as studio, ThreadPoolExecutor(33) as threads:
        pcm = studio.speak(TALK, model="kokoro", response_format="pcm").content
        talk = resample(Audio.from_pcm16(pcm, 24000), 16000)

        def call(pair: tuple[str, str]) -> None:
            text = f"I can see the {' '.join(pair)} from here."
            audio = studio.speak(text, model="kokoro").raise_for_status().content
            heard = studio.hear(audio).raise_for_status().json()["text"]
            assert " ".join(pair) in heard.lower(), (text, heard)

        live = threads.submit(feed, Ours(str(studio.http.base_url).rstrip("/")), talk)
        list(threads.map(call, product(COLOURS, THINGS)))
        last = live.result()[-1]
    result = compare(TALK, last.final, "en")
    assert result.n_errors == 0, last.final
    return (
        f"32 callers each got their own words back; all {result.n_units} live words came, "
        f"the last {last.at_s - talk.seconds:.1f} s after Stop"
    )


def _held(studio: Served, home: Path) -> tuple[int, int, int]:
    time.sleep(1)
    family = [studio.process, *studio.process.children(recursive=True)]
    n_scratch = sum(path.is_file() for path in home.rglob("*"))
    megabytes = sum(process.memory_info().rss for process in family) // 10**6
    return megabytes, sum(process.num_fds() for process in family), n_scratch


def thousand(home: Path) -> str:
    with served(home) as studio, ThreadPoolExecutor(4) as threads:
        clip = studio.speak("Good morning.").content

        def request(number: int) -> None:
            if number % 10 == 0:
                assert studio.speak("Hello.", voice="nobody").status_code == 400
            elif number % 10 in (1, 2):
                studio.hear(clip).raise_for_status()
            else:
                format = ("wav", "mp3", "opus", "flac", "pcm")[number % 5]
                studio.speak(f"Number {number % 20}.", response_format=format).raise_for_status()

        held = []
        for numbers in (range(200), range(200, 1000)):
            list(threads.map(request, numbers))
            held.append(_held(studio, home))
    (megabytes, files, stored), last = held
    assert last[0] < 1.1 * megabytes and last[1] <= files + 4 and last[2] == stored, held
    return f"megabytes, open files and files in the home: {held[0]} after 200, {last} after 1,000"


def workers(home: Path) -> str:
    chance, n_errors = random.Random(0), 0
    with served(home, hang_s=2) as studio, ThreadPoolExecutor(1) as threads:
        clip = studio.speak(TALK[:66]).content
        requests = {
            FAST_VOICE: lambda: studio.speak(TALK[:150]),
            LISTENER: lambda: studio.hear(clip),
        }
        for _ in range(50):
            model = chance.choice(list(requests))
            requests[model]().raise_for_status()
            listed = studio.http.get("/health").json()["workers"]
            worker = psutil.Process(next(w["pid"] for w in listed if w["model"] == model))
            reply = threads.submit(requests[model])
            time.sleep(chance.uniform(0, 0.5))
            chance.choice([worker.kill, worker.suspend])()
            result: httpx.Response = reply.result(60)
            if result.is_error:
                assert "Try again" in result.json()["error"]["message"], result.text
                n_errors += 1
            requests[model]().raise_for_status()
    return f"50 faults: {n_errors} requests got one clear error, and every next request worked"
