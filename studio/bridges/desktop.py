"""Copying text to the clipboard, and typing it into the focused program."""

import ctypes
import os
import shutil
import subprocess
import sys

from studio.errors import StudioError

_PASTE_ON_MAC = 'tell application "System Events" to keystroke "v" using command down'
_WAYLAND_TYPISTS = (["wtype", "-"], ["ydotool", "type", "--file", "-"])
_X11_TYPIST = ["xdotool", "type", "--clearmodifiers", "--file", "-"]
# For a character that is not on the keyboard, xdotool remaps a spare key for half of its delay. A
# program that is busy for longer than that loses the character.
_X11_SLOWLY = ["--delay", "60"]
_CONTROL, _V, _RELEASE = 0x11, 0x56, 2


def copy(text: str) -> None:
    # Use a subprocess: otherwise xclip inherits our stdout and keeps it open while it owns the
    # clipboard.
    if not _succeeds([sys.executable, "-X", "utf8", "-m", "pyperclip", "--copy"], text):
        raise StudioError(
            "The clipboard cannot be reached. It needs a desktop, and on Linux xclip, or "
            "wl-clipboard under Wayland."
        )


def type_at_cursor(text: str) -> None:
    """Windows and macOS paste the text from the clipboard. Linux sends keystrokes."""
    if sys.platform == "win32":
        copy(text)
        for key, flags in (_CONTROL, 0), (_V, 0), (_V, _RELEASE), (_CONTROL, _RELEASE):
            ctypes.WinDLL("user32").keybd_event(key, 0, flags, 0)
    elif sys.platform == "darwin":
        copy(text)
        if not _succeeds(["osascript", "-e", _PASTE_ON_MAC], ""):
            raise StudioError(
                "macOS did not allow typing, so the text is on the clipboard. Allow the program "
                "that runs this in System Settings, Privacy & Security, Accessibility."
            )
    else:
        x11 = _X11_TYPIST if text.isascii() else _X11_TYPIST + _X11_SLOWLY
        typists = _WAYLAND_TYPISTS if os.environ.get("WAYLAND_DISPLAY") else (x11,)
        if not any(shutil.which(command[0]) and _succeeds(command, text) for command in typists):
            raise StudioError(
                "The text could not be typed. That needs a desktop with xdotool, or under Wayland "
                "wtype or ydotool. Install one, or leave out --type to use the clipboard."
            )


def _succeeds(command: list[str], text: str) -> bool:
    # A keyboard shortcut may run with no locale, and these programs then accept only ASCII.
    locale = {"LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"}
    quiet = subprocess.DEVNULL
    done = subprocess.run(
        command, input=text.encode(), stdout=quiet, stderr=quiet, env=os.environ | locale
    )
    return done.returncode == 0
