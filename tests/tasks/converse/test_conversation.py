"""The chain of real Whisper and Kokoro, around a chat server whose answers are scripted."""

import threading

import pytest

from studio.audio.clip import Audio
from studio.audio.encode import write_audio
from studio.audio.resample import resample
from studio.context import Notice
from studio.engines.protocols.chat import TextDelta, Turn
from studio.errors import BadInput, ModelUnavailable, TooLarge
from studio.tasks.converse import (
    Attachment,
    Conversation,
    ConverseOptions,
    Question,
    QuestionTranscript,
)
from studio.tasks.converse.question import omni_turn
from studio.tasks.converse.route import Route
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.speak.options import SpeechOptions
from tests.engines.chat.server import answer
from tests.listening import video
from tests.support import words

TEXT_ONLY = ConverseOptions(speech=None)


def of(kind, events):
    return [event for event in events if isinstance(event, kind)]


def last_messages(chat):
    return [(m["role"], m["content"]) for m in chat.requests[-1][2]["messages"][1:]]


def test_speech_starts_while_the_answer_is_still_being_written(studio, chat):
    rest = threading.Event()
    chat.script = answer("The river is wide.", " It", rest, " flows south.")
    events = []
    for event in Conversation(studio).ask(Question("Tell me")):
        events.append(event)
        if isinstance(event, Audio) and not rest.is_set():
            assert "".join(delta.text for delta in of(TextDelta, events)).endswith(" It")
            rest.set()
    heard = transcribe(studio, Audio.join(of(Audio, events)), model="whisper-base").text
    assert words(heard) == words("The river is wide. It flows south.")


def test_a_spoken_question_and_a_recording_reach_the_model_as_words(
    studio, chat, spoken_question, tmp_path
):
    write_audio(path := tmp_path / "upload", [spoken_question], "flac", spoken_question.rate)
    question = Question("", spoken_question, (Attachment(path, "memo.flac"),))
    events = list(Conversation(studio).ask(question, TEXT_ONLY))
    assert words(of(QuestionTranscript, events)[0].text) == words("What is the capital of France")
    ((_, sent),) = last_messages(chat)
    assert "memo.flac" in sent
    assert words(sent).count("france") == 2
    assert not of(Audio, events)


def test_a_new_question_interrupts_and_the_history_keeps_what_was_shown(studio, chat):
    chat.script = answer("One,", stall := threading.Event(), " two.")
    conversation = Conversation(studio)
    first = iter(conversation.ask(Question("Count"), TEXT_ONLY))
    assert next(event for event in first if isinstance(event, TextDelta)).text == "One,"
    chat.script = answer("Fine.")
    list(conversation.ask(Question("Stop that"), TEXT_ONLY))
    stall.set()
    assert list(first) == []
    assert last_messages(chat) == [("user", "Count"), ("assistant", "One,"), ("user", "Stop that")]
    assert conversation.turns[-1] == Turn("assistant", "Fine.")


def test_a_failed_question_leaves_the_history_as_it_was(studio, chat):
    conversation = Conversation(studio)
    list(conversation.ask(Question("Hello"), TEXT_ONLY))
    before, chat.status = conversation.turns, 500
    with pytest.raises(ModelUnavailable, match="refused"):
        list(conversation.ask(Question("Again"), TEXT_ONLY))
    assert conversation.turns == before != ()


def test_an_answer_that_the_voice_cannot_read_is_still_written(studio, chat):
    chat.script = answer("Это река.")
    events = list(Conversation(studio).ask(Question("Hello")))
    assert of(TextDelta, events) == [TextDelta("Это река.")]
    assert "not spoken" in of(Notice, events)[-1].message


@pytest.mark.parametrize(
    ("question", "options", "error", "said"),
    [
        (Question("  "), TEXT_ONLY, BadInput, "Nothing to answer"),
        (Question("", Audio.silence(2, 48000)), TEXT_ONLY, BadInput, "No speech was heard"),
        (Question("", Audio.silence(121, 8000)), TEXT_ONLY, TooLarge, "120 s"),
        (Question("Hi"), ConverseOptions("kokoro"), BadInput, "cannot chat"),
        (Question("Hi"), ConverseOptions(speech=SpeechOptions(voice="x9")), BadInput, "no voice"),
    ],
)
def test_a_bad_question_is_refused_before_the_model_is_asked(
    studio, chat, question, options, error, said
):
    with pytest.raises(error, match=said):
        list(Conversation(studio).ask(question, options))
    assert chat.requests == []


@pytest.mark.parametrize(
    ("content", "said"), [(b"\x89PNG\r\n\x1a\n" + bytes(40), "images"), (b"words", "notes.wav")]
)
def test_a_file_that_a_chat_model_cannot_use_is_named(studio, chat, tmp_path, content, said):
    (path := tmp_path / "upload").write_bytes(content)
    with pytest.raises(BadInput, match=said):
        list(Conversation(studio).ask(Question("", None, (Attachment(path, "notes.wav"),))))


def test_without_any_chat_model_the_message_says_how_to_get_one(fresh_studio, tmp_path):
    studio = fresh_studio(weights_dir=tmp_path / "empty")
    with pytest.raises(ModelUnavailable, match="models pull"):
        list(Conversation(studio).ask(Question("Hi"), TEXT_ONLY))


def test_an_omni_model_is_given_a_videos_sound(studio, spoken_question, tmp_path):
    sound = resample(spoken_question, 16000)
    film = Attachment(video(tmp_path / "film.webm", ("eng", sound)), "film.webm")
    route = Route(studio.models.card("qwen3-omni"), None, "understand")
    (media,) = omni_turn(Question(attachments=(film,)), route).media
    assert words(transcribe(studio, media.sound, model="whisper-base").text)[-1] == "france"
