"""`say` and `listen` through real PortAudio, on an ALSA device that is made of files."""

import ctypes.util
import os
import sys
import threading
import time
from contextlib import suppress

import pytest

from studio.audio.clip import Audio
from studio.audio.resample import resample
from studio.tasks.listen.transcribe import transcribe
from tests.listening import MODEL, THURSDAY, blocks, scene
from tests.support import need, run_cli, words

RATE = 44100
_DEVICE = """
pcm.!default {{
  type plug
  slave {{ format S16_LE rate 44100 channels 1
    pcm {{ type file slave.pcm {{ type null }} format raw {} }} }}
}}
"""
_NO_DEVICE = "pcm.absent { type hw card 9 }"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the virtual device is ALSA's")


@pytest.fixture
def alsa(tmp_path):
    need(ctypes.util.find_library("portaudio"), "PortAudio is not installed")

    def configured(files=""):
        (tmp_path / "alsa.conf").write_text(_DEVICE.format(files) if files else _NO_DEVICE)
        return {"home": tmp_path / "home", "env": {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")}}

    return configured


def test_say_plays_every_word(studio, alsa, tmp_path):
    run_cli("say", THURSDAY, check=True, **alsa(f'file "{tmp_path}/played"'))
    played = Audio.from_pcm16((tmp_path / "played").read_bytes(), RATE)
    assert words(transcribe(studio, played, model=MODEL).text) == words(THURSDAY)


def test_listen_captions_the_microphone(studio, alsa, tmp_path):
    os.mkfifo(microphone := tmp_path / "microphone")
    # Holding both ends lets ALSA open and close it freely while it lists devices.
    pipe, done = os.open(microphone, os.O_RDWR | os.O_NONBLOCK), threading.Event()
    sound = resample(scene(studio, 1, THURSDAY, 60), RATE)

    def talk():
        for block in blocks(sound, 2048):
            while not done.is_set():
                with suppress(BlockingIOError):
                    os.write(pipe, block.to_pcm16())
                    break
                time.sleep(0.01)
            time.sleep(0 if done.is_set() else 0.02)

    (talker := threading.Thread(target=talk)).start()
    try:
        device = alsa(f'file "/dev/null" infile "{microphone}"')
        heard = run_cli("listen", "--model", MODEL, "--seconds", 4, timeout=120, **device)
    finally:
        done.set()
        talker.join()
        os.close(pipe)
    assert words(heard.stdout) == words(THURSDAY), heard.stderr
    assert "No sound" not in heard.stderr


def test_listen_warns_once_of_a_microphone_that_gives_zeros(studio, alsa):
    device = alsa('file "/dev/null" infile "/dev/zero"')
    heard = run_cli("listen", "--model", MODEL, "--seconds", 7, timeout=120, **device)
    assert heard.stderr.count("No sound is coming") == 1, heard.stderr


@pytest.mark.parametrize(("command", "fix"), [(["say", "Hello."], "-o"), (["listen"], "Live tab")])
def test_no_device_names_the_way_round(studio, alsa, command, fix):
    done = run_cli(*command, **alsa())
    assert done.returncode and fix in done.stderr and "Traceback" not in done.stderr


def test_missing_portaudio_names_its_package_and_breaks_nothing_else(studio, tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    without = {"home": tmp_path / "home", "env": {"PYTHONPATH": str(tmp_path)}}
    assert "libportaudio2" in run_cli("listen", **without).stderr
    assert run_cli("say", "Hello.", "-o", tmp_path / "a.wav", **without).returncode == 0
