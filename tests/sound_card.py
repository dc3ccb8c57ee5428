"""Virtual sound devices: one of ALSA's that is made of files, and a private PulseAudio's."""

import ctypes.util
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import need, wait_until

RATE = 44100
_DEVICE = """
pcm.!default {{
  type plug
  slave {{ format S16_LE rate 44100 channels 1
    pcm {{ type file slave.pcm {{ type null }} format raw {} }} }}
}}
"""
_NO_DEVICE = "pcm.absent { type hw card 9 }"

needs_alsa = pytest.mark.skipif(sys.platform != "linux", reason="the virtual device is ALSA's")


def device(folder, files=""):
    """The variables that give a process this device, or with no files, none."""
    need(ctypes.util.find_library("portaudio"), "PortAudio is not installed")
    (folder / "alsa.conf").write_text(_DEVICE.format(files) if files else _NO_DEVICE)
    return {"ALSA_CONFIG_PATH": str(folder / "alsa.conf")}


@contextmanager
def pulse_audio():
    """The variables for a sound server whose `microphone` hears what is played in `room`."""
    need(shutil.which("pulseaudio") and shutil.which("pacat"), "PulseAudio is not installed")
    with tempfile.TemporaryDirectory() as folder:
        modules = [
            f"module-native-protocol-unix socket={folder}/socket auth-anonymous=1",
            "module-null-sink sink_name=speaker",
            "module-null-sink sink_name=room",
            "module-remap-source master=room.monitor source_name=microphone",
        ]
        env = {"PULSE_SERVER": f"unix:{folder}/socket", "PULSE_RUNTIME_PATH": folder}
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", *(f"-L{one}" for one in modules)]
        with subprocess.Popen(command, env=os.environ | env, stderr=subprocess.DEVNULL) as process:
            try:
                wait_until(Path(folder, "socket").exists)
                yield env
            finally:
                process.terminate()


def play(env, sink, audio):
    command = ["pacat", f"--device={sink}", "--channels=1", f"--rate={audio.rate}"]
    subprocess.run(command, input=audio.to_pcm16(), env=env, check=True)


def leak(env):
    """Make `speaker` the default output, and let the microphone hear it."""
    echo = ["module-loopback", "source=speaker.monitor", "sink=room", "latency_msec=120"]
    for arguments in (["set-default-sink", "speaker"], ["load-module", *echo]):
        subprocess.run(["pactl", *arguments], env=env, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def microphone(folder, audio, played=None):
    """The variables for a device that hears this audio once it is opened, and then silence.

    With `played`, the default output first plays that, and the microphone hears it too.
    """
    alsa, done = device(folder), threading.Event()
    (folder / "alsa.conf").write_text("pcm.!default { type pulse device microphone }")

    def talk(env):
        listing, before = ["pactl", "list", "short", "source-outputs"], set()
        while not done.wait(0.3):
            now = set(subprocess.check_output(listing, env=env).splitlines())
            # One is the microphone's own. PortAudio opens others for a moment as it lists devices.
            # With `played`, two more record the output: the leak, and the program under test.
            if len(now & before) > (3 if played else 1):
                if played:
                    play(env, "speaker", played)
                return play(env, "room", audio)
            before = now

    with pulse_audio() as pulse, ThreadPoolExecutor(1) as pool:
        if played:
            leak(os.environ | pulse)
        talking = pool.submit(talk, os.environ | pulse)
        try:
            yield alsa | pulse
        finally:
            done.set()
        talking.result()
