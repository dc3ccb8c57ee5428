"""An engine that misbehaves on request, for testing what supervises engines."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from studio.audio.clip import Audio
from studio.engines.base import Progress
from studio.engines.protocols.chat import TextDelta
from studio.errors import BadInput

RATE = 24000


def tone(seconds, hertz=220):
    times = np.arange(round(seconds * RATE)) / RATE
    return Audio((0.3 * np.sin(2 * np.pi * hertz * times)).astype(np.float32), RATE)


class Engine:
    def __init__(self, spec):
        if spec.options.get("broken"):
            raise RuntimeError("bad weights")
        self._fault = spec.options.get("on_cpu" if spec.compute.device == "cpu" else "on_gpu")
        self._device = spec.compute.device
        if spec.options.get("loading_on_gpu") == "exhaust" and self._device != "cpu":
            raise RuntimeError("CUDA error: out of memory")
        if status := spec.options.get("status"):
            spec.on_status(status)
        while (gate := spec.options.get("wait_for")) and not Path(gate).exists():
            time.sleep(0.05)
        print("libraries may print to standard output")

    def describe(self):
        return {"device": self._device}

    def speak(self, request, call):
        """The text says what goes wrong."""
        text = request.text.lower()
        if "refuse" in text:
            raise BadInput("This engine refuses that.")
        if "mute" in text:
            return
        yield tone(0.5 / request.speed)
        if self._fault == "exhaust":
            raise RuntimeError("CUDA out of memory. Tried to allocate 2 GiB.")
        if "raise" in text:
            raise RuntimeError("halfway")
        if "die" in text:
            os._exit(3)
        while "babble" in text:
            yield tone(5)
        while "dawdle" in text:
            time.sleep(0.05)
            yield tone(0.01)

    def chat(self, request, call):
        """The card's options say what goes wrong on each device."""
        if self._fault == "exhaust":
            raise RuntimeError("CUDA out of memory. Tried to allocate 2 GiB.")
        if self._fault == "slow":
            time.sleep(1)
        asked = request.turns[-1].text
        if self._fault == "die" or ("die" in asked and self._device != "cpu"):
            os._exit(3)
        if "refuse" in asked:
            raise BadInput("This engine refuses that.")
        yield Progress(0.1)
        if "halfway" in asked:
            yield TextDelta("Well")
        if "unusual" in asked and self._device != "cpu":
            raise NotImplementedError("no such operator")
        yield TextDelta("?!?" if self._fault == "garble" else f"Paris, says {self._device}.")

    def count(self, request, call):
        yield from range(request)

    def echo(self, request, call):
        yield from call.feed()

    live = echo

    def die_once(self, marker, call):
        items = list(call.feed())
        if not Path(marker).exists():
            Path(marker).touch()
            os._exit(3)
        yield items

    def die(self, outputs, call):
        yield from range(outputs)
        os._exit(3)

    def stall(self, request, call):
        yield "started"
        time.sleep(3600)

    def spawn(self, request, call):
        yield subprocess.Popen([sys.executable, "-c", "import time; time.sleep(3600)"]).pid
