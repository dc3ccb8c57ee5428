import json
import socket
from contextlib import ExitStack

import httpx
import pytest

from studio.api import limits
from studio.errors import BadInput
from studio.library.voices import Voice
from studio.server import Server
from tests.support import wait_until

SPEECH = "/v1/audio/speech"


def body(text, **more):
    return {"model": "scripted", "input": text, "response_format": "pcm", **more}


@pytest.fixture
def api(scripted_studio, serve_api):
    client = serve_api(studio := scripted_studio(max_queue=2), announce=True)
    client.studio = studio
    return client


def states(api):
    return [worker["state"] for worker in api.get("/health").json()["workers"]]


@pytest.mark.parametrize("fault", ["raise", "die", "babble"])
def test_a_failure_midway_is_never_a_finished_file(api, fault):
    with pytest.raises(httpx.RemoteProtocolError):
        api.post(SPEECH, json=body(fault, store=True))
    lines = api.post(SPEECH, json=body(fault, stream_format="sse")).text.split("\n\n")
    assert json.loads(lines[-2][6:])["type"] == "error"
    whole = api.post(SPEECH, json=body(fault, response_format="wav"))
    assert whole.status_code == 500 and whole.json()["error"]["type"] == "server_error"
    assert len(api.post(SPEECH, json=body("Fine.")).content) == 24000
    assert api.studio.library.takes.search() == []
    assert list(api.studio.scratch.folder.iterdir()) == []


@pytest.mark.parametrize(("text", "status"), [("refuse", 400), ("mute", 500)])
def test_a_failure_before_any_audio_has_its_status(api, text, status):
    assert api.post(SPEECH, json=body(text, response_format="mp3")).status_code == status


@pytest.mark.parametrize("format", ["pcm", "wav"])
def test_a_caller_that_leaves_frees_its_worker(api, format):
    api.post(SPEECH, json=body("Warm."))
    with ExitStack() as stack:
        if format == "wav":
            stack.enter_context(pytest.raises(httpx.ReadTimeout))
        request = body("dawdle", response_format=format)
        # A WAV is sent only once it is whole, so its caller gives up waiting.
        timeout_s = 1 if format == "wav" else 60
        stack.enter_context(api.stream("POST", SPEECH, json=request, timeout=timeout_s))
        assert states(api) == ["busy"]
    wait_until(lambda: states(api) == ["ready"], timeout_s=10)
    wait_until(lambda: not list(api.studio.scratch.folder.iterdir()))


def test_a_full_queue_answers_429_and_then_recovers(api):
    with ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(api.stream("POST", SPEECH, json=body("dawdle")))
        refused = api.post(SPEECH, json=body("Hello."))
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "2")
        assert states(api) == ["busy"]
    wait_until(lambda: api.post(SPEECH, json=body("Hello.")).is_success)


def test_odd_values_in_any_field_never_get_a_server_error(api):
    odd = [
        None,
        "",
        "\x00",
        "\ud800 x",
        "../..",
        "é\r\nX: y",
        -1,
        1e308,
        10**30,
        [],
        {"id": 1},
        True,
    ]
    fields = ["input", "model", "voice", "speed", "seed", "preset", "language", "instructions"]
    fields += ["options", "stream", "stream_format", "store"]
    statuses = set()
    for field in fields:
        for value in odd:
            request = body("Hello.", store=True) | {field: value}
            headers = {"Content-Type": "application/json"}
            response = api.post(SPEECH, content=json.dumps(request), headers=headers)
            assert response.status_code < 500, (field, value)
            assert response.is_success or response.json()["error"]["message"]
            statuses.add(response.status_code)
    assert statuses == {200, 400, 404}


def test_a_second_server_on_one_home_names_the_first(api, fresh_studio):
    second = Server(fresh_studio(port=api.base_url.port), page=False)
    assert second.port != api.base_url.port
    with pytest.raises(BadInput, match=f"already running.*:{api.base_url.port}"), second.running():
        pass
    assert api.get("/health").is_success


def test_a_streamed_take_is_named_in_its_headers(api):
    reply = api.post(SPEECH, json=body("One. Two.", response_format="mp3", store=True))
    assert "content-length" not in reply.headers
    assert api.studio.library.takes.get(reply.headers["X-Studio-Take"]).text == "One. Two."


def test_what_proofing_finds_reaches_the_caller_of_an_mp3(studio, api):
    asked = body("First sentence. Second sentence.", response_format="mp3", proof=True)
    assert "Second" in api.post(SPEECH, json=asked).headers["X-Studio-Notice"]
    streamed = api.post(SPEECH, json=asked | {"stream": True})
    assert "content-length" not in streamed.headers and "sse" in streamed.headers["X-Studio-Notice"]


def test_a_body_that_stops_coming_gives_its_place_back(api, monkeypatch):
    monkeypatch.setattr(limits, "BODY_SILENCE_S", 0.2)
    head = f"POST {SPEECH} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 100\r\n\r\n{{"
    with ExitStack() as stack:
        for _ in range(2):
            caller = stack.enter_context(
                socket.create_connection(("127.0.0.1", api.base_url.port), 60)
            )
            caller.sendall(head.encode())
            assert b" 408 " in caller.recv(100)
        assert api.post(SPEECH, json=body("Hello.")).is_success


def test_refusals_stay_small_and_name_their_kind(api):
    reply = api.post(SPEECH, json=body("Hi.", preset="x" * 10**6))
    assert len(reply.content) < 2500 and "Choose one of" in reply.text
    reply = api.post(SPEECH, json=body("Hi.", more=[{}] * 10**6))
    assert (reply.status_code, reply.json()["error"]["code"]) == (413, "too_large")


def test_a_take_whose_file_is_damaged_or_gone_says_so(api):
    take_id = api.post(SPEECH, json=body("One. " * 12, store=True)).headers["X-Studio-Take"]
    path = api.studio.library.takes.get(take_id).path
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert (
        "missing or damaged" in api.get(f"/studio/takes/{take_id}.wav").json()["error"]["message"]
    )
    path.unlink()
    reply = api.get(f"/studio/takes/{take_id}.flac")
    assert reply.status_code == 404 and "Speak its text again" in reply.text


def test_a_voice_without_its_recording_is_not_exported(api):
    voice = api.studio.library.voices.add(Voice("Lost", transcript="Hi."))
    assert "The recording of 'Lost'" in api.get(f"/studio/voices/{voice.id}/export").text
