"""The user's desktop: its clipboard, and typing into the program that has the focus."""

import os
import sys

from studio.bridges.desktop.base import Desktop, output_of
from studio.errors import StudioError


def find_desktop() -> Desktop:
    if sys.platform == "win32":
        from studio.bridges.desktop.windows import Windows

        return Windows()
    elif sys.platform == "darwin":
        from studio.bridges.desktop.macos import MacOS

        return MacOS()
    else:
        from studio.bridges.desktop.linux import X11, wayland

        return wayland() if os.environ.get("WAYLAND_DISPLAY") else X11()


def copy(text: str) -> None:
    # Use a subprocess: otherwise xclip inherits our stdout and keeps it open while it owns the
    # clipboard.
    command = [sys.executable, "-X", "utf8", "-m", "pyperclip", "--copy"]
    if output_of(command, text.encode(), timeout_s=60) is None:
        raise StudioError(
            "The clipboard cannot be reached. It needs a desktop, and on Linux xclip, or "
            "wl-clipboard under Wayland."
        )
