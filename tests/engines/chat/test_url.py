import threading

import pytest
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

from studio.context import Notice
from studio.engines.base import Call
from studio.engines.protocols.chat import ChatRequest, TextDelta, Turn
from studio.engines.remote.chat import ChatServer
from studio.errors import ModelUnavailable
from tests.engines.chat.server import answer, chat_server, event

REQUEST = ChatRequest((Turn("user", "Hi"),), "Be brief.", 20, 7, options={"temperature": 0.5})


def ask(url, **settings):
    return list(ChatServer(url, **settings).chat(REQUEST, Call()))


def test_the_request_is_openais_and_the_answer_streams():
    split = event("晴\u2028れ")
    at = split.index("晴".encode()) + 1
    script = answer(b": keep-alive\n\n", "Hello", split[:at], split[at:], b'data: {"choices":[]}\n')
    with chat_server(script) as server:
        assert ask(server.url + "/", key="secret") == [TextDelta("Hello"), TextDelta("晴\u2028れ")]
    ((path, authorization, body),) = server.requests
    assert (path, authorization) == ("/v1/chat/completions", "Bearer secret")
    assert set(body) <= set(CompletionCreateParamsStreaming.__annotations__)
    assert (body["model"], body["seed"], body["temperature"]) == ("first", 7, 0.5)
    assert [message["role"] for message in body["messages"]] == ["system", "user"]


def test_a_named_model_is_asked_for_and_a_capped_answer_says_so():
    with chat_server(["And", event(finish="length")]) as server:
        assert isinstance(ask(server.url, model="second")[-1], Notice)
    assert server.requests[0][2]["model"] == "second"


@pytest.mark.parametrize(
    ("status", "script", "said"),
    [
        (401, [b'{"error": {"message": "Wrong key"}}'], "401: Wrong key"),
        (502, [b"<html>"], "502: Bad Gateway"),
        (200, ["Half an"], "ended before its answer"),
        (200, [b"<html>"], "ended before its answer"),
        (200, [b"data: [1]\n"], "not in OpenAI's format"),
        (200, [b'data: {"error": "out of memory"}\n'], "out of memory"),
    ],
)
def test_a_failing_server_is_named_as_the_cause(status, script, said):
    with chat_server(script, status) as server, pytest.raises(ModelUnavailable, match=said):
        ask(server.url)


def test_a_stalled_server_times_out():
    stall = threading.Event()
    with chat_server(["One", stall]) as server:
        with pytest.raises(ModelUnavailable, match="timed out"):
            ask(server.url, timeout_s=0.5)
        stall.set()


def test_a_url_without_a_scheme_points_to_the_settings():
    with pytest.raises(ModelUnavailable, match="Check its address, model name and API key"):
        ask("localhost/v1")
