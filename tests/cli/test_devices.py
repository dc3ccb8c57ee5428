"""`say` and `listen` through real PortAudio, on an ALSA device that is made of files."""

import pytest

from studio.audio.clip import Audio
from studio.tasks.listen.transcribe import transcribe
from tests.listening import MODEL, THURSDAY, scene
from tests.sound_card import RATE, device, microphone, needs_alsa
from tests.support import run_cli, words

pytestmark = needs_alsa


@pytest.fixture
def alsa(tmp_path):
    return lambda files="": {"home": tmp_path / "home", "env": device(tmp_path, files)}


def test_say_plays_every_word(studio, alsa, tmp_path):
    run_cli("say", THURSDAY, check=True, **alsa(f'file "{tmp_path}/played"'))
    played = Audio.from_pcm16((tmp_path / "played").read_bytes(), RATE)
    assert words(transcribe(studio, played, model=MODEL).text) == words(THURSDAY)


def test_listen_captions_the_microphone(studio, tmp_path):
    with microphone(tmp_path, scene(studio, 0.3, THURSDAY)) as env:
        arguments = "listen", "--model", MODEL, "--seconds", 6
        heard = run_cli(*arguments, home=tmp_path / "home", env=env, timeout=120)
    assert words(heard.stdout) == words(THURSDAY), heard.stderr
    assert "No sound" not in heard.stderr


def test_listen_warns_once_of_a_microphone_that_gives_zeros(studio, alsa):
    muted = alsa('file "/dev/null" infile "/dev/zero"')
    heard = run_cli("listen", "--model", MODEL, "--seconds", 7, timeout=120, **muted)
    assert heard.stderr.count("No sound is coming") == 1, heard.stderr


@pytest.mark.parametrize(
    ("command", "fix"), [(["say", "Hello."], "-o"), (["listen"], "Live captions")]
)
def test_no_device_names_the_way_round(studio, alsa, command, fix):
    done = run_cli(*command, **alsa())
    assert done.returncode and fix in done.stderr and "Traceback" not in done.stderr


def test_missing_portaudio_names_its_package_and_breaks_nothing_else(studio, tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    without = {"home": tmp_path / "home", "env": {"PYTHONPATH": str(tmp_path)}}
    assert "libportaudio2" in run_cli("listen", **without).stderr
    assert run_cli("say", "Hello.", "-o", tmp_path / "a.wav", **without).returncode == 0
