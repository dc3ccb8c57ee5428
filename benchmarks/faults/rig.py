"""A studio in a process of its own, on loopback, as the fault trials use it."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

FAST_VOICE, LISTENER = "piper-ljspeech", "whisper-base"


def start(home: Path, *arguments: object, **settings: object) -> psutil.Popen:
    env = {f"STUDIO_{key.upper()}": str(value) for key, value in {"home": home, **settings}.items()}
    command = [sys.executable, "-m", "studio", *map(str, arguments)]
    return psutil.Popen(
        command, env=os.environ | env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )


def until(condition: Callable[[], object], timeout_s: float = 120) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.01)


def running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill(studio: psutil.Popen) -> None:
    """Kill the studio alone, and wait for its workers to leave by themselves."""
    workers = studio.children(recursive=True)
    studio.kill()
    studio.communicate()
    until(lambda: not any(map(running, workers)), 15)


@dataclass(frozen=True)
class Served:
    process: psutil.Popen
    http: httpx.Client

    def speak(self, text: str, **fields: object) -> httpx.Response:
        body = {"input": text, "model": FAST_VOICE, "response_format": "wav", **fields}
        return self.http.post("/v1/audio/speech", json=body)

    def hear(self, audio: bytes) -> httpx.Response:
        fields = {"model": LISTENER, "language": "en"}
        return self.http.post("/v1/audio/transcriptions", data=fields, files={"file": audio})


@contextmanager
def served(home: Path, **settings: object) -> Iterator[Served]:
    process = start(home, "serve", "--api-only", "--port", 0, **settings)
    try:
        url = next(word for word in process.stdout.readline().split() if word.startswith("http"))
        with httpx.Client(base_url=url, timeout=300, trust_env=False) as http:
            yield Served(process, http)
    finally:
        if running(process):
            kill(process)
