import base64
import json
import threading

import pytest
from websockets.sync.client import connect

from studio.audio.encode import encode_stream
from tests.engines.chat.server import answer
from tests.support import wait_until, words


@pytest.fixture
def socket(server, chat):
    with connect(server.replace("http", "ws").rstrip("/") + "/studio/converse") as socket:
        yield socket


def send(socket, kind, **fields):
    socket.send(json.dumps({"type": kind, **fields}))


def until(socket, *kinds):
    events = [json.loads(socket.recv(120))]
    while events[-1]["type"] not in (*kinds, "done", "error"):
        events.append(json.loads(socket.recv(120)))
    return events


def test_a_spoken_question_is_answered_in_text_and_sound(socket, spoken_question):
    send(socket, "speech", rate=spoken_question.rate)
    pcm = spoken_question.to_pcm16()
    for at in range(0, len(pcm), 4001):
        socket.send(pcm[at : at + 4001])
    send(socket, "ask", id=7)
    events = {event["type"]: event for event in until(socket)}
    assert words(events["heard"]["text"])[-1] == "france"
    assert len(base64.b64decode(events["audio"]["audio"])) > 4000
    assert events["done"] == {"id": 7, "type": "done", "text": "Paris."}


def test_an_upload_is_used_once_and_deleted(socket, studio, chat, spoken_question):
    send(socket, "file", name="../memo.mp3")
    socket.send(b"".join(encode_stream([spoken_question], "mp3", spoken_question.rate)))
    folder = studio.scratch.path().parent
    (upload,) = wait_until(lambda: [path for path in folder.iterdir() if path.is_file()])
    for _ in range(2):
        send(socket, "ask", text="Which country?", speak=False)
        assert until(socket)[-1]["type"] == "done"
    _, first, _, second = (message["content"] for message in chat.requests[-1][2]["messages"])
    assert "France" in first
    assert second == "Which country?"
    assert not upload.exists()


def test_stop_ends_an_answer_whose_server_has_stalled(socket, chat):
    chat.script = answer("One,", stall := threading.Event(), " two.")
    send(socket, "ask", id=1, text="Count", speak=False)
    until(socket, "text")
    send(socket, "stop")
    assert until(socket)[-1] == {"id": 1, "type": "done", "text": "One,"}
    stall.set()


@pytest.mark.parametrize(
    ("messages", "said"),
    [
        (["{"], "Invalid event"),
        (['{"type": "ask", "txt": "Hi"}'], "unknown key"),
        (['{"type": "speech", "rate": 0}'], "rate"),
        ([b"\0\0", '{"type": "ask"}'], "must follow"),
        (['{"type": "file", "name": "a"}'] * 9 + ['{"type": "ask"}'], "at most 8"),
        (['{"type": "ask", "text": "Hi", "model": "nothing"}'], "nothing"),
    ],
)
def test_a_bad_event_is_explained_and_the_conversation_goes_on(socket, messages, said):
    for message in messages:
        socket.send(message)
    assert said in until(socket)[-1]["message"]
    send(socket, "ask", text="Hi", speak=False)
    assert until(socket)[-1]["text"] == "Paris."
