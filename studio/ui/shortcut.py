"""The command for a keyboard shortcut that dictates on this computer, and how to set that up."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import platformdirs

from studio.paths import APP

# A shortcut does not read the shell's profile, and without these would not find the models.
_VARIABLES = ("HF_HOME", "HF_HUB_CACHE", "STUDIO_WEIGHTS_DIR", "STUDIO_CACHE_DIR")
_OPTIONS = {"continuous": "--continuous", "once": "--type"}

_WINDOWS = (
    "Right-click the desktop, choose New, Shortcut, and paste the command.",
    "Open the shortcut's Properties, and press your keys in Shortcut key.",
)
_MACOS = (
    "In Shortcuts, make a shortcut with the action Run Shell Script, and paste the command.",
    "In its details, choose Add Keyboard Shortcut.",
    "The first time, allow the microphone and Accessibility when macOS asks.",
)
_LINUX = "In your desktop's keyboard settings, add a custom shortcut, and paste the command."
_X11 = "Install `xdotool` and `xclip`."
_WAYLAND = "Install `wtype` and `wl-clipboard`."
_WITHOUT_WTYPE = "Install `ydotool` and `wl-clipboard`, and start `ydotoold`."


@dataclass(frozen=True)
class Shortcut:
    system: str
    # By mode: `continuous` or `once`.
    commands: dict[str, str]
    steps: tuple[str, ...]


def shortcut(
    home: Path,
    python: str = sys.executable,
    platform: str = sys.platform,
    environment: Mapping[str, str] = os.environ,
) -> Shortcut:
    # -P keeps a folder named `studio` in the working directory from being imported.
    arguments = ["-P", "-m", "studio", "dictate"]
    if home != platformdirs.user_data_path(APP, False):
        arguments += ["--home", str(home.absolute())]
    if platform == "win32":
        # Unlike python.exe, it opens no window that would take the focus.
        windowless = str(PureWindowsPath(python).with_name("pythonw.exe"))
        line = f'"{windowless}" {subprocess.list2cmdline(arguments)}'
        return Shortcut("Windows", _by_mode(line), _WINDOWS)
    variables = [f"{name}={environment[name]}" for name in _VARIABLES if environment.get(name)]
    line = shlex.join([*(["env", *variables] if variables else []), python, *arguments])
    commands = _by_mode(line)
    if platform == "darwin":
        # The shortcut must end, so that it can be run again to stop the dictation.
        commands["continuous"] += " >/dev/null 2>&1 &"
        return Shortcut("macOS", commands, _MACOS)
    needs = _X11
    if environment.get("WAYLAND_DISPLAY"):
        desktop = environment.get("XDG_CURRENT_DESKTOP", "")
        needs = _WITHOUT_WTYPE if "GNOME" in desktop or "KDE" in desktop else _WAYLAND
    return Shortcut("Linux", commands, (needs, _LINUX))


def _by_mode(line: str) -> dict[str, str]:
    return {mode: f"{line} {option}" for mode, option in _OPTIONS.items()}
