"""How long commands take, alone and beside a running studio: python benchmarks/commands.py

Each figure is the median of three runs, in a new home. Kokoro and Whisper must be downloaded.
`--launcher` goes through `launch.py`. Processor time includes the workers, except on Windows.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import psutil
from websockets.sync.client import ClientConnection, connect

SENTENCE = "The morning train was late again."
LISTINGS = ("--help", "voices", "models", "dictionary")


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds by the clock, and those of the processor in child processes that have ended."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    work()
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def report(what: str, runs: list[tuple[float, float]]) -> None:
    wait_s, cpu_s = map(statistics.median, zip(*runs, strict=True))
    print(f"  {what:<44}{wait_s:6.2f} s" + (f"{cpu_s:7.2f} s of CPU" if cpu_s else ""), flush=True)


@contextmanager
def serving(command: list[str]) -> Iterator[tuple[httpx.Client, tuple[float, float]]]:
    """A client, and the seconds to the first page: by the clock, and in the main process."""
    start, arguments = time.perf_counter(), [*command, "serve", "--no-browser", "--port", "0"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[5]
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
                client.get("/").raise_for_status()
                cpu_s = sum(psutil.Process(process.pid).cpu_times()[:2])
                yield client, (time.perf_counter() - start, cpu_s)
        finally:
            process.terminate()


def first_sound_whole(client: httpx.Client) -> tuple[float, float]:
    start, body = time.perf_counter(), {"input": SENTENCE, "response_format": "pcm"}
    with client.stream("POST", "/v1/audio/speech", json=body) as reply:
        chunks = reply.iter_bytes()
        next(chunks)
        wait_s = time.perf_counter() - start
        list(chunks)
    return wait_s, 0


def first_sound_streamed(socket: ClientConnection) -> tuple[float, float]:
    start = time.perf_counter()
    for word in SENTENCE.split():
        socket.send(json.dumps({"type": "input.text", "text": f"{word} "}))
    next(frame for frame in socket if isinstance(frame, bytes))
    wait_s = time.perf_counter() - start
    socket.send(json.dumps({"type": "input.done"}))
    next(frame for frame in socket if isinstance(frame, str) and "session.done" in frame)
    return wait_s, 0


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launcher", action="store_true")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    launcher = Path(__file__).resolve().parents[1] / "launch.py"
    command = [sys.executable, *([str(launcher)] if given.launcher else ["-m", "studio"])]
    os.environ["STUDIO_HOME"], clip = str(folder / "home"), folder / "clip.wav"
    runs = range(given.runs)

    def run(*arguments: object, **variables: str) -> None:
        line = [*command, *map(str, arguments)]
        subprocess.run(line, check=True, capture_output=True, env=os.environ | variables)

    def measure(what: str, work: Callable[[], object]) -> None:
        report(what, [timed(work) for _ in runs])

    def measure_commands() -> None:
        for listing in LISTINGS:
            measure(listing, partial(run, listing))
        measure('say "Hi."', say)
        measure("transcribe, a 2 s clip", transcribe)

    say = partial(run, "say", "Hi.", "-o", folder / "hi.wav")
    transcribe = partial(run, "transcribe", clip, "--model", "whisper-base")
    run("say", SENTENCE, "-o", clip)
    print("With no studio running")
    measure_commands()
    measure('say "Hi.", with no spare worker', partial(say, STUDIO_SPARE_WORKER="false"))
    starts = []
    for _ in runs[1:]:
        with serving(command) as (_, took):
            starts.append(took)
    with serving(command) as (client, took):
        report("serve, to the first page", [*starts, took])
        say()
        transcribe()
        print("Beside a running studio")
        measure_commands()
        speech = {"input": "Hi.", "response_format": "wav", "store": True}
        measure("the request for speech", partial(client.post, "/v1/audio/speech", json=speech))
        form = {"files": {"file": clip.read_bytes()}, "data": {"model": "whisper-base"}}
        measure(
            "the request to transcribe", partial(client.post, "/v1/audio/transcriptions", **form)
        )
        report("first sound, a sentence sent whole", [first_sound_whole(client) for _ in runs])
        url = client.base_url.copy_with(scheme="ws", path="/v1/audio/speech/stream")
        with connect(str(url), proxy=None) as socket:
            config = {"split_granularity": "sentence", "stream_audio": True}
            socket.send(json.dumps({"type": "session.config", "response_format": "pcm", **config}))
            report("first sound, word by word", [first_sound_streamed(socket) for _ in runs])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        main(Path(temporary))
