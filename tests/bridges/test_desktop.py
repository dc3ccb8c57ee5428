"""Typing and pasting on a virtual X11 screen, and the commands that ydotool is given."""

import os
import subprocess
import sys
import time

import pytest

from studio.bridges.desktop import find_desktop, typist
from studio.bridges.desktop.typist import Typist
from studio.errors import StudioError
from tests.screen import terminal_on, virtual_screen
from tests.support import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's desktops")
PLAIN, ANY = "Lazy zebras, 42% @ `home`? --help ", "Grüße, “Zoë” costs $5\nПривет 你好 "


@pytest.fixture(scope="module")
def screen():
    with virtual_screen() as variables:
        yield variables


@pytest.fixture
def typed(screen, tmp_path, monkeypatch):
    for name, value in (screen | {"LC_ALL": "C"}).items():
        monkeypatch.setenv(name, value)
    # Each test waits until the text has arrived.
    monkeypatch.setattr(typist, "_BETWEEN_PASTES_S", 0)
    monkeypatch.setattr(typist, "_RESTORE_S", 0)
    subprocess.run(["setxkbmap", "us"], check=True)
    with terminal_on(screen, tmp_path / "typed") as text:
        yield text


def copy(data, selection="clipboard", target="UTF8_STRING"):
    command = ["xclip", "-selection", selection, "-target", target]
    subprocess.run(command, input=data, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_until(lambda: copied(selection, target) == data)


def copied(selection="clipboard", target="UTF8_STRING"):
    command = ["xclip", "-out", "-selection", selection, "-target", target]
    return subprocess.run(command, capture_output=True).stdout


@pytest.mark.parametrize("layout", ["us", "de", "fr", "ru", "ru,us", "us -variant dvorak"])
def test_text_arrives_under_any_layout_and_the_clipboards_are_restored(typed, layout):
    subprocess.run(["setxkbmap", *layout.split()], check=True)
    copy(b"\x89PNG\0", target="image/png")
    copy(b"selected", "primary")
    keyboard = Typist(find_desktop())
    keyboard.write(PLAIN)
    wait_until(lambda: typed() == PLAIN)
    # Only the plain US layout is trusted with keystrokes.
    assert (copied("primary") == b"selected") == (layout == "us")
    keyboard.write(ANY)
    wait_until(lambda: typed() == PLAIN + ANY)
    keyboard.press("backspace", len(ANY))
    keyboard.press("enter")
    wait_until(lambda: typed() == PLAIN + "\n")
    keyboard.close()
    assert b"image/png" in copied(target="TARGETS") and copied(target="image/png") == b"\x89PNG\0"
    assert copied("primary") == b"selected"


def test_what_the_user_copies_meanwhile_stays(typed):
    copy(b"old")
    keyboard = Typist(find_desktop())
    keyboard.write("é")
    wait_until(typed)
    copy(b"new")
    keyboard.close()
    assert copied() == b"new"


def test_the_users_own_key_counts_as_a_move_of_the_cursor(typed, monkeypatch):
    keyboard = Typist(find_desktop())
    keyboard.write("One ")
    wait_until(typed)
    assert keyboard.cursor() == "unmoved"

    def moved():
        subprocess.run(["xdotool", "key", "Left"], check=True)
        return keyboard.cursor() == "moved"

    wait_until(moved)


@pytest.fixture
def ydotool(tmp_path, monkeypatch):
    """Makes a ydotool that prints a usage text and records its arguments, and no wtype."""

    def install(usage, status=0):
        scripts = {
            "ydotool": f'[ "$1" = help ] && echo {usage} >&2 && exit 1\n'
            f'echo "$@" >>"{tmp_path}/keys"; exit {status}',
            "wtype": "exit 1",
            "wl-copy": f'cat >"{tmp_path}/held"',
            "wl-paste": f'cat "{tmp_path}/held"',
        }
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        return find_desktop()

    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("WAYLAND_DISPLAY", "none")
    monkeypatch.setenv("XDG_CURRENT_DESKTOP", "KDE")
    return install


@pytest.mark.parametrize(
    ("usage", "keys"), [("bakers", "42:1 110:1 110:0 42:0"), ("recorder", "shift+Insert")]
)
def test_ydotool_only_pastes_in_the_syntax_of_its_version(ydotool, usage, keys, tmp_path):
    Typist(ydotool(usage)).write(ANY)
    assert (tmp_path / "keys").read_text() == f"key --key-delay 3 {keys}\n"
    assert (tmp_path / "held").read_text("utf-8") == ANY


def test_a_stopped_ydotool_daemon_is_named(ydotool):
    with pytest.raises(StudioError, match="ydotoold"):
        ydotool("bakers", status=2).check()


def test_without_an_idle_timer_the_cursor_is_trusted_only_briefly(ydotool, monkeypatch):
    keyboard, now = Typist(ydotool("bakers")), time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: now)
    keyboard.press("enter")
    assert keyboard.cursor() == "unmoved"
    now += 11
    assert keyboard.cursor() == "unknown"
