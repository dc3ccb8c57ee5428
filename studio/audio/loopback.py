"""Recording the sound that this computer plays.

Windows offers WASAPI loopback, and PulseAudio and PipeWire a monitor of each output. PortAudio's
builds reach neither, so SoundCard does. macOS needs a virtual input device.
"""

import queue
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from studio.audio.clip import Audio
from studio.audio.devices import DeviceError, Recorder, microphones

_RATE, _BLOCK = 48000, 2400
# How often to check that the default output is the same, and to retry one that failed.
_CHECK_S = 1.0
_OPEN_S = 10.0
_VIRTUAL_DEVICES = ("blackhole", "loopback audio", "soundflower")
_FIXES = {
    "linux": "It needs PulseAudio, or PipeWire with pipewire-pulse, and an output device.",
    "win32": "Check that there is an output device, and that no program has it exclusively.",
    "darwin": (
        "Install BlackHole and add it to a Multi-Output Device in Audio MIDI Setup. Or, in Live "
        "captions in Chrome, share your screen with its system audio."
    ),
}


class Loopback:
    """Records the default output from now until `stop`, and follows it to another device.

    If the sound is lost later, `on_lost` gets a message, and recording resumes when it can.
    """

    def __init__(self, on_lost: Callable[[str], object]) -> None:
        self.has_sound = False
        self._on_lost = on_lost
        self._blocks: queue.SimpleQueue[Audio] = queue.SimpleQueue()
        self._opened, self._stopped = threading.Event(), threading.Event()
        self._failure: str | None = "it did not answer"
        threading.Thread(target=self._run, daemon=True).start()
        self._opened.wait(_OPEN_S)
        if self._failure is not None:
            self.stop()
            fix = _FIXES.get(sys.platform, "")
            raise DeviceError(f"This computer's sound cannot be recorded ({self._failure}). {fix}")

    def take(self) -> list[Audio]:
        """The audio since the last call."""
        return [self._blocks.get() for _ in range(self._blocks.qsize())]

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        while not self._stopped.is_set():
            try:
                self._record()
            # SoundCard reports failures with several built-in exceptions, and with assertions.
            except Exception as error:
                reason = str(error).rstrip(".") or "no sound server answered"
                if not self._opened.is_set():
                    self._failure = reason
                    self._opened.set()
                    return
                self._on_lost(
                    "This computer's sound was interrupted, so some of the call may be missing."
                )
                self._stopped.wait(_CHECK_S)

    def _record(self) -> None:
        with closing(_virtual_input() if sys.platform == "darwin" else _default_output()) as blocks:
            for block in blocks:
                if self._stopped.is_set():
                    return
                self._failure = None
                self._opened.set()
                self.has_sound |= bool(block.samples.any())
                self._blocks.put(block)


def _default_output() -> Generator[Audio, None, None]:
    """Ends when another device becomes the default."""
    soundcard = _soundcard()
    output = soundcard.default_speaker().id
    monitors = [
        source
        for source in soundcard.all_microphones(include_loopback=True)
        if source.id in (output, f"{output}.monitor") and source.isloopback
    ]
    if not monitors:
        raise DeviceError("the default output has no loopback")
    # All channels are recorded, since SoundCard's mono is garbled on Windows.
    with monitors[0].recorder(_RATE, blocksize=_BLOCK) as recorder:
        while soundcard.default_speaker().id == output:
            until = time.monotonic() + _CHECK_S
            while time.monotonic() < until:
                yield Audio(recorder.record(_BLOCK).mean(axis=1, dtype="float32"), _RATE)


def _soundcard() -> Any:
    # Importing it connects to the sound server.
    import soundcard

    if sys.platform == "win32":
        import ctypes

        # SoundCard initialises COM only in the thread that first imports it.
        ctypes.windll.ole32.CoInitializeEx(None, 0)
    return soundcard


def _virtual_input() -> Generator[Audio, None, None]:
    found = [one for one in microphones() if one.name.lower().startswith(_VIRTUAL_DEVICES)]
    if not found:
        raise DeviceError("macOS needs a virtual audio device for that")
    yield from Recorder(found[0])
