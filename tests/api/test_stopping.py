"""A studio that is stopped or killed in the middle of a request that stores nothing."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from tests.listening import video
from tests.scripted_engine import tone
from tests.support import ROOT, wait_until

# A server whose second take never ends, so that the request is under way for as long as needed.
SERVE = """
import time
from studio.cli import main
from studio.tasks.projects.line_takes import TakeMaker
from tests.scripted_engine import tone

def make(self, row):
    self._projects.takes.add(row.project, row.take_key, "", tone(1))
    while not self._context.cancelled:
        time.sleep(0.02)

TakeMaker.prepare, TakeMaker.make = lambda self: self._projects.get(self._project_id), make
main(["serve", "--api-only", "--port", "0"])
"""
SECRET = "The password is marzipan."


@contextmanager
def in_the_middle(route, home):
    """The server's process, and the reply to come."""
    files = {"file": ("a.txt", SECRET)}
    if route == "video/dubs":
        film = video(home.with_name("a.webm"), ("eng", tone(3))).read_bytes()
        cues = f"00:00:01,000 --> 00:00:02,000\n{SECRET}\n"
        files = {"file": ("a.webm", film), "subtitles": ("a.srt", cues)}
    env = {"STUDIO_HOME": str(home), "STUDIO_WEIGHTS_DIR": str(home.with_name("no weights"))}
    with (
        ThreadPoolExecutor() as pool,
        subprocess.Popen(
            [sys.executable, "-c", SERVE],
            env=os.environ | env | {"STUDIO_AUTO_DOWNLOAD": "false"},
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process,
    ):
        try:
            url = re.search(r"http\S+", process.stdout.readline())[0] + f"/v1/{route}"
            data = {"response_format": "webm" if route == "video/dubs" else "wav"}
            reply = pool.submit(
                httpx.post, url, files=files, data=data, timeout=120, trust_env=False
            )
            wait_until(lambda: reply.done() or any(home.glob("projects/*/*.flac")), 120)
            assert not reply.done(), reply.result().text
            yield process, reply
        finally:
            process.kill()


def assert_nothing_is_left(home):
    assert list(home.glob("projects/*")) == []
    files = [path for path in home.rglob("*") if path.is_file() and path.suffix != ".lock"]
    assert [path for path in files if b"marzipan" in path.read_bytes()] == []


@pytest.mark.parametrize("route", ["audio/documents", "video/dubs"])
def test_nothing_of_a_request_outlasts_a_kill(fresh_studio, tmp_path, route):
    with in_the_middle(route, home := tmp_path / "home") as (process, _):
        # Another studio on the same home neither lists the project nor takes it away.
        assert fresh_studio().library.projects.all() == []
        assert any(home.glob("projects/*/*.flac"))
        process.kill()
        process.wait()
    assert fresh_studio().library.projects.all() == []
    assert_nothing_is_left(home)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send a process SIGTERM")
def test_stopping_the_server_gives_a_clear_error_and_no_traceback(tmp_path):
    with in_the_middle("audio/documents", home := tmp_path / "home") as (process, reply):
        process.terminate()
        assert "Traceback" not in process.communicate()[1]
    assert reply.result().status_code == 503
    assert "The studio was stopped" in reply.result().json()["error"]["message"]
    assert_nothing_is_left(home)
