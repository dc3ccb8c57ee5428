"""Typing under X11 and Wayland.

The paste key is Shift+Insert, which is the same on every layout and also works in terminals. Some
programs then read the clipboard and others the primary selection, so both hold the text.
"""

import ctypes
import os
import re
import shutil
from collections.abc import Sequence
from functools import cached_property

from studio.bridges.desktop.base import Desktop, Key, output_of
from studio.bridges.desktop.selections import WaylandSelection, X11Selection
from studio.errors import StudioError

_KEYSYMS = {"paste": "shift+Insert", "backspace": "BackSpace", "enter": "Return"}
# The kernel's codes of the keys to hold together, and their names in ydotool before 1.0.
_KEY_CODES = {"paste": (42, 110), "backspace": (14,), "enter": (28,)}
_KEY_NAMES = {"paste": "shift+Insert", "backspace": "Backspace", "enter": "Enter"}
_DELAY_MS = "3"
# Without this wait, a program may miss the first key of the new virtual keyboard.
_WTYPE = ("wtype", "-s", "40")
_NO_X11 = "Nothing can be typed. That needs a desktop with xdotool and xclip. Install them."
_NO_WAYLAND = (
    "Nothing can be typed. Under Wayland that needs wl-clipboard, and wtype or, in GNOME and KDE, "
    "ydotool. Install them, and for ydotool start its daemon, ydotoold."
)
_GNOME_IDLE = "org.gnome.Mutter.IdleMonitor"


def _send(command: Sequence[str], advice: str, text: str = "") -> None:
    if output_of(command, text.encode(), timeout_s=120) is None:
        raise StudioError(advice)


class X11:
    def __init__(self) -> None:
        self.clipboards = X11Selection("clipboard"), X11Selection("primary")

    def check(self) -> None:
        if not shutil.which("xclip") or output_of(["xdotool", "getmouselocation"]) is None:
            raise StudioError(_NO_X11)

    def type(self, text: str) -> bool:
        """xdotool may use another layout than the program does, and drops what it must remap.

        A typed line break would also send a message in a chat.
        """
        if trusted := text.isascii() and text.isprintable() and _is_plain_us_keyboard():
            command = ["xdotool", "type", "--clearmodifiers", "--delay", _DELAY_MS, "--file", "-"]
            _send(command, _NO_X11, text)
        return trusted

    def press(self, key: Key, times: int = 1) -> None:
        command = ["xdotool", "key", "--clearmodifiers", "--delay", _DELAY_MS]
        _send(command + [_KEYSYMS[key]] * times, _NO_X11)

    def idle_s(self) -> float | None:
        return _x11_idle_s()

    def focus(self) -> object:
        return output_of(["xdotool", "getwindowfocus", "-f"])


def _is_plain_us_keyboard() -> bool:
    """Asked for each phrase, since the user may switch. An input method would convert the keys."""
    if not (settings := output_of(["setxkbmap", "-query"])):
        # With no display, typing gives the error that says so.
        return not os.environ.get("DISPLAY")
    if re.search(rb"^variant: *[ ,]*\w", settings, re.MULTILINE):
        return False
    if not re.search(rb"^layout: *us(,us)*$", settings, re.MULTILINE):
        return False
    method = os.environ.get("XMODIFIERS", "").removeprefix("@im=")
    if method == "ibus":
        return (output_of(["ibus", "engine"]) or b"").startswith(b"xkb:us::")
    return method in ("", "none")


class _ScreenSaverInfo(ctypes.Structure):
    _fields_ = (
        ("window", ctypes.c_ulong),
        ("state", ctypes.c_int),
        ("kind", ctypes.c_int),
        ("til_or_since", ctypes.c_ulong),
        ("idle_ms", ctypes.c_ulong),
        ("event_mask", ctypes.c_ulong),
    )


def _x11_idle_s() -> float | None:
    try:
        x11, screen_saver = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXss.so.1")
    except OSError:
        return None
    x11.XOpenDisplay.restype, x11.XDefaultRootWindow.restype = ctypes.c_void_p, ctypes.c_ulong
    if not (display := ctypes.c_void_p(x11.XOpenDisplay(None))):
        return None
    info, root = _ScreenSaverInfo(), ctypes.c_ulong(x11.XDefaultRootWindow(display))
    known = screen_saver.XScreenSaverQueryInfo(display, root, ctypes.byref(info))
    x11.XCloseDisplay(display)
    return info.idle_ms / 1000 if known else None


class _Wayland:
    def __init__(self) -> None:
        self.clipboards = WaylandSelection("clipboard"), WaylandSelection("primary")

    def check(self) -> None:
        if not shutil.which("wl-copy"):
            raise StudioError(_NO_WAYLAND)

    def idle_s(self) -> float | None:
        """Only GNOME tells."""
        if "GNOME" not in os.environ.get("XDG_CURRENT_DESKTOP", ""):
            return None
        command = ["gdbus", "call", "--session", "--dest", _GNOME_IDLE]
        command += ["--object-path", "/org/gnome/Mutter/IdleMonitor/Core"]
        answer = output_of([*command, "--method", f"{_GNOME_IDLE}.GetIdletime"], timeout_s=2)
        found = re.search(rb"uint64 (\d+)", answer or b"")
        return int(found[1]) / 1000 if found else None

    def focus(self) -> object:
        return None


class Wtype(_Wayland):
    """wtype brings a keymap of its own, so it can type any text under any layout."""

    def type(self, text: str) -> bool:
        """A typed line break would send a message in a chat."""
        if trusted := "\n" not in text:
            _send([*_WTYPE, "-"], _NO_WAYLAND, text)
        return trusted

    def press(self, key: Key, times: int = 1) -> None:
        keys = ["-M", "shift", "-k", "Insert", "-m", "shift"]
        _send([*_WTYPE, *(keys if key == "paste" else ["-k", _KEYSYMS[key]]) * times], _NO_WAYLAND)


class Ydotool(_Wayland):
    """ydotool presses physical keys and knows only the US layout, so all text is pasted."""

    def check(self) -> None:
        super().check()
        # Releasing Shift changes nothing, and fails if the daemon is not running.
        _send(["ydotool", "key", "shift" if self._takes_names else "42:0"], _NO_WAYLAND)

    def type(self, text: str) -> bool:
        return False

    def press(self, key: Key, times: int = 1) -> None:
        codes = _KEY_CODES[key]
        keys = [f"{code}:1" for code in codes] + [f"{code}:0" for code in reversed(codes)]
        keys = [_KEY_NAMES[key]] if self._takes_names else keys
        _send(["ydotool", "key", "--key-delay", _DELAY_MS, *keys * times], _NO_WAYLAND)

    @cached_property
    def _takes_names(self) -> bool:
        """Debian and Ubuntu have 0.1.8, which would type the digits of a key code."""
        usage = output_of(["sh", "-c", "ydotool help 2>&1; true"]) or b""
        return b"recorder" in usage


def wayland() -> Desktop:
    """wtype needs a protocol that GNOME and KDE lack."""
    return Ydotool() if output_of(["wtype", ""]) is None else Wtype()
