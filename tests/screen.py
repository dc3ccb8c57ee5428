"""A virtual X11 screen, with a terminal that records what is typed into it."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

from tests.support import need, wait_until

# The other tests' work must not starve the screen, which would lose keys. Without the right to do
# this, `nice` warns and goes on.
_AHEAD = ["nice", "-n", "-15"]


@contextmanager
def virtual_screen():
    """The variables that lead to it."""
    for program in ("Xvfb", "xdotool", "xclip", "xterm", "setxkbmap"):
        need(shutil.which(program), f"{program} is not installed")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen([*_AHEAD, *command], stdout=subprocess.PIPE, text=True) as server:
        try:
            display = f":{server.stdout.readline().strip()}"
            yield {"DISPLAY": display, "WAYLAND_DISPLAY": "", "XMODIFIERS": ""}
        finally:
            server.terminate()


@contextmanager
def terminal_on(screen, path):
    """A function that gives the text in a terminal under the pointer, after any backspaces."""
    env = os.environ | screen | {"LC_ALL": "C.UTF-8"}
    command = ["xterm", "-geometry", "400x200+0+0", "-e", "sh", "-c", 'stty -icanon; cat >"$0"']

    def text():
        keys, erased = path.read_text("utf-8", "ignore"), True
        while erased:
            keys, erased = re.subn("[^\b\x7f][\b\x7f]", "", keys)
        return keys

    with subprocess.Popen([*_AHEAD, *command, path], env=env) as terminal:
        try:
            wait_until(path.exists)
            search = ["xdotool", "search", "--sync", "--onlyvisible", "--class", "xterm"]
            subprocess.run(search, env=env, check=True, capture_output=True)
            yield text
        finally:
            terminal.terminate()
