"""A document through the API and the SDK."""

import json
import threading
from contextlib import closing
from http.client import HTTPConnection

import pytest

from studio import sdk
from studio.audio.decode import decode
from studio.errors import Cancelled
from studio.tasks.projects import casting
from tests.support import wait_until

TEXT = "# Ebb\n\nIt cost $5.[^1]\n\n[^1]: Folio two.\n"


def test_the_api_shows_a_document_or_speaks_it_and_keeps_nothing(
    scripted_studio, serve_api, tmp_path
):
    client = serve_api(studio := scripted_studio())

    def post(name="a.md", **fields):
        files, data = {"file": (name, TEXT)}, {"model": "scripted", **fields}
        return client.post("/v1/audio/documents", files=files, data=data)

    (chapter,) = post(response_format="json", include="notes").json()["chapters"]
    spoken = [line["spoken"] for line in chapter["lines"]]
    assert (chapter["title"], spoken) == ("Ebb", ["Ebb", "It cost five dollars.", "Folio two."])
    answer = post(response_format="flac", sample_rate=16000)
    (tmp_path / "a.flac").write_bytes(answer.content)
    audio = decode(tmp_path / "a.flac")
    assert (audio.rate, audio.seconds) == (16000, pytest.approx(1.8, abs=0.01))
    assert "Left out of a.md: 1 note" in answer.headers["X-Studio-Notice"]
    assert studio.library.projects.all() == []
    assert "a.srt has no subtitle timings" in post("a.srt").json()["error"]["message"]


def test_the_sdk_reads_and_narrates_a_document(scripted_studio, tmp_path, monkeypatch):
    home = scripted_studio().settings.home
    monkeypatch.setenv("STUDIO_MODEL_FOLDERS", json.dumps({"scripted": str(tmp_path)}))
    (file := tmp_path / "a.md").write_text(TEXT)
    with sdk.SpeechStudio(home) as own:
        assert own.read(file)["chapters"][0]["lines"][1]["written"] == "It cost $5."
        with pytest.warns(sdk.StudioWarning, match="1 note"):
            seconds = own.narrate(file, tmp_path / "a.wav", model="scripted")
    assert sdk.load(tmp_path / "a.wav").seconds == pytest.approx(seconds, abs=0.01)


@pytest.mark.parametrize("format", ["json", "wav"])
def test_reading_stops_when_the_caller_leaves(scripted_studio, serve_api, monkeypatch, format):
    client, reading, stopped = serve_api(scripted_studio()), threading.Event(), threading.Event()

    def read_for_ever(path, *, context, **_):
        reading.set()
        try:
            wait_until(context.check)
        except Cancelled:
            stopped.set()
            raise

    monkeypatch.setattr(casting, "read_document", read_for_ever)
    request = client.build_request(
        "POST", "/v1/audio/documents", files={"file": b"Hi."}, data={"response_format": format}
    )
    with closing(HTTPConnection(client.base_url.host, client.base_url.port)) as connection:
        connection.request("POST", request.url.path, request.read(), dict(request.headers))
        assert reading.wait(60)
    assert stopped.wait(60)
