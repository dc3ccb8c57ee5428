"""Linux's two clipboards, through xclip or wl-clipboard. Those can offer one format at a time."""

import re
import time
from abc import ABC, abstractmethod
from typing import Literal

from studio.bridges.desktop.base import output_of
from studio.errors import StudioError

_TEXT = "UTF8_STRING"
# The format that is restored is the first of these that was offered.
_PREFERRED = (
    "x-special/gnome-copied-files",
    "text/uri-list",
    _TEXT,
    r"text/plain;charset=utf-8",
    "text/plain|STRING",
    "image/png",
    r"\w+/.+",
)
# Password managers add this format. Restored without it, a password would enter the history.
_SECRET = "x-kde-passwordManagerHint"
# An owner that has hung never answers.
_ANSWER_S = 5.0

Saved = tuple[str, bytes] | None


class Selection(ABC):
    _package: str

    def __init__(self, name: Literal["clipboard", "primary"]) -> None:
        self._name = name

    def save(self) -> Saved:
        offered = (self._formats() or b"").decode(errors="replace").splitlines()
        usable = (one for pattern in _PREFERRED for one in offered if re.fullmatch(pattern, one))
        if _SECRET in offered or not (format := next(usable, "")):
            return None
        return (format, data) if (data := self._read(format)) else None

    def restore(self, saved: Saved) -> None:
        self._hold(*saved or (_TEXT, b""))

    def put(self, text: str) -> None:
        self._hold(_TEXT, text.encode())

    def holds(self, text: str) -> bool:
        return self._read(_TEXT) == text.encode()

    def _hold(self, format: str, data: bytes) -> None:
        """The program that owns the selection goes into the background, perhaps before it does."""
        if self._write(format, data) is not None:
            deadline = time.monotonic() + _ANSWER_S
            while time.monotonic() < deadline:
                if (self._read(format) or b"") == data:
                    return
                time.sleep(0.01)
        raise StudioError(
            f"The text has to be pasted, but the clipboard cannot be used. Install {self._package}."
        )

    @abstractmethod
    def _formats(self) -> bytes | None: ...

    @abstractmethod
    def _read(self, format: str) -> bytes | None: ...

    @abstractmethod
    def _write(self, format: str, data: bytes) -> bytes | None: ...


class X11Selection(Selection):
    _package = "xclip"

    def _formats(self) -> bytes | None:
        return self._read("TARGETS")

    def _read(self, format: str) -> bytes | None:
        return output_of(self._xclip("-out", format), timeout_s=_ANSWER_S)

    def _write(self, format: str, data: bytes) -> bytes | None:
        return output_of(self._xclip("-in", format), data)

    def _xclip(self, direction: str, format: str) -> list[str]:
        return ["xclip", direction, "-selection", self._name, "-target", format]


class WaylandSelection(Selection):
    _package = "wl-clipboard"

    def _formats(self) -> bytes | None:
        return self._run("wl-paste", "--list-types")

    def _read(self, format: str) -> bytes | None:
        return self._run("wl-paste", "--no-newline", "--type", _mime_type(format))

    def _write(self, format: str, data: bytes) -> bytes | None:
        options = ("--type", _mime_type(format)) if data else ("--clear",)
        return self._run("wl-copy", *options, given=data)

    def _run(self, *command: str, given: bytes | None = None) -> bytes | None:
        which = ("--primary",) if self._name == "primary" else ()
        return output_of((*command, *which), given, _ANSWER_S)


def _mime_type(format: str) -> str:
    return "text/plain;charset=utf-8" if format == _TEXT else format
