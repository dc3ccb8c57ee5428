"""What a command leaves beside its output when it is stopped while writing."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support import ROOT

# A command that has begun its file, and finishes it when it is given a line.
WRITE = """
import sys
from pathlib import Path
from studio.cli import main
from studio.cli.commands import say
from studio.files import atomic_write

def write(studio, text, options, out, subtitles):
    with atomic_write(out.path) as partial:
        partial.write_text("sound")
        print("writing", flush=True)
        sys.stdin.readline()

say._speak = write
main(["say", "Hello", "-o", sys.argv[1]])
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")


@contextmanager
def writing(out, prefix=""):
    out.parent.mkdir(exist_ok=True)
    command, pipe = [sys.executable, "-c", prefix + WRITE, out], subprocess.PIPE
    env = os.environ | {"STUDIO_HOME": str(out.parent.with_name("home"))}
    with subprocess.Popen(
        command, cwd=ROOT, env=env, stdin=pipe, stdout=pipe, text=True
    ) as process:
        assert process.stdout.readline() == "writing\n"
        yield process


def names(folder):
    return sorted("partial" if path.suffix == ".part" else path.name for path in folder.iterdir())


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_a_clean_folder(tmp_path, name):
    default = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)"
    with writing(out := tmp_path / "out/a.wav", default) as process:
        process.send_signal(number := getattr(signal, name))
        assert process.wait() == 128 + number
    assert names(out.parent) == []


@posix
def test_a_command_under_nohup_goes_on(tmp_path):
    ignore = "import signal; signal.signal(signal.SIGHUP, signal.SIG_IGN)"
    with writing(out := tmp_path / "out/a.wav", ignore) as process:
        process.send_signal(signal.SIGHUP)
        process.communicate("\n")
    assert names(out.parent) == ["a.wav"]


def test_the_next_write_sweeps_what_a_kill_left_and_spares_a_running_command(tmp_path):
    folder = tmp_path / "out"
    with writing(folder / "running.wav") as running:
        with writing(folder / "killed.wav") as killed:
            killed.kill()
        (folder / ".download.part").touch()
        assert names(folder) == ["partial"] * 3
        with writing(folder / "next.wav") as process:
            process.communicate("\n")
        running.communicate("\n")
    assert sorted(path.name for path in folder.iterdir()) == [
        ".download.part",
        "next.wav",
        "running.wav",
    ]
