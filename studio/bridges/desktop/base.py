"""What dictation needs from each kind of desktop."""

import os
import subprocess
import sys
from collections.abc import Sequence
from typing import Any, Literal, Protocol

Key = Literal["paste", "backspace", "enter"]


class Clipboard(Protocol):
    def save(self) -> Any:
        """The contents, in a form that `restore` takes."""

    def restore(self, saved: Any) -> None: ...

    def put(self, text: str) -> None:
        """Hold the text by the time this returns. If possible, keep it out of any history."""

    def holds(self, text: str) -> bool: ...


class Desktop(Protocol):
    @property
    def clipboards(self) -> Sequence[Clipboard]:
        """All that the paste key may read."""

    def check(self) -> None:
        """Raise if some text could not be typed."""

    def type(self, text: str) -> bool:
        """Send the text as keystrokes. False, with nothing sent, if they might arrive wrong."""

    def press(self, key: Key, times: int = 1) -> None: ...

    def idle_s(self) -> float | None:
        """The time since the last keyboard or mouse input, ours included. None if unknown."""

    def focus(self) -> object:
        """A value that changes when another window takes the focus. None if unknown."""


def output_of(
    command: Sequence[str], given: bytes | None = None, timeout_s: float = 20
) -> bytes | None:
    """None if the program is missing or fails.

    The output of one that is given input is not read, since a clipboard's owner keeps it open.
    """
    # A keyboard shortcut may run with no locale, and these programs then accept only ASCII.
    locale = {"LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"}
    try:
        done = subprocess.run(
            command,
            input=given or b"",
            stdout=subprocess.PIPE if given is None else subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | locale,
            timeout=timeout_s,
            # Ctrl-C must not leave a key held down, or end the clipboard's owner.
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout or b""
