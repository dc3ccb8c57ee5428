"""OpenAI's Realtime transcription, through the `openai` package, checked against its types."""

import base64
import io
import json
from contextlib import contextmanager

import psutil
import pytest
import soundfile
from openai import OpenAI
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter
from websockets.sync.client import connect

from studio.audio.resample import resample
from tests.listening import MODEL, THURSDAY, Realtime, blocks, realtime, scene
from tests.support import wait_until, words

TRAIN = "The morning train was late again."
TEXT = "conversation.item.input_audio_transcription"
TYPES = TypeAdapter(RealtimeServerEvent)


class Agent:
    def __init__(self, connection):
        self.connection, self.events = connection, []

    def update(self, session=None, **sound):
        sound.setdefault("transcription", {"model": MODEL, "language": "en"})
        session = {"type": "transcription", "audio": {"input": sound}, **(session or {})}
        self.connection.session.update(session=session)
        return self.until("session.updated")

    def append(self, audio):
        for block in blocks(resample(audio, 24000), 1201):
            self.connection.input_audio_buffer.append(
                audio=base64.b64encode(block.to_pcm16()).decode()
            )

    def commit(self):
        self.connection.input_audio_buffer.commit()
        return self.until(f"{TEXT}.completed")

    def until(self, kind):
        while True:
            self.events.append(event := json.loads(self.connection.recv_bytes()))
            TYPES.validate_python(event)
            if event["type"] == kind:
                return event
            assert "error" not in event, event

    def of(self, kind):
        return [event for event in self.events if event["type"].endswith(kind)]


@contextmanager
def agent(server, **query):
    client = OpenAI(base_url=f"{server}/v1", api_key="unused")
    with client.realtime.connect(extra_query=query) as connection:
        opened = Agent(connection)
        assert opened.until("session.created")["session"]["type"] == "transcription"
        yield opened


def test_the_detector_ends_turns_and_nothing_is_stored(studio, server):
    before, first = len(studio.library.transcripts.search()), scene(studio, 1, TRAIN)
    with agent(server, intent="transcription") as client:
        client.update({"include": [f"item.{TEXT.rpartition('.')[2]}.logprobs"]})
        client.append(scene(studio, first, 2, THURSDAY, 1))
        done = [client.until(f"{TEXT}.completed") for _ in range(2)]
    assert [words(turn["transcript"]) for turn in done] == [words(TRAIN), words(THURSDAY)]
    assert done[0]["languages"] == [{"code": "en"}] and "logprobs" in done[0]
    items = [turn["item_id"] for turn in done]
    assert [event["previous_item_id"] for event in client.of(".committed")] == [None, items[0]]
    for turn in done:
        own = [event for event in client.events if event.get("item_id") == turn["item_id"]]
        steps = [event["type"].rpartition(".")[2] for event in own if "delta" not in event]
        assert steps == ["speech_started", "speech_stopped", "committed", "completed"]
        assert "".join(event.get("delta", "") for event in own) == turn["transcript"]
    assert client.of("speech_started")[0]["audio_start_ms"] == pytest.approx(700, abs=150)
    stopped_ms = client.of("speech_stopped")[0]["audio_end_ms"]
    assert stopped_ms == pytest.approx(first.seconds * 1000 + 500, abs=200)
    assert len(studio.library.transcripts.search()) == before


def test_a_longer_silence_keeps_two_sentences_in_one_turn_that_is_stored_if_asked(studio, server):
    with agent(server) as client:
        rule = {"type": "server_vad", "silence_duration_ms": 1500}
        client.update({"store": True}, turn_detection=rule)
        client.append(scene(studio, TRAIN, 1, THURSDAY, 2))
        text = client.until(f"{TEXT}.completed")["transcript"]
    assert words(text) == words(f"{TRAIN} {THURSDAY}")
    assert words(studio.library.transcripts.search()[0].text) == words(text)


def test_a_commit_ends_a_turn_and_a_clear_forgets_one(studio, server):
    with agent(server, intent="transcription") as client:
        client.update(turn_detection=None)
        client.append(scene(studio, TRAIN))
        client.connection.input_audio_buffer.clear()
        client.until("input_audio_buffer.cleared")
        client.connection.input_audio_buffer.commit(event_id="mine")
        error = client.until("error")["error"]
        assert (error["code"], error["event_id"]) == ("input_audio_buffer_commit_empty", "mine")
        client.append(sound := scene(studio, THURSDAY))
        done = client.commit()
    assert words(done["transcript"]) == words(THURSDAY)
    assert done["usage"]["seconds"] == pytest.approx(sound.seconds, abs=0.01)
    assert client.of("speech_started") == []


@pytest.mark.parametrize(("format", "subtype"), [("audio/pcmu", "ULAW"), ("audio/pcma", "ALAW")])
def test_a_telephone_line(studio, server, format, subtype):
    line = io.BytesIO()
    soundfile.write(line, resample(scene(studio, TRAIN), 8000).samples, 8000, subtype, format="RAW")
    with agent(server, intent="transcription") as client:
        client.update(format={"type": format})
        client.connection.input_audio_buffer.append(
            audio=base64.b64encode(line.getvalue()).decode()
        )
        assert words(client.commit()["transcript"]) == words(TRAIN)


def test_an_update_keeps_what_it_leaves_out_and_tells_what_it_cannot_do(server):
    with agent(server, model="gpt-transcribe") as client:
        client.update(transcription={"language": "de", "prompt": "Acme"})
        changed = client.update(
            transcription={"model": "gpt-live-transcribe", "languages": ["en", "fr"]},
            noise_reduction={"type": "far_field"},
        )
    sound = changed["session"]["audio"]["input"]
    assert sound["turn_detection"] is None
    kept = {"model": "gpt-live-transcribe", "languages": ["en", "fr"], "prompt": "Acme"}
    assert sound["transcription"] == kept
    assert "`noise_reduction`" in changed["notices"][-1]


@pytest.mark.parametrize(
    ("session", "told"),
    [
        ({"type": "realtime"}, "only transcribes"),
        ({"audio": {"input": {"format": {"type": "audio/mp3"}}}}, "audio.input.format.type"),
        ({"audio": {"input": {"transcription": {"model": "nothing"}}}}, "no model"),
        ({"audio": {"input": {"transcription": {"languages": ["Klingon"]}}}}, "no language"),
        ({"audio": []}, "'audio'"),
    ],
)
def test_a_nested_update_gets_errors_in_openais_shape_on_a_plain_socket(server, session, told):
    with realtime(server) as client:
        client.send("session.update", session=session)
        client.send("input_audio_buffer.append", audio="AAAA" * 1000)
        client.send("response.create")
        refused, unknown = (TYPES.validate_python(client.receive()).error for _ in range(2))
    assert told in refused.message and refused.type == "invalid_request_error"
    assert unknown.code == "unknown_event"


@pytest.mark.parametrize(
    ("query", "update", "shape"),
    [
        ("?model=whisper-1", {"kind": "session.update", "sample_rate": "none"}, str),
        ("", {"kind": "transcription_session.update", "session": {}}, dict),
    ],
)
def test_the_shape_of_an_update_tells_the_dialect(fresh_studio, serve_api, query, update, shape):
    address = serve_api(fresh_studio()).base_url.netloc.decode()
    with connect(f"ws://{address}/v1/realtime{query}", proxy=None) as socket:
        client = Realtime(socket)
        client.until("session.created")
        client.send(**update)
        assert isinstance(client.until("error")["error"], shape)


def test_a_turn_outlives_its_detector_and_a_silent_client(studio, server, monkeypatch):
    monkeypatch.setattr("studio.tasks.listen.turn_transcriber.IDLE_S", 0.5)

    def calls(model):
        return sum(worker.calls for worker in studio.models.workers(model))

    with agent(server, intent="transcription") as client:
        client.update()
        client.append(scene(studio, TRAIN, 0.2))
        client.until(f"{TEXT}.delta")
        wait_until(lambda: not calls(MODEL))
        psutil.Process(studio.models.workers("voice-detector")[0].pid).kill()
        client.append(scene(studio, THURSDAY, 1))
        assert words(client.until(f"{TEXT}.completed")["transcript"]) == words(TRAIN + THURSDAY)
    wait_until(lambda: not calls("voice-detector"))
