"""Use the page and each main job once, with the studio's processes traced.

Arguments: a working folder, and a recording of a person. This script and the browser are not
traced, so the page's requests are checked here.
"""

import base64
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

from studio.audio.decode import decode
from tests.listening import RATE, video
from tests.privacy.network_watch import traced
from tests.support import QUIET_BROWSER, find_chromium, words

SENTENCE = "The morning train was late again."


def visit_every_tab(url):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET_BROWSER)
        page, requested = browser.new_page(), []
        page.set_default_timeout(120_000)
        page.on("request", lambda request: requested.append(request.url))
        page.goto(url)
        page.wait_for_selector("body[data-tab]")
        for tab in page.get_by_role("tab").all():
            tab.click()
    assert [one for one in requested if not one.startswith((url, "data:", "blob:"))] == []


def caption(url, pcm):
    with connect(url.replace("http", "ws") + "/v1/realtime", proxy=None) as socket:
        for event in (
            {"type": "session.update", "model": "whisper-base"},
            {"type": "input_audio_buffer.commit"},
            {"type": "input_audio_buffer.append", "audio": base64.b64encode(pcm).decode()},
            {"type": "input_audio_buffer.commit", "final": True},
        ):
            socket.send(json.dumps(event))
        ends = ("transcription.done", "error")
        return next(event for event in map(json.loads, socket) if event["type"] in ends)["text"]


def call_every_job(api, folder, recording):
    def post(route, **request):
        reply = api.post(f"/v1/{route}", **request)
        assert reply.is_success, reply.text
        return reply

    def transcribe(content, **fields):
        return post("audio/transcriptions", files={"file": content}, data=fields).json()["text"]

    raw = {"input": SENTENCE, "response_format": "pcm", "sample_rate": 16000}
    assert "train" in words(caption(str(api.base_url), post("audio/speech", json=raw).content))
    assert transcribe(recording.read_bytes(), speakers="auto")

    form = {"name": "Reader", "consent": "The speaker agreed."}
    post("audio/voices", files={"audio_sample": recording.read_bytes()}, data=form)
    cloned = post("audio/speech", json={"input": SENTENCE, "voice": "Reader"}).content
    assert "train" in words(transcribe(cloned))

    page = f'<main><img src="http://pictures.invalid/a.png"><p>{SENTENCE}</p></main>'
    book = post("audio/documents", files={"file": ("page.html", f"<html>{page}</html>")}).content
    assert "train" in words(transcribe(book))

    (folder / "said.mp3").write_bytes(book)
    film = video(folder / "film.mkv", ("eng", decode(folder / "said.mp3", RATE)))
    assert post(
        "video/dubs", files={"file": film.read_bytes()}, data={"response_format": "mkv"}
    ).content


def main(folder, recording):
    studio = [*traced(folder / "trace"), sys.executable, "-m", "studio"]
    serve = [*studio, "serve", "--no-browser", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as tracer:
        url = re.search(r"http://[\d.:]+", tracer.stdout.readline())[0]
        try:
            visit_every_tab(url)
            with httpx.Client(base_url=url, timeout=600, trust_env=False) as api:
                call_every_job(api, folder, recording)
        finally:
            psutil.Process(tracer.pid).children()[0].send_signal(signal.SIGINT)
    for command in (
        ["perform", folder / "said.mp3", "-o", folder / "performed.wav"],
        ["ask", "Say hello.", "--model", "smollm2-135m", "--text-only"],
        ["models"],
        ["doctor"],
    ):
        subprocess.run([*studio, *command], check=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
