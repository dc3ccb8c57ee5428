"""A paragraph through the HTTP route beside `kokoro-onnx`, and `say` with no studio running."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import httpx

from benchmarks.speaking import PARAGRAPH, ROUNDS, THREADS, bare_kokoro, beside, ours
from studio.server import Server
from studio.settings import load_settings
from studio.tasks.studio import Studio


def cold_say(home: Path, output: Path) -> float:
    command = [sys.executable, "-m", "studio", "say", "Hi.", "-o", str(output)]
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | {"STUDIO_HOME": str(home)}, check=True)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        # The first run makes the store and checks the model.
        seconds = median([cold_say(home, home / f"{n}.wav") for n in range(ROUNDS + 1)][1:])
        print(f'say "Hi." with no studio: {seconds:.2f} s')
        with (
            Studio(load_settings(home=home, threads=THREADS, port=0)) as studio,
            (server := Server(studio)).running(),
            httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client,
        ):
            peer = bare_kokoro(studio.models.weights.folder(studio.models.card("kokoro")), home)
            first, whole, gaps = beside(ours(client, "kokoro"), peer, PARAGRAPH)
    mine, theirs = map(median, whole)
    print(f"A paragraph: {mine:.2f} s, kokoro-onnx {theirs:.2f} s, {theirs / mine:.2f} times")
    print(f"First sound: {median(first[0]):.2f} s. Longest gap afterwards: {gaps[0].max():.2f} s")


if __name__ == "__main__":
    main()
