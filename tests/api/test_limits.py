"""Past a limit the refusal is clear, from a server whose memory is capped."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest

from studio.audio.clip import Audio
from studio.audio.encode import write_audio

CAP_MB = 700


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on a process's data")
    script = (
        f"import resource; resource.setrlimit(resource.RLIMIT_DATA, ({CAP_MB * 10**6},) * 2);"
        "from studio.cli import main; main(['serve', '--api-only', '--port', '0'])"
    )
    env = os.environ | {
        "STUDIO_HOME": str(tmp_path_factory.mktemp("capped")),
        "STUDIO_WEIGHTS_DIR": str(tmp_path_factory.mktemp("no weights")),
        "STUDIO_AUTO_DOWNLOAD": "false",
        "STUDIO_MAX_UPLOAD_MB": "50",
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http\S+", process.stdout.readline())[0]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield client
                assert client.get("/health").is_success
        finally:
            process.terminate()


def endless(start):
    yield start
    for _ in range(CAP_MB + 100):
        yield b"a" * 10**6


@pytest.mark.parametrize(
    ("path", "kind", "start", "limit"),
    [
        ("speech", "application/json", b'{"input": "', "32 MB"),
        (
            "transcriptions",
            "multipart/form-data; boundary=b",
            b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n',
            "50 MB",
        ),
    ],
    ids=["text", "upload"],
)
def test_a_body_larger_than_the_memory_is_refused(capped, path, kind, start, limit):
    headers = {"Content-Type": kind}
    response = capped.post(f"/v1/audio/{path}", content=endless(start), headers=headers)
    assert response.status_code == 413 and limit in response.json()["error"]["message"]


def test_a_text_past_the_limit_is_refused(capped):
    response = capped.post("/v1/audio/speech", json={"input": "1 " * 10**7})
    assert response.status_code == 413 and "say -f" in response.json()["error"]["message"]


def test_audio_past_the_limit_is_refused_from_its_header(capped, tmp_path):
    write_audio(path := tmp_path / "long.flac", [Audio.silence(1, 16000)], "flac", 16000)
    data = bytearray(path.read_bytes())
    # The low 32 bits of the header's count of samples.
    data[22:26] = (13 * 3600 * 16000).to_bytes(4)
    response = capped.post("/v1/audio/transcriptions", files={"file": bytes(data)})
    assert response.status_code == 413 and "12 hours" in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("path", "stated_mb", "limit"),
    [
        ("/v1/audio/documents", 1000, "200 MB"),
        ("/open-webui/v1/audio/transcriptions", 5000, "4096 MB"),
        ("/v1/audio/translations", 5000, "4096 MB"),
        ("/v1/audio/voices", 5000, "4096 MB"),
        ("/v1/video/dubs", 5000, "4096 MB"),
        ("/v1/audio/dictionary/import", 40, "32 MB"),
    ],
)
def test_each_route_refuses_from_the_stated_length_before_any_of_the_body(
    fresh_studio, serve_api, path, stated_mb, limit
):
    url = serve_api(fresh_studio()).base_url
    headers = {
        "Content-Type": "multipart/form-data; boundary=b",
        "Content-Length": stated_mb * 10**6,
    }
    with closing(HTTPConnection(url.host, url.port, timeout=30)) as connection:
        connection.request("POST", path, headers=headers)
        reply = connection.getresponse()
        assert reply.status == 413 and limit in json.load(reply)["error"]["message"]
