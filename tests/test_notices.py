"""Notices reach the user through every front end, even if the work then fails."""

import pytest

from studio import sdk
from studio.errors import BadInput
from studio.library.voices import Voice
from studio.text.transcript import Transcript
from tests.support import run_cli

# Too short for its encoding to be sure, and in a script that the voice cannot read.
RUSSIAN = "Да, он там.".encode("cp1251")


@pytest.fixture
def document(tmp_path):
    (path := tmp_path / "note.txt").write_bytes(RUSSIAN)
    return path


def test_a_failed_command_shows_its_notices(studio, document, tmp_path):
    flags = ("--voice", "af_heart", "-o", tmp_path / "a.wav")
    done = run_cli("say", "-f", document, *flags, home=tmp_path / "home")
    assert done.returncode and "cannot read" in done.stderr
    assert done.stderr.count("note.txt is not UTF-8") == 1


def test_a_failed_sdk_call_warns_at_the_callers_line(studio, document, tmp_path):
    with (
        sdk.SpeechStudio(tmp_path / "home") as own,
        pytest.warns(sdk.StudioWarning, match="not UTF-8") as caught,
        pytest.raises(BadInput, match="cannot read"),
    ):
        own.narrate(document, tmp_path / "a.wav", voice="af_heart")
    assert (caught[0].message.code, caught[0].filename) == ("encoding_guessed", __file__)


def test_a_failed_request_has_its_notices(studio, serve_api):
    files, data = {"file": ("note.txt", RUSSIAN)}, {"voice": "af_heart"}
    reply = serve_api(studio).post("/v1/audio/documents", files=files, data=data)
    assert reply.status_code == 400 and "not UTF-8" in reply.json()["error"]["notices"][0]
    assert reply.headers["X-Studio-Notice-Codes"] == "encoding_guessed"


def test_a_missing_model_names_its_download(fresh_studio, serve_api, tmp_path):
    client = serve_api(fresh_studio(weights_dir=tmp_path / "none", auto_download=False))
    error = client.post("/v1/audio/speech", json={"input": "Hi."}).json()["error"]
    assert error["details"]["action"] == {"kind": "download", "target": "kokoro"}
    assert "models pull kokoro" in error["message"] and "`" not in error["details"]["message"]


def test_notices_that_were_stored_as_strings_still_show(fresh_studio):
    library = fresh_studio().library
    talk = library.transcripts.add("Talk", Transcript(()), {}, {"notices": ["It is faint."]})
    library.voices.add(Voice("Duet", blend={"af_heart": 1}, warnings=("It is noisy.",)))
    notices = (
        *library.transcripts.get(talk).notes["notices"],
        *library.voices.get("Duet").warnings,
    )
    assert [notice.message for notice in notices] == ["It is faint.", "It is noisy."]
