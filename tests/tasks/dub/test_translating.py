import pytest

from studio.audio.clip import Audio
from studio.context import Context
from studio.documents.script import Line
from studio.errors import ModelUnavailable
from studio.tasks.listen import editing
from studio.tasks.projects.casting import role
from studio.tasks.projects.dub.pipeline import project_from_transcript, voice_over_outlook
from studio.tasks.projects.dub.translating import choose_translator
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from studio.text.transcript import Segment, Transcript
from tests.engines.chat.server import answer, chat_server
from tests.listening import wav
from tests.support import notice_texts

TALK = (
    Segment(" The train", 1, 2, speaker="Ann"),
    Segment(" is late.", 2, 3, speaker="Ann"),
    Segment(" Again?", 4, 5, speaker="Tom"),
)


def voice_over(studio, subtitles=None, to="Spanish"):
    talk = studio.library.transcripts.add("Talk.mp4", Transcript(TALK, "en"), {})
    project = project_from_transcript(studio, talk, to, subtitles, context := Context())
    notices = notice_texts(context)
    assert {voice["language"] for voice in project.voices.values()} == {"es"}
    shared = project.voices["Ann"]["voice"] == project.voices["Tom"]["voice"]
    assert shared == any("share a voice" in notice for notice in notices)
    lines = studio.library.projects.script(project).lines
    return [(line.speaker, line.written, line.start_s) for line in lines], notices


def test_a_chat_server_translates_whole_sentences_with_those_before(fresh_studio):
    with chat_server(answer("<think>Hm.</think>", " Llega\ntarde.")) as server:
        lines, notices = voice_over(fresh_studio(chat_url=server.url))
    assert lines == [("Ann", "Llega tarde.", 1), ("Tom", "Llega tarde.", 4)]
    system, *turns = (message["content"] for message in server.requests[-1][2]["messages"])
    assert "into Spanish" in system and turns == ["The train is late.", "Llega tarde.", "Again?"]
    assert notices[0] == "The chat server translated the lines. Have them checked."


def test_an_answer_that_is_no_translation_is_not_spoken(fresh_studio):
    with chat_server(answer("Claro. " * 10)) as server:
        translator = choose_translator(
            fresh_studio(chat_url=server.url), "es", context := Context()
        )
        with pytest.raises(ModelUnavailable, match="gave no translation into Spanish"):
            translator.translated([Line("Yes.")], Context())
        _, short = translator.translated([Line("It is late again."), Line("No.")], context)
    assert short.written == "No." and "The first is line 2" in context.notices[-1].message


def test_with_no_chat_model_one_s_own_subtitles_get_the_speakers(fresh_studio, tmp_path):
    studio = fresh_studio(weights_dir=tmp_path)
    with pytest.raises(ModelUnavailable, match="For Spanish, give subtitles"):
        voice_over(studio)
    cues = (
        "00:00:01,100 --> 00:00:03,200\nEl tren de la mañana llega tarde.\n\n"
        "00:00:03,900 --> 00:00:05,000\n¿Otra vez?"
    )
    (path := tmp_path / "upload").write_text(cues, "utf-16")
    lines, _ = voice_over(studio, (path, "es.srt"), to="")
    assert lines == [("Ann", "El tren de la mañana llega tarde.", 1.1), ("Tom", "¿Otra vez?", 3.9)]


def corrected_spanish(studio):
    transcripts = studio.library.transcripts
    said = Segment(" Vivo en San Pedro.", 0, 1), Segment(" Gracias.", 2, 3, speaker="Ana")
    talk = transcripts.add("Charla", Transcript(said, "es"), {})
    transcripts.keep_recording(talk, wav(studio.scratch.path(".wav"), Audio.silence(3, 16000)))
    assert voice_over_outlook(studio, talk, "en", False).source == "recording"
    editing.reword(studio, talk, {0: "Vivo en Santa Marta."})
    return talk


def test_corrections_are_translated_and_unlabelled_lines_get_their_own_voice(fresh_studio):
    with chat_server(answer("In Santa Marta.")) as server:
        studio = fresh_studio(chat_url=server.url)
        project = project_from_transcript(studio, corrected_spanish(studio), "en", None, Context())
    assert server.requests[0][2]["messages"][-1]["content"] == "Vivo en Santa Marta."
    assert len({role(studio, project.voices, name).voice for name in ("", "Ana")}) == 2


def test_what_a_voice_over_lacks_is_known_before_any_work(fresh_studio, tmp_path):
    studio = fresh_studio(weights_dir=tmp_path)
    talk = corrected_spanish(studio)
    english = voice_over_outlook(studio, talk, "en", False)
    assert english.choice and english.translator.action.kind == "download" and not english.voice
    assert voice_over_outlook(studio, talk, "en", True).translator is None
    assert voice_over_outlook(studio, talk, "de", False).voice.action.kind == "download"
    with pytest.raises(ModelUnavailable, match="needs a chat model"):
        project_from_transcript(studio, talk, "en", None, Context())


def test_english_is_whisper_s_with_a_notice_of_its_size_and_the_speakers_stay(studio):
    spanish = Audio.join(speak(studio, SpeechOptions(voice="ef_dora"), "Muchas gracias, amigo."))
    lines = (Segment(" Muchas gracias, amigo.", 0, spanish.seconds, speaker="Ana"),)
    transcripts = studio.library.transcripts
    talk = transcripts.add("Gracias", Transcript(lines, "es"), {"language": "es"})
    transcripts.keep_recording(talk, wav(studio.scratch.path(".wav"), spanish))
    project = project_from_transcript(studio, talk, "en", None, context := Context())
    notices = notice_texts(context)
    (line,) = studio.library.projects.script(project).lines
    studio.library.projects.delete(project.id)
    transcripts.delete(talk)
    assert line.speaker == "Ana" and "thank" in line.written.lower()
    small = studio.models.prepare(studio.models.select("transcribe")).card.id == "whisper-base"
    assert any("too small to translate" in notice for notice in notices) == small
