"""Streaming, errors, stalls and dropped connections, against loopback servers."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.base import Call, Reference, SpeakRequest
from studio.engines.protocols.asr import Hints
from studio.engines.protocols.chat import ChatRequest, Media, TextDelta, Turn
from studio.engines.vllm.window_transcriber import WindowTranscriber
from studio.errors import BadInput, Cancelled, ModelUnavailable
from tests.engines.vllm.stand_in import CHUNKS, tone
from tests.engines.vllm.support import speech_frames
from tests.support import wait_until

TEXT = "The kettle is on."
QUESTION = ChatRequest((Turn("user", "What is this?"),))
PASSING = [500, 503, 429, 404, "stall", "html", "drop", "freeze", "end", "error", "silent"]


def say(engine, text=TEXT, **fields):
    return list(engine.speak(SpeakRequest(text, **{"seed": 1, **fields}), Call()))


def pcm(outputs):
    return b"".join(part.to_pcm16() for part in outputs if isinstance(part, Audio))


def spoken(text=TEXT, rate=24000):
    return tone(text, 1, rate).tobytes()


@pytest.mark.parametrize("model", ["voxtral-tts", "qwen3-tts-0.6b-customvoice-vllm"])
def test_streamed_audio_comes_in_parts_and_equals_the_whole(attached, model):
    engine, server = attached(model)
    streamed, whole = say(engine, urgent=True), say(engine)
    assert pcm(streamed) == pcm(whole) == spoken()
    assert (len(streamed), len(whole)) == (CHUNKS, 1)
    assert [body.get("stream_format") for _, body in server.requests] == ["sse", None]


def test_the_first_audio_does_not_wait_for_the_last(attached):
    engine, server = attached("voxtral-tts")
    server.faults.append("freeze")
    assert next(engine.speak(SpeakRequest(TEXT, urgent=True), Call())).seconds
    assert server.spoken == []


@pytest.mark.parametrize("urgent", [False, True])
@pytest.mark.parametrize("model", ["voxtral-tts", "mimo-audio"])
def test_a_fault_loses_and_repeats_nothing(attached, model, urgent):
    engine, server = attached(model, timeout_s=0.4)
    lead = "Please convert this text to speech: " if model == "mimo-audio" else ""
    for fault in PASSING:
        server.faults.append(fault)
        assert pcm(say(engine, urgent=urgent)) == spoken(lead + TEXT), fault
    assert len(server.requests) >= 2 * len(PASSING)


def test_a_sentence_that_cannot_be_continued_fails_rather_than_repeats(attached):
    engine, server = attached("voxtral-tts", repeatable=False)
    server.faults.append("drop")
    heard = []
    with pytest.raises(ModelUnavailable, match="already playing"):
        heard.extend(engine.speak(SpeakRequest(TEXT, seed=0, urgent=True), Call()))
    assert pcm(heard) and spoken().startswith(pcm(heard))
    assert say(engine)


def test_retries_are_bounded_and_the_error_names_each_server(attached):
    engine, *servers = attached("voxtral-tts", 2)
    for server in servers:
        server.faults.extend([500] * 10)
    with pytest.raises(ModelUnavailable, match="Failure 500") as failure:
        say(engine)
    assert [len(server.requests) for server in servers] == [2, 2]
    assert all(server.url in str(failure.value) for server in servers)


def test_a_refused_request_is_not_sent_again(attached):
    engine, server = attached("voxtral-tts")
    server.faults.append(400)
    with pytest.raises(BadInput, match="Failure 400"):
        say(engine)
    assert len(server.requests) == 1


def test_an_unknown_voice_is_refused_before_any_request(attached):
    engine, server = attached("voxtral-tts")
    with pytest.raises(BadInput, match="neutral_female"):
        say(engine, voice="alloy")
    assert server.requests == []


def test_a_wrong_key_is_named_and_never_shown(attached):
    with pytest.raises(ModelUnavailable, match="refused the key") as failure:
        attached("voxtral-tts", key="another")
    assert "secret" not in str(failure.value)


def test_one_server_with_another_key_does_not_fail_the_rest(attached):
    engine, first, second = attached("voxtral-tts", 2)
    second.key = "changed"
    assert [pcm(say(engine)) for _ in range(4)] == [spoken()] * 4
    assert len(first.spoken) == 4


def test_a_take_under_10_ms_has_failed(attached):
    engine, server = attached("mimo-audio")
    server.faults.extend(["silent"] * 3)
    with pytest.raises(ModelUnavailable, match="less than 10 ms"):
        say(engine)


def test_a_model_that_never_stops_is_cut_off_with_a_notice(attached):
    engine, server = attached("voxtral-tts")
    server.faults.append("endless")
    take, notice = say(engine)
    assert 4 < take.seconds < 8
    assert "cut off" in notice.message


@pytest.mark.parametrize("urgent", [False, True])
def test_a_clone_that_never_stops_is_cut_off_and_not_asked_for_again(attached, urgent):
    engine, server = attached("qwen3-tts-0.6b-base-vllm")
    server.faults.extend(["endless"] * 3)
    reference = Reference(Audio.silence(2, 24000), "", Path())
    *take, notice = say(engine, reference=reference, urgent=urgent)
    assert Audio.join(take).seconds > 3
    assert (notice.code, len(server.requests)) == ("speech_cut", 1)


@pytest.mark.parametrize(
    ("detail", "said"),
    [
        ("This model's maximum context length is 8192 tokens.", "Shorten the text"),
        ("The prompt (length 9000) is longer than the maximum model length of 8192.", "Shorten"),
        ("division by zero", "two frames"),
    ],
)
def test_a_refusal_that_comes_as_a_500_is_not_blamed_on_the_server(attached, detail, said):
    engine, server = attached("qwen3-omni")
    server.faults.append(f"detail: {detail}")
    question = ChatRequest((Turn("user", media=(Media(b"content", "video/mp4"),)),))
    with pytest.raises(BadInput, match=said):
        list(engine.understand(question, Call()))
    assert len(server.requests) == 1 and "failing" not in engine.describe()["notes"]


def test_an_attached_server_with_a_dead_stage_is_passed_over_or_named(attached):
    engine, first, second = attached("qwen3-omni", 2)
    first.stage_dead = True
    assert all(pcm(engine.converse(QUESTION, Call())) for _ in range(4))
    assert first.requests == []
    second.stage_dead = True
    with pytest.raises(ModelUnavailable, match="stages has died"):
        list(engine.converse(QUESTION, Call()))


def test_another_sample_rate_is_converted(attached):
    engine, _ = attached("ming-omni-talker", rate=24000)
    (take,) = say(engine)
    assert (take.rate, round(take.seconds, 2)) == (44100, 0.34)


def test_cancelling_closes_the_connection(attached):
    engine, server = attached("voxtral-tts")
    server.faults.append("stall")
    call = Call()
    threading.Thread(target=lambda: wait_until(lambda: server.active) and call.cancel()).start()
    with pytest.raises(Cancelled):
        list(engine.speak(SpeakRequest(TEXT), call))
    wait_until(lambda: not server.active, 5)
    assert len(server.requests) == 1


def test_requests_are_spread_and_a_dead_server_comes_back(attached, stand_in, monkeypatch):
    monkeypatch.setattr("studio.engines.vllm.servers._COOLDOWN_S", 0.05)
    engine, *servers = attached("voxtral-tts", 3, work_s=0.1)
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: pcm(say(engine)), range(6))) == {spoken()}
    assert min(len(server.spoken) for server in servers) >= 1
    servers[0].close()
    assert [pcm(say(engine)) for _ in range(3)] == [spoken()] * 3
    assert "failing" in engine.describe()["notes"]
    again = stand_in("renamed", key="secret", port=servers[0].port)
    wait_until(lambda: say(engine) and again.spoken)


def test_proxies_in_the_environment_get_nothing(attached, stand_in, monkeypatch):
    proxy = stand_in("a proxy")
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    engine, server = attached("voxtral-tts")
    assert say(engine) and server.spoken


def test_mimo_never_sends_its_vocoder_more_than_8192_tokens(attached):
    engine, server = attached("mimo-audio")
    text = "今天的天气非常好，" * 22
    reference = Reference(Audio.silence(8, 24000), "", Path())
    say(engine, text, reference=reference)
    list(engine.converse(ChatRequest(QUESTION.turns, max_tokens=4000), Call()))
    assert max(body["max_tokens"] for _, body in server.requests) * 36 <= 8192
    assert "".join(said.partition(": ")[2] for said in server.spoken[:-1]) == text
    assert len(server.spoken) > 3


def test_an_answer_has_text_and_speech_and_no_special_tokens(attached):
    engine, _ = attached("ming-omni")
    outputs = list(engine.converse(QUESTION, Call()))
    assert "".join(o.text for o in outputs if isinstance(o, TextDelta)) == "It is a test\u2028."
    assert pcm(outputs) == tone("What is this?", rate=44100).tobytes()
    assert not any(isinstance(o, Audio | Notice) for o in engine.understand(QUESTION, Call()))


def test_an_answer_is_tried_again_only_before_its_first_word(attached):
    engine, server = attached("qwen3-omni")
    server.faults.extend([503, "drop"])
    words = []
    with pytest.raises(ModelUnavailable, match="partway"):
        words.extend(engine.understand(QUESTION, Call()))
    assert [word.text for word in words] == ["It", " is", " a"]
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("fault", "max_tokens", "said"), [("silent", 99, "no speech"), (None, 2, "limit of 2")]
)
def test_a_mute_or_cut_answer_says_so(attached, fault, max_tokens, said):
    engine, server = attached("qwen3-omni")
    server.faults.append(fault)
    *_, notice = engine.converse(ChatRequest(QUESTION.turns, max_tokens=max_tokens), Call())
    assert said in notice.message


def test_a_transcription_survives_each_fault(attached):
    engine, server = attached("whisper-tiny-vllm", timeout_s=0.4)
    for fault in (500, "stall", "html", "drop", "end"):
        server.faults.append(fault)
        words = WindowTranscriber(engine._servers, Hints(), Call()).words(speech_frames())
        assert "".join(word.text for word in words) == " Heard 1.28 seconds."
        assert (words[0].start, words[-1].end) == (0, 40)
