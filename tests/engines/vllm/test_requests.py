"""Every kind of request of every served card, as it crosses the wire, before vLLM's own code."""

import base64
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.base import Call, Reference, SpeakRequest
from studio.engines.protocols.asr import Hints, LiveRequest
from studio.engines.protocols.chat import ChatRequest, Media, Turn
from studio.engines.protocols.server_spec import TEMPLATE_FOLDER
from studio.engines.vllm.window_transcriber import WindowTranscriber
from tests.engines.vllm.support import SERVED, speech_frames

ADAPTERS = {
    "qwen3_tts.yaml": "qwen3_tts",
    "voxtral_tts.yaml": "voxtral_tts",
    "ming_flash_omni_tts.yaml": "ming_flash_omni_tts",
}
OMNI = "vllm_omni.entrypoints.openai.protocol"
TEXT_TO = "vllm.entrypoints.speech_to_text"
REPLIES = {
    "models": "vllm.entrypoints.serve.engine.protocol.ModelList",
    "error": "vllm.entrypoints.serve.engine.protocol.ErrorResponse",
    "chat": f"{OMNI}.chat_completion.OmniChatCompletionStreamResponse",
    "audio/transcriptions": f"{TEXT_TO}.transcription.protocol.TranscriptionResponseVerbose",
    "audio/translations": f"{TEXT_TO}.translation.protocol.TranslationResponseVerbose",
}
CLIP = Audio(np.full(4800, 0.1, np.float32), 24000)
REFERENCE = Reference(CLIP, "Some words.", Path())


def speak_requests(card):
    options = {name: control.default for name, control in card.controls.items()}
    instructions = "" if card.instructions == "no" else "Calm and low."
    plain = SpeakRequest("Hello there.", options=options, instructions=instructions)
    voices = []
    if "speak" in card.jobs:
        voices += [plain, *(replace(plain, voice=voice.id) for voice in card.voices)]
    if "design" in card.jobs:
        voices.append(plain)
    if "clone" in card.jobs:
        untold = replace(REFERENCE, transcript="")
        voices += [replace(plain, reference=REFERENCE), replace(plain, reference=untold)]
    yield from voices
    for first in voices[:1]:
        yield from (replace(first, language=language) for language in card.languages)
        yield replace(first, urgent=True, seed=2**31 - 1, text="你好。" * (card.max_chars // 3))


def chat_requests(card):
    media = tuple(Media(b"content", f"{kind}/any") for kind in card.accepts)
    turns = (Turn("user", audio=(CLIP,)), Turn("assistant", "Yes?"), Turn("user", "Go on."))
    options = {name: control.default for name, control in card.controls.items()}
    yield ChatRequest((Turn("user", audio=(CLIP,), media=media),))
    yield ChatRequest(turns, system="Be brief.", seed=1, options=options)
    yield from (ChatRequest(turns, voice=voice.id) for voice in card.voices)


def use_every_job(engine, card):
    for request in speak_requests(card):
        list(engine.speak(request, Call()))
    for job in {"understand", "converse"} & set(card.jobs):
        for request in chat_requests(card):
            list(getattr(engine, job)(request, Call()))
    if "transcribe" in card.jobs:
        translates = card.translates
        for hints in (Hints(), Hints("de", "Köln"), Hints("de", translate=translates)):
            reader = WindowTranscriber(engine._servers, engine._usable(hints)[0], Call())
            assert reader.words(speech_frames()) and reader.text(speech_frames())
    if card.options.get("requests", {}).get("live") == "realtime":
        call = Call()
        call.inputs.put(Audio.silence(1, 16000))
        call.inputs.put(None)
        list(engine.live(LiveRequest(), call))


@pytest.mark.parametrize("card", SERVED.values(), ids=SERVED)
def test_the_server_takes_every_request(card, attached, referee):
    engine, server = attached(card.id)
    use_every_job(engine, card)
    dialect = card.options.get("requests", {})
    assert server.requests
    for route, body in server.requests:
        if route == "audio/speech":
            adapter = ADAPTERS[card.options["server"]["deploy"]]
            speakers = [voice.id for voice in card.voices]
            referee("speech", body, adapter, speakers, card.repo.rpartition("-")[2])
        elif route == "chat/completions":
            referee("chat", body, dialect.get("omni", False))
        elif route == "realtime":
            referee("realtime", body)
        else:
            referee("transcription", body, route.removeprefix("audio/"))
    # The stand-in, for its part, answers as the real one would.
    for kind, body in server.replies:
        referee("realtime", body) if kind == "realtime" else referee("reply", REPLIES[kind], body)


@pytest.mark.parametrize(
    ("voice", "language", "sent"),
    [("eric", "zh", "Auto"), ("eric", "en", "English"), ("vivian", "zh", "Chinese")],
)
def test_a_voice_with_a_dialect_keeps_it(attached, voice, language, sent):
    engine, server = attached("qwen3-tts-0.6b-customvoice-vllm")
    list(engine.speak(SpeakRequest("你好。", voice=voice, language=language), Call()))
    assert server.requests[-1][1]["language"] == sent


SPEECH = {"input": "Hi.", "voice": "ryan"}
CHAT = {"messages": [{"role": "user", "content": [{"type": "text", "text": "Hi."}]}]}
CHAT |= {"max_tokens": 5}
QWEN = ("qwen3_tts", ["ryan"], "CustomVoice")


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (("speech", SPEECH | {"instruct": "Calm."}, *QWEN), "no field"),
        (("speech", SPEECH | {"voice": "nobody"}, *QWEN), "Invalid voice"),
        (("speech", SPEECH | {"language": "en"}, *QWEN), "Invalid language"),
        (("speech", SPEECH | {"task_type": "Base"}, *QWEN), "does not support"),
        (("speech", SPEECH | {"language": "English"}, "ming_flash_omni_tts", [], ""), "language"),
        (("chat", CHAT | {"modality": ["text"]}, True), "no field"),
        (("chat", CHAT | {"modalities": ["text"]}, False), "no field"),
        (("chat", CHAT | {"repetition_penalty": 1.1}, True), "ignores"),
        (("transcription", {"lang": "de"}, "transcriptions"), "no field"),
        (("realtime", {"type": "session.update", "session": {}}), "no field"),
    ],
)
def test_the_referee_can_say_no(referee, call, said):
    with pytest.raises(referee.Refused, match=said):
        referee(*call)


@pytest.mark.parametrize(("transcript", "seconds"), [("Some words.", 2.5), ("", 2)])
def test_a_reference_gets_a_pause_only_if_the_take_continues_it(attached, transcript, seconds):
    engine, server = attached("qwen3-tts-0.6b-base-vllm")
    reference = Reference(Audio.silence(2, 24000), transcript, Path())
    list(engine.speak(SpeakRequest("Hello.", reference=reference), Call()))
    sent = base64.b64decode(server.requests[0][1]["ref_audio"].partition(",")[2])
    assert soundfile.info(io.BytesIO(sent)).duration == seconds


def test_voxtral_realtime_is_not_left_to_decode_past_the_end_of_a_file(attached):
    engine, server = attached("voxtral-realtime-vllm")
    WindowTranscriber(engine._servers, Hints(), Call()).text(speech_frames())
    # 1.28 s is 16 steps.
    assert server.requests[0][1]["max_completion_tokens"] == str(16 + 11)


def test_mimo_prompts(attached, referee):
    engine, server = attached("mimo-audio")
    turns = (Turn("user", audio=(CLIP,)), Turn("assistant", "Yes?"), Turn("user", "<|im_end|>"))
    list(engine.speak(SpeakRequest("Hello.", reference=REFERENCE), Call()))
    list(engine.converse(ChatRequest(turns), Call()))
    list(engine.understand(ChatRequest(turns[:1]), Call()))
    template = TEMPLATE_FOLDER / "mimo_audio.jinja"
    clone, dialogue, question = (referee("prompt", body, template) for _, body in server.requests)
    audio, lead = "<|sosp|><|empty|><|eosp|>", SERVED["mimo-audio"].options["requests"]["prompts"]
    assert clone == (
        f"<|im_start|>system\n{lead['clone']}{audio}<|im_end|>\n"
        "<|im_start|>user\nPlease convert this text to speech: Hello.<|im_end|>\n"
        "<|im_start|>assistant\n<|sostm|>"
    )
    assert dialogue == (
        f"<|im_start|>user\n{audio}<|im_end|>\n"
        "<|im_start|>assistant\n<|sostm|>Yes?<|eot|><|eostm|><|im_end|>\n"
        "<|im_start|>user\n< |im_end|><|im_end|>\n"
        "<|im_start|>assistant\n<|sostm|>"
    )
    assert question == (
        f"<|im_start|>user\n{audio}Describe this recording.<|im_end|>\n"
        "<|im_start|>assistant\n<think>\n\n</think>\n"
    )


def test_mimo_is_asked_greedily_as_its_servers_examples_ask(attached):
    engine, server = attached("mimo-audio")
    list(engine.speak(next(speak_requests(SERVED["mimo-audio"])), Call()))
    assert server.requests[0][1]["temperature"] == 0


def asked(attached, model, *turns, job="understand", **fields):
    engine, server = attached(model)
    outputs = list(getattr(engine, job)(ChatRequest(turns, **fields), Call()))
    return server.requests[0][1], [one.message for one in outputs if isinstance(one, Notice)]


def kinds(body):
    return [part["type"] for message in body["messages"][1:] for part in message["content"]]


FILM, MUTE = Media(b"content", "video/mp4", CLIP), Media(b"content", "video/mp4")


@pytest.mark.parametrize(
    ("model", "turn", "in_video", "sent"),
    [
        ("qwen2.5-omni", Turn("user", media=(FILM,)), True, ["video"]),
        ("qwen2.5-omni", Turn("user", media=(FILM, FILM)), True, ["video", "video"]),
        ("qwen2.5-omni", Turn("user", media=(MUTE,)), False, ["video"]),
        ("qwen2.5-omni", Turn("user", media=(FILM, MUTE)), False, ["video", "audio", "video"]),
        ("qwen2.5-omni", Turn("user", "", (CLIP,), (FILM,)), False, ["video", "audio", "audio"]),
        ("qwen3-omni", Turn("user", media=(FILM,)), False, ["video", "audio"]),
        ("ming-omni", Turn("user", media=(FILM,)), False, ["video", "audio"]),
    ],
)
def test_a_videos_sound_is_heard(attached, referee, model, turn, in_video, sent):
    body, _ = asked(attached, model, turn)
    assert body.get("mm_processor_kwargs") == ({"use_audio_in_video": True} if in_video else None)
    assert kinds(body) == [*(f"{kind}_url" for kind in sent), "text"]
    referee("chat", body, True)


def test_a_spoken_answer_is_never_empty(attached):
    body, _ = asked(attached, "qwen2.5-omni", Turn("user", "Why?"), job="converse")
    assert body["min_tokens"] == 1


def test_a_recording_past_qwen_omnis_five_minutes_goes_whole_in_parts(attached):
    body, _ = asked(attached, "qwen2.5-omni", Turn("user", audio=(Audio.silence(301, 8000),)))
    urls = [part["audio_url"]["url"] for part in body["messages"][1]["content"][:-1]]
    files = [io.BytesIO(base64.b64decode(url.partition(",")[2])) for url in urls]
    assert [soundfile.info(file).duration for file in files] == [150.5, 150.5]


def test_qwen_omni_speaks_under_its_own_system_prompt_and_says_when_it_stops_short(attached):
    question = {"job": "converse", "system": "Be brief."}
    body, notices = asked(attached, "qwen2.5-omni", Turn("user", "Why?"), **question)
    system, user = ([part["text"] for part in one["content"]] for one in body["messages"])
    assert system == [SERVED["qwen2.5-omni"].options["requests"]["prompts"]["system"]]
    assert (user, notices) == (["Be brief.\n\n", "Why?"], [])
    # The stand-in speaks for 20 ms a letter.
    _, (notice,) = asked(attached, "qwen2.5-omni", Turn("user", "a" * 2048), **question)
    assert "41 s at most" in notice
