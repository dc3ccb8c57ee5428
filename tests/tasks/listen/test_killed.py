"""Work under way, in a studio that is really killed or stopped."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest
import soundfile

from tests.listening import MODEL, THURSDAY, TWO_LINES, realtime, scene, wav
from tests.support import wait_until, words


@contextmanager
def serving(home):
    """A studio's process, its address and a client. Leaving the block kills it."""
    process = subprocess.Popen(
        [sys.executable, "-m", "studio", "serve", "--port", "0", "--no-browser"],
        env={**os.environ, "STUDIO_HOME": str(home)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )
    with process:
        try:
            url = re.search(r"http\S+", process.stdout.readline())[0]
            with httpx.Client(base_url=f"{url}/studio/page", timeout=120, trust_env=False) as page:
                yield process, url, page
        finally:
            process.kill()


def call(page, function, /, **arguments):
    return page.post(f"/transcribe/{function}", json=arguments).raise_for_status().json()


def text_of(page, transcript):
    return " ".join(line["text"] for line in call(page, "opened", transcript=transcript)["lines"])


def drop(page, path):
    sent = page.post("/upload", files={"file": (path.name, path.read_bytes())}).json()
    return call(page, "add", **sent, options={"model": MODEL})


def test_captions_their_recording_and_the_queue_outlast_a_kill_and_a_stop(studio, tmp_path):
    home, speech = tmp_path / "home", scene(studio, THURSDAY, 1.5, TWO_LINES)
    (broken := tmp_path / "notes.wav").write_text("Not audio at all.")
    long = wav(tmp_path / "long.wav", scene(studio, *[TWO_LINES] * 600))
    short = wav(tmp_path / "short.wav", scene(studio, THURSDAY, 1))
    with serving(home) as (process, url, page), realtime(url) as client:
        client.start(keep_recording=True, delay_s=10.0)
        client.append(speech)
        while "walked" not in client.until("transcription.partial")["text"]:
            pass
        assert "walked" not in "".join(event.get("delta", "") for event in client.events)
        _, long_id, short_id = (drop(page, path) for path in (broken, long, short))
        wait_until(lambda: call(page, "queue")[1]["job"], 120)
        process.kill()

    def is_going_on():
        failed, first, second = call(page, "queue")
        assert "notes.wav is not audio" in failed["failure"]["message"]
        assert (first["failure"], second["failure"], second["job"]) == (None, None, None)
        return first["job"]

    with serving(home) as (process, _, page):
        wait_until(is_going_on, 120)
        (live,) = wait_until(
            lambda: [one for one in call(page, "listed", query="", limit=9) if not one["writer"]]
        )
        text = text_of(page, live["id"])
        assert words(text)[:12] == words(f"{THURSDAY} {TWO_LINES}")[:12]
        assert "stopped while it was listening" in live["notices"][0]["message"]
        kept = soundfile.info(home / "recordings" / f"{live['id']}.flac")
        assert kept.duration == pytest.approx(speech.seconds, abs=0.6)
        process.terminate()
        assert "Traceback" not in process.communicate()[1]

    with serving(home) as (_, _, page):
        wait_until(is_going_on, 120)
        call(page, "remove", files=[long_id])
        wait_until(lambda: len(call(page, "queue")) == 1, 120)
        assert words(text_of(page, short_id)) == words(THURSDAY)
        assert call(page, "opened", transcript=long_id) is None
    assert len(list(home.glob("waiting/*"))) == 2 and not list(home.glob("live/*"))
