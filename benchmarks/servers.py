"""Simulated: a long job on one server of fixed speed, and on four. No model runs."""

import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from studio.documents import read_text
from studio.settings import load_settings
from studio.tasks.projects import create_project, render
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from studio.tasks.studio import Studio
from tests.engines.vllm.stand_in import StandIn

MODEL, REPO = "voxtral-tts", "mistralai/Voxtral-4B-TTS-2603"
WORK_S, N_SENTENCES = 0.2, 160


def seconds_with(n_servers: int) -> float:
    with ExitStack() as stack:
        urls = [
            stack.enter_context(closing(StandIn(REPO, work_s=WORK_S))).url for _ in range(n_servers)
        ]
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        studio = stack.enter_context(
            Studio(load_settings(home=home, servers={MODEL: {"urls": urls}}))
        )
        options = SpeechOptions(model=MODEL, proof=False)
        list(speak(studio, options, "Ready."))
        script = read_text(" ".join(f"This is sentence {n}." for n in range(N_SENTENCES)))
        start = time.perf_counter()
        render(studio, create_project(studio, script, options).id).wait()
        return time.perf_counter() - start


if __name__ == "__main__":
    one, four = seconds_with(1), seconds_with(4)
    print(f"One server {one:.1f} s, four {four:.1f} s: {one / four:.2f} times sooner (simulated)")
