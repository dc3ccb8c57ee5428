"""Microphones that come and go, on a stand-in for PortAudio with Windows' sound systems."""

import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from studio.audio import devices
from studio.audio.devices import DeviceError, Recorder, find_microphone, microphones


class PortAudio:
    PortAudioError = OSError
    default = SimpleNamespace(device={"input": 0}, hostapi=0)

    def __init__(self):
        self.plugged_in, self.opened, self.level = ["Built-in"], [], 0.1

    def _terminate(self):
        self.listed = None

    def _initialize(self):
        self.listed = [(system, name) for system in range(4) for name in self.plugged_in]

    def query_devices(self):
        same = {"default_samplerate": 16000.0, "max_input_channels": 1}
        return [
            {"index": index, "name": name, "hostapi": system, **same}
            for index, (system, name) in enumerate(self.listed)
        ]

    def InputStream(self, rate, device, channels, callback):
        self.opened.append(self.listed[device][1])
        block = np.full((160, channels), self.level, np.float32)
        callback(block, 160, None, SimpleNamespace(input_overflow=False))
        return nullcontext()


@pytest.fixture
def portaudio(monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", stand_in := PortAudio())
    monkeypatch.setattr(devices, "_WINDOWS", True)
    return stand_in


def names():
    return [device.name for device in microphones()]


def test_each_microphone_is_listed_once_and_a_new_one_appears(portaudio):
    assert names() == ["Built-in"]
    portaudio.plugged_in.append("Headset")
    assert names() == ["Built-in", "Headset"]


def test_listing_leaves_a_recording_alone(portaudio):
    recording = iter(Recorder(find_microphone()))
    next(recording)
    portaudio.plugged_in.append("Headset")
    assert names() == ["Built-in"]
    recording.close()
    assert names() == ["Built-in", "Headset"]


def test_the_chosen_microphone_is_opened_or_missed_when_numbers_shift(portaudio):
    recorder = Recorder(find_microphone("built"))
    recorder.stop()
    portaudio.plugged_in.insert(0, "Headset")
    names()
    list(recorder)
    assert portaudio.opened == ["Built-in"]
    portaudio.plugged_in.remove("Built-in")
    names()
    with pytest.raises(DeviceError, match="Built-in is no longer there"):
        list(recorder)


@pytest.mark.parametrize("level", [0, 1e-5])
def test_only_pure_zeros_count_as_no_sound(portaudio, level):
    portaudio.level, recorder = level, Recorder(find_microphone())
    recorder.stop()
    list(recorder)
    assert recorder.has_sound == bool(level)
