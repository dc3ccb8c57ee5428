"""Run the set-up's commands, showing one line for each step and logging their output."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from bootstrap.places import LOG, ROOT


class Failed(Exception):
    """The launcher cannot go on. The message says why, and what to do."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def output_of(*command: str | Path) -> str:
    """What a command prints, or nothing if it is missing or fails."""
    env = {**os.environ, "PYTHONIOENCODING": "utf-8"}
    try:
        done = subprocess.run(command, capture_output=True, env=env, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()


def awaited(output: str) -> str:
    """The large downloads that uv has announced and not finished."""
    begun = dict(re.findall(r"^Downloading (\S+) (\(.+\))", output, re.MULTILINE))
    done = re.findall(r"^ Downloaded (\S+)", output, re.MULTILINE)
    left = [f"{name} {size}" for name, size in begun.items() if name not in done]
    return f"{len(done)} of {len(begun)} large files; fetching {', '.join(left)}" if left else ""


class Steps:
    def __init__(self, count: int) -> None:
        self._count, self._number, self._began = count, 0, time.monotonic()
        # What the latest command printed.
        self.output = ""
        LOG.write_bytes(b"")

    def begin(self, title: str) -> None:
        self._number += 1
        self._began = time.monotonic()
        say(f"[{self._number}/{self._count}] {title}")

    def run(self, *command: str | Path, env: Mapping[str, str] = {}) -> bool:
        """Whether the command succeeded."""
        with (
            LOG.open("ab", buffering=0) as log,
            LOG.open(encoding="utf-8", errors="replace") as new,
        ):
            log.write(f"\n$ {' '.join(map(str, command))}\n".encode(errors="replace"))
            new.read()
            self.output = ""
            env = {**os.environ, "PYTHONIOENCODING": "utf-8", "NO_COLOR": "1", **env}
            try:
                process = subprocess.Popen(command, cwd=ROOT, env=env, stdout=log, stderr=log)
            except OSError as error:
                log.write(f"{error}\n".encode(errors="replace"))
            else:
                self._watch(process, new.read)
                if process.returncode == 0:
                    return True
                log.write(f"It ended with status {process.returncode}.\n".encode())
            self.output += new.read()
            return False

    def _watch(self, process: subprocess.Popen[bytes], read: Callable[[], str]) -> None:
        try:
            while process.returncode is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.5)
                self.output += read()
                _show(f"      {time.monotonic() - self._began:.0f} s  {awaited(self.output)}")
        finally:
            process.kill()
            process.wait()
            _show("")

    def failure(self, what: str, advice: str, cause: str = "") -> Failed:
        """Shows the end of `cause`, or else of the latest command's output."""
        # pip follows the cause with a dozen lines of general advice.
        lines = [line for line in (cause or self.output).splitlines() if line.strip()]
        last = "".join(f"    {line}\n" for line in lines[-16:])
        return Failed(f"{what}:\n{last}{advice} The whole output is in {LOG}.")


def _show(status: str) -> None:
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(f"\r{status[:width]:{width}}\r", end="", file=sys.stderr, flush=True)
