"""The computer's own microphones and speakers, through PortAudio."""

import queue
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from studio.audio.clip import Audio
from studio.audio.resample import resample_stream
from studio.errors import BadInput, StudioError

_BLOCK_S = 0.1
_SILENT_DEVICE_S = 5.0
NO_SPEAKER = "Connect one, or write a file instead with `-o speech.wav`."
_NO_MICROPHONE = "Connect one, or use a browser's microphone in Live captions."
MUTED = (
    "No sound is coming from this microphone. Check that it is not muted, and that the system's "
    "privacy settings let this terminal use it."
)
_WINDOWS = sys.platform == "win32"

_lock = threading.RLock()
_in_use: list["Device"] = []


class DeviceError(StudioError):
    """A microphone or a speaker cannot be used."""

    status = 503
    code = "device_unavailable"


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    rate: int
    is_default: bool


def _portaudio() -> Any:
    # Importing it starts PortAudio, which most commands never need and some machines lack.
    try:
        import sounddevice
    except Exception as error:
        fix = (
            "Install it with `sudo apt install libportaudio2` or `sudo dnf install portaudio`."
            if sys.platform == "linux"
            else "Reinstall it with `pip install --force-reinstall sounddevice`."
        )
        raise DeviceError(
            f"Sound devices need PortAudio, which did not load ({error}). {fix}"
        ) from error
    return sounddevice


def _devices(kind: str) -> list[Device]:
    portaudio = _portaudio()
    with _lock:
        default = portaudio.default.device[kind]
        return [
            Device(d["index"], d["name"], round(d["default_samplerate"]), d["index"] == default)
            for d in portaudio.query_devices()
            # Windows lists each device under up to four host APIs.
            if d[f"max_{kind}_channels"]
            and (not _WINDOWS or d["hostapi"] == portaudio.default.hostapi)
        ]


def microphones() -> list[Device]:
    """The microphones plugged in now. The list is not refreshed while any device is in use."""
    portaudio = _portaudio()
    with _lock:
        # PortAudio looks for devices only as it starts, and stopping it closes every stream.
        if not _in_use:
            portaudio._terminate()
            portaudio._initialize()
        return _devices("input")


def _default(devices: list[Device]) -> Device:
    return next((device for device in devices if device.is_default), devices[0])


def find_microphone(wanted: str = "") -> Device:
    """Find by number, name or part of a name. An empty `wanted` gives the system's default."""
    if not (devices := microphones()):
        raise DeviceError(f"This computer has no microphone. {_NO_MICROPHONE}")
    if not wanted:
        return _default(devices)
    exact = [device for device in devices if wanted in (str(device.index), device.name)]
    partial = [device for device in devices if wanted.casefold() in device.name.casefold()]
    if found := exact or ([] if wanted.isdigit() else partial):
        return _default(found)
    choices = ", ".join(f"{device.index} ({device.name})" for device in devices)
    raise BadInput(f"There is no microphone {wanted!r}. Choose one of: {choices}.")


@contextmanager
def _opened(device: Device, kind: str, fix: str, **options: Any) -> Iterator[Any]:
    portaudio = _portaudio()
    with _lock:
        # Device indices may change when the list is refreshed.
        indices = [other.index for other in _devices(kind) if other.name == device.name]
        if not indices:
            raise DeviceError(f"{device.name} is no longer there. Check that it is plugged in.")
        index = device.index if device.index in indices else indices[0]
        _in_use.append(device)
    try:
        stream = portaudio.InputStream if kind == "input" else portaudio.OutputStream
        with stream(device.rate, device=index, channels=1, **options) as opened:
            yield opened
    except portaudio.PortAudioError as error:
        raise DeviceError(f"{device.name} cannot be used ({error}). {fix}") from error
    finally:
        _in_use.remove(device)


def play(chunks: Iterable[Audio]) -> None:
    """Play a stream and wait for its end. With no speaker, it raises before reading `chunks`."""
    if not (devices := _devices("output")):
        raise DeviceError(f"This computer has no speaker. {NO_SPEAKER}")
    device = _default(devices)
    block = round(_BLOCK_S * device.rate)
    with _opened(device, "output", NO_SPEAKER) as stream:
        for chunk in resample_stream(chunks, device.rate):
            # Short writes let Ctrl+C through.
            for start in range(0, len(chunk.samples), block):
                stream.write(np.clip(chunk.samples[start : start + block], -1, 1))


class Recorder:
    """Iterating yields microphone audio. After `stop`, from any thread, it yields what is left."""

    def __init__(self, device: Device) -> None:
        self.device = device
        # How often the system lost input because this process was held up.
        self.overflows = 0
        # A muted microphone gives zeros, and so does one that macOS has not let us use.
        self.has_sound = False
        self._blocks: queue.SimpleQueue[Audio | None] = queue.SimpleQueue()

    def stop(self) -> None:
        self._blocks.put(None)

    @contextmanager
    def begun(self) -> Iterator[Iterator[Audio]]:
        """Open the microphone now and give its audio stream. Unread audio is buffered."""
        fix = "Close other programs that use it, or choose another microphone."
        with _opened(self.device, "input", fix, callback=self._receive):
            yield self._until_stopped()

    def _until_stopped(self) -> Iterator[Audio]:
        try:
            while block := self._blocks.get(timeout=_SILENT_DEVICE_S):
                yield block
        except queue.Empty:
            raise DeviceError(
                f"{self.device.name} stopped sending sound. Check that it is plugged in."
            ) from None

    def _receive(self, block: Any, n_frames: int, time: object, status: Any) -> None:
        self.overflows += bool(status.input_overflow)
        self.has_sound |= bool(block.any())
        self._blocks.put(Audio(block[:, 0].copy(), self.device.rate))

    def __iter__(self) -> Iterator[Audio]:
        with self.begun() as blocks:
            yield from blocks
        while not self._blocks.empty():
            if block := self._blocks.get():
                yield block
