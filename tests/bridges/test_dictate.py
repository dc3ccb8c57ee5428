"""`dictate`, from a virtual microphone to the clipboard and the keyboard of a virtual screen."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from studio.bridges.dictation.session import Session
from studio.bridges.turn_stream import Event
from studio.text.transcript.dictated_text import DictatedText
from tests.listening import MODEL, THURSDAY, scene
from tests.screen import terminal_on, virtual_screen
from tests.sound_card import device, microphone, needs_alsa
from tests.support import run_cli, wait_until, words

pytestmark = needs_alsa


@pytest.fixture(scope="module")
def screen():
    with virtual_screen() as variables:
        yield variables


@pytest.fixture
def typed(screen, tmp_path):
    with terminal_on(screen, tmp_path / "typed") as text:
        yield text


def test_it_types_through_the_running_studio_and_stores_nothing(
    studio, server, screen, typed, tmp_path
):
    before = len(studio.library.transcripts.search())
    letter = scene(
        studio, 0.3, "Thanks for the report, new paragraph.", 0.8, THURSDAY, 2.5, "Not this."
    )
    with microphone(tmp_path, letter) as env:
        # With no models of its own, only the running studio can have heard it.
        env |= screen | {"STUDIO_WEIGHTS_DIR": str(tmp_path), "STUDIO_AUTO_DOWNLOAD": "false"}
        done = run_cli("dictate", "--type", "--model", MODEL, home=studio.settings.home, env=env)
    assert done.returncode == 0, done.stderr
    wait_until(lambda: typed() == done.stdout.removesuffix("\n"))
    assert list(map(words, typed().split("\n\n"))) == [
        words("Thanks for the report"),
        words(THURSDAY),
    ]
    # So that the next dictation does not run into it.
    assert typed().endswith(" ")
    assert len(studio.library.transcripts.search()) == before


def test_it_goes_on_until_it_is_run_again_and_leaves_no_words_in_a_log(
    studio, server, screen, typed, tmp_path
):
    before, home, log = (
        len(studio.library.transcripts.search()),
        studio.settings.home,
        tmp_path / "log",
    )
    talk = scene(studio, THURSDAY, 1.5, "We walked home along the river.")
    options = "dictate", "--continuous", "--model", MODEL, "--language", "en", "--home", str(home)
    with microphone(tmp_path, talk) as env, log.open("w") as file:
        # The tones go to a file.
        with (tmp_path / "alsa.conf").open("w") as settings:
            settings.write(_MICROPHONE_AND_FILE.format(tmp_path / "played"))
        variables = os.environ | env | screen | {"STUDIO_HOME": str(tmp_path)}
        command = [sys.executable, "-m", "studio", *options]
        with subprocess.Popen(command, env=variables, stdout=file, stderr=file) as process:
            try:
                wait_until(lambda: "river" in typed() or process.poll() is not None, 180)
                assert "Stopped" in run_cli(*options, home=tmp_path).stderr, log.read_text("utf-8")
                assert process.wait(120) == 0
            finally:
                process.kill()
    wait_until(lambda: words(typed()) == words(f"{THURSDAY} We walked home along the river"))
    assert "river" not in log.read_text("utf-8")
    assert len(studio.library.transcripts.search()) == before
    # Opening the speaker for the last tone empties the file. That tone falls.
    played = np.fromfile(tmp_path / "played", np.int16)
    sounding = np.flatnonzero(played)
    halves = np.array_split(played[sounding[0] : sounding[-1]], 2)
    first, second = (abs(np.fft.rfft(half)).argmax() for half in halves)
    assert first > second


_MICROPHONE_AND_FILE = """
pcm.!default {{ type asym capture.pcm {{ type pulse device microphone }}
  playback.pcm {{ type plug slave {{ format S16_LE rate 44100 channels 1
    pcm {{ type file slave.pcm {{ type null }} format raw file "{}" }} }} }} }}
"""


def test_commands_tones_and_failures_in_a_session():
    done, cursors = [], iter(["moved", "unmoved", "unmoved", "moved", *["unmoved"] * 4])
    keyboard = SimpleNamespace(
        cursor=lambda: next(cursors),
        write=lambda text: text and done.append(text),
        press=lambda key, times=1: times and done.append((key, times)),
        tidy=lambda: None,
    )
    recorder = SimpleNamespace(has_sound=True, stop=lambda: done.append("microphone off"))
    said = (
        "One.|Two.|Scratch that.|Scratch that.|Go to sleep.|Three.|Wake up.|Stop dictation.|Four."
    )
    events = [Event("failed", "Busy."), *(Event("text", one, "en") for one in said.split("|"))]
    address = SimpleNamespace()
    Session(address, recorder, DictatedText(), keyboard, len, len, done.append).run(events, bool)
    assert done == [
        *("problem", "One. ", "Two. ", ("backspace", 5)),
        *("problem", "stop", "start", "microphone off", "microphone off"),
    ]


def test_it_copies_with_no_studio_running(studio, screen, tmp_path):
    with microphone(tmp_path, scene(studio, 0.3, THURSDAY)) as env:
        done = run_cli("dictate", "--model", MODEL, home=tmp_path / "home", env=env | screen)
    paste = ["xclip", "-out", "-selection", "clipboard"]
    pasted = subprocess.check_output(paste, env=os.environ | screen, text=True)
    assert words(pasted) == words(THURSDAY) and done.stdout == f"{pasted}\n", done.stderr


@pytest.mark.parametrize(("option", "printed"), [("--type", THURSDAY), ("--continuous", "")])
def test_without_a_desktop_no_words_are_lost(studio, server, tmp_path, option, printed):
    with microphone(tmp_path, scene(studio, 0.3, THURSDAY)) as env:
        env |= {"DISPLAY": "", "WAYLAND_DISPLAY": ""}
        done = run_cli("dictate", option, "--model", MODEL, home=studio.settings.home, env=env)
    assert words(done.stdout) == words(printed)
    assert done.returncode and "xdotool" in done.stderr and "Traceback" not in done.stderr


def test_no_microphone_is_an_error(tmp_path):
    done = run_cli("dictate", home=tmp_path / "home", env=device(tmp_path))
    assert done.returncode and "no microphone" in done.stderr
