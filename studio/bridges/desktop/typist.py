"""Typing at the cursor, by pasting where keystrokes cannot be trusted."""

import math
import time
from typing import Any, Literal

from studio.bridges.desktop.base import Clipboard, Desktop, Key

# A program reads the clipboard some time after the paste key, and does not say when. The next
# phrase waits the first time, and the user's own contents the second.
_BETWEEN_PASTES_S, _RESTORE_S = 0.4, 1.2
# Our own keystrokes may reach the system's idle timer this late.
_OWN_INPUT_S = 0.2
# Where the system does not report input, the cursor is assumed to stay put for this long.
_ASSUMED_S = 10.0

# Whether the cursor is still at the end of what was typed.
Cursor = Literal["unmoved", "moved", "unknown"]


class Typist:
    """Call `tidy` now and then, and `close` at the end, so that the clipboard is restored."""

    def __init__(self, desktop: Desktop) -> None:
        self._desktop = desktop
        self._saved: dict[Clipboard, Any] = {}
        self._pasted = ""
        self._pasted_at = self._typed_at = -math.inf
        self._focus: object = None

    def write(self, text: str) -> None:
        if text:
            if not self._desktop.type(text):
                self._paste(text)
            self._note_input()

    def press(self, key: Key, times: int = 1) -> None:
        if times:
            self._desktop.press(key, times)
            self._note_input()

    def cursor(self) -> Cursor:
        """Any key, mouse input or change of window since our last keystroke counts as a move."""
        now, idle_s = time.monotonic(), self._desktop.idle_s()
        if self._desktop.focus() != self._focus:
            return "moved"
        if idle_s is None:
            return "unmoved" if now - self._typed_at < _ASSUMED_S else "unknown"
        return "moved" if now - idle_s > self._typed_at + _OWN_INPUT_S else "unmoved"

    def tidy(self) -> None:
        if self._saved and time.monotonic() - self._pasted_at >= _RESTORE_S:
            saved, self._saved = self._saved, {}
            for clipboard, contents in saved.items():
                # Whatever the user has copied meanwhile stays.
                if clipboard.holds(self._pasted):
                    clipboard.restore(contents)

    def close(self) -> None:
        while self._saved:
            self._wait_after_paste(_RESTORE_S)
            self.tidy()

    def _paste(self, text: str) -> None:
        self._wait_after_paste(_BETWEEN_PASTES_S)
        for clipboard in self._desktop.clipboards:
            if not (clipboard in self._saved and clipboard.holds(self._pasted)):
                self._saved[clipboard] = clipboard.save()
        self._pasted = text
        for clipboard in self._desktop.clipboards:
            clipboard.put(text)
        self._desktop.press("paste")
        self._pasted_at = time.monotonic()

    def _wait_after_paste(self, seconds: float) -> None:
        time.sleep(max(0.0, self._pasted_at + seconds - time.monotonic()))

    def _note_input(self) -> None:
        self._typed_at, self._focus = time.monotonic(), self._desktop.focus()
