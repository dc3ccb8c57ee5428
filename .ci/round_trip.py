"""Speak a sentence and transcribe it, through the server and by command. A wrong word fails.

The arguments are the studio's command: `.ci/round_trip.py python launch.py`.
"""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

LAUNCH = sys.argv[1:]
SENTENCE = "The morning train was late again. We walked home along the river."
RECOGNISER = "whisper-base"


def expect(how: str, heard: str) -> None:
    print(f"{how}: {heard.strip()}", flush=True)
    if re.findall(r"\w+", heard.lower()) != re.findall(r"\w+", SENTENCE.lower()):
        sys.exit(f"Error: that should have been: {SENTENCE}")


def by_command(folder: Path) -> None:
    subprocess.run([*LAUNCH, "say", SENTENCE, "-o", folder / "voilà 北京.mp3"], check=True)
    transcribe = [*LAUNCH, "transcribe", folder / "*.mp3", "--model", RECOGNISER]
    expect("By command", subprocess.check_output(transcribe, encoding="utf-8"))


def through_the_server() -> None:
    # As in the README, with no arguments. Windows has no `true` to stand in for the browser.
    serve = [*LAUNCH, "serve", "--no-browser"] if os.name == "nt" else LAUNCH
    env = {**os.environ, "BROWSER": "true", "STUDIO_PORT": "0"}
    with subprocess.Popen(serve, env=env, stdout=subprocess.PIPE, encoding="utf-8") as server:
        if not (address := re.search(r"http://\S+", server.stdout.readline())):
            sys.exit("Error: the server did not start.")
        try:
            with httpx.Client(base_url=address[0], timeout=600, trust_env=False) as api:
                call(api)
        finally:
            first = psutil.Process(server.pid)
            for process in [*first.children(recursive=True), first]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def call(api: httpx.Client) -> None:
    if "Speech Studio" not in api.get("/").raise_for_status().text:
        sys.exit("Error: the server shows no page.")
    # Windows' registry can give scripts a type that browsers refuse to run.
    script = api.get("/studio/assets/js/kit/player.js").raise_for_status()
    if "javascript" not in script.headers["content-type"]:
        sys.exit(f"Error: scripts are served as {script.headers['content-type']}.")
    request = {"model": "kokoro", "voice": "af_heart", "input": SENTENCE}
    speech = api.post("/v1/audio/speech", json=request).raise_for_status()
    upload = {"file": ("voilà.mp3", speech.content)}
    heard = api.post("/v1/audio/transcriptions", files=upload, data={"model": RECOGNISER})
    expect("Through the server", heard.raise_for_status().json()["text"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["STUDIO_HOME"] = str(Path(scratch, "home"))
        through_the_server()
        by_command(Path(scratch))
