import base64
import json
import random

import pytest
from websockets.exceptions import ConnectionClosed

from studio.audio.resample import resample
from tests.listening import MODEL, THURSDAY, TWO_LINES, realtime, scene
from tests.support import wait_until, words


def test_a_client_written_for_vllm(studio, server):
    before = studio.library.transcripts.search()
    with realtime(server) as client:
        assert client.events[0]["id"]
        # vLLM's clients name the model by its repository.
        client.start(model="openai/whisper-base")
        client.append(scene(studio, TWO_LINES))
        done = client.finish()
    deltas = [event["delta"] for event in client.events if event["type"] == "transcription.delta"]
    assert words(done["text"]) == words(TWO_LINES)
    assert "".join(deltas) == done["text"]
    usage = done["usage"]
    assert usage["total_tokens"] == usage["prompt_tokens"] + usage["completion_tokens"] > 0
    assert done["transcript_id"] is None
    assert studio.library.transcripts.search() == before


def test_speech_is_stored_when_asked(studio, server):
    with realtime(server) as client:
        client.start(store=True)
        client.append(scene(studio, THURSDAY))
        done = client.finish()
    assert studio.library.transcripts.get(done["transcript_id"]).text == done["text"]


def test_streams_at_any_rate_in_odd_frames_share_one_socket(studio, server):
    audio = scene(studio, THURSDAY, 0.05)
    with realtime(server) as client:
        for rate, n_samples in [(16000, 331), (44100, 1001), (48000, 7919)]:
            client.start(sample_rate=rate, language="en", store=False)
            client.append(resample(audio, rate), n_samples)
            done = client.finish()
            assert words(done["text"]) == words(THURSDAY)
            assert done["transcript_id"] is None


def test_a_stream_without_audio_ends_with_no_text(server):
    with realtime(server) as client:
        client.start()
        done = client.finish()
    assert (done["text"], done["transcript_id"]) == ("", None)


def test_a_lost_connection_keeps_every_word_and_the_recording(studio, server):
    transcripts = studio.library.transcripts
    before = {stored.id for stored in transcripts.search()}
    with realtime(server) as client:
        client.start(keep_recording=True)
        client.append(scene(studio, THURSDAY))

    def kept():
        return [s for s in transcripts.search() if s.id not in before and s.recording]

    (stored,) = wait_until(kept, 120)
    assert words(stored.text) == words(THURSDAY)
    assert stored.recording.stat().st_size > 1000


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("{", "invalid_json"),
        ("[" * 100_000, "invalid_json"),
        ("[]", "invalid_event"),
        (b"\x00\x01", "invalid_event"),
        ({"type": "response.create"}, "unknown_event"),
        ({"type": "input_audio_buffer.append"}, "invalid_event"),
        ({"type": "input_audio_buffer.append", "audio": "%%"}, "invalid_audio"),
        ({"type": "input_audio_buffer.append", "audio": "AA=="}, "invalid_audio"),
        ({"type": "input_audio_buffer.append", "audio": "A" * 15_000_004}, "too_large"),
        ({"type": "input_audio_buffer.commit", "final": "yes"}, "invalid_event"),
        ({"type": "session.update", "sample_rate": 10**9}, "invalid_event"),
        ({"type": "session.update", "model": "nothing"}, "model_not_found"),
        ({"type": "session.update", "model": "kokoro"}, "invalid_request"),
        ({"type": "session.update", "preset": "nothing"}, "not_found"),
        ({"type": "session.update", "language": "Klingon"}, "invalid_request"),
        ({"type": "session.update", "prompt": "x" * 5000}, "too_large"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_bad_message_gets_an_error_and_the_socket_goes_on(server, message, code):
    with realtime(server) as client:
        client.socket.send(json.dumps(message) if isinstance(message, dict) else message)
        error = client.receive()
        assert (error["type"], error["code"]) == ("error", code)
        assert isinstance(error["error"], str)
        client.start()
        assert client.finish()["model"] == MODEL


def test_audio_after_a_refused_session_goes_to_no_other_model(studio, server):
    with realtime(server) as client:
        client.send("session.update", model="nothing")
        client.append(scene(studio, THURSDAY))
        client.send("input_audio_buffer.commit", final=True)
        codes = [client.receive()["code"], client.receive()["code"]]
    assert codes == ["model_not_found", "model_not_validated"]


def test_a_frame_past_the_limit_closes_the_socket(server):
    with realtime(server) as client, pytest.raises(ConnectionClosed) as closed:
        client.socket.send("x" * (16 * 2**20 + 1))
        client.receive()
    # The reset can overtake the closing frame, since the client is still sending.
    assert closed.value.rcvd is None or closed.value.rcvd.code == 1009


def _damaged(chance):
    junk = [None, True, -1, 1e308, 10**30, "", "\ud800", "\x00", "../x", [], {}, {"type": 1}]
    fields = "type model sample_rate language prompt translate chinese delay_s preset store audio"
    event = chance.choice(
        [
            {"type": "session.update", "model": MODEL, "sample_rate": 48000, "store": False},
            {"type": "input_audio_buffer.commit", "final": chance.random() < 0.3},
            {
                "type": "input_audio_buffer.append",
                "audio": base64.b64encode(chance.randbytes(chance.randrange(4000))).decode(),
            },
        ]
    )
    if chance.random() < 0.6:
        event[chance.choice(fields.split())] = chance.choice(junk)
    text = json.dumps(event)
    at = chance.randrange(len(text))
    return chance.choice([text, text, text, text[:at], text[:at] + "é" + text[at + 1 :]])


def test_damaged_messages_neither_crash_nor_hang_it(studio, server):
    chance = random.Random(5)
    with realtime(server) as client:
        for _ in range(400):
            client.socket.send(_damaged(chance))
        client.send("the end")
        while "'the end'" not in client.receive().get("error", ""):
            pass
    codes = {event["code"] for event in client.events if event["type"] == "error"}
    assert {"invalid_json", "invalid_event", "invalid_audio"} <= codes
    assert "processing_error" not in codes
    with realtime(server) as client:
        client.start()
        client.append(scene(studio, THURSDAY))
        assert words(client.finish()["text"]) == words(THURSDAY)


def test_a_stream_that_sends_nothing_ends_and_more_audio_starts_another(
    studio, server, monkeypatch
):
    audio = scene(studio, THURSDAY)
    with realtime(server) as client:
        with monkeypatch.context() as patch:
            patch.setattr("studio.api.realtime.vllm_connection.IDLE_S", 0.1)
            client.start(store=False)
            client.until("transcription.done")
        assert any("without audio" in event.get("message", "") for event in client.events)
        client.events.clear()
        client.append(audio)
        assert words(client.finish()["text"]) == words(THURSDAY)
