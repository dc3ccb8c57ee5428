"""A studio in a process of its own, on loopback, as the fault trials use it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from tests.support import is_gone, wait_until

FAST_VOICE, LISTENER = "piper-ljspeech", "whisper-base"


def start(home: Path, *arguments: object, **settings: object) -> psutil.Popen:
    env = {f"STUDIO_{key.upper()}": str(value) for key, value in {"home": home, **settings}.items()}
    command = [sys.executable, "-m", "studio", *map(str, arguments)]
    return psutil.Popen(
        command, env=os.environ | env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )


def kill(studio: psutil.Popen) -> None:
    """Kill the studio alone, and wait for its workers to leave by themselves."""
    workers = studio.children(recursive=True)
    studio.kill()
    studio.communicate()
    wait_until(lambda: all(is_gone(worker.pid) for worker in workers), 15)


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
        if not is_gone(process.pid):
            kill(process)
