import pytest

from studio.actions import Action
from studio.context import Context
from studio.errors import ModelUnavailable
from studio.tasks.listen import file_queue
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import start_transcription
from tests.listening import MODEL, THURSDAY, said
from tests.support import wait_until


def test_without_the_speaker_model_the_words_still_come(studio, monkeypatch):
    prepare = studio.models.prepare

    def without_it(selection, context=None):
        if selection.card.id == "campplus":
            raise ModelUnavailable("Could not download CAM++.", Action("download", "campplus"))
        return prepare(selection, context)

    monkeypatch.setattr(studio.models, "prepare", without_it)
    options, context = ListenOptions(model=MODEL, speakers="auto"), Context()
    transcript = start_transcription(studio, said(studio, THURSDAY), options, context).collect()
    assert "Thursday" in transcript.text and not transcript.segments[0].speaker
    (notice,) = context.notices
    assert "speakers were not labelled" in notice.message and notice.action.target == "campplus"


def test_the_queue_does_not_download_a_removed_model_unasked(fresh_studio, tmp_path, monkeypatch):
    studio = fresh_studio(weights_dir=tmp_path)
    monkeypatch.setattr(studio.models, "prepare", lambda *_: pytest.fail("it was downloaded"))
    (upload := studio.scratch.path(".upload")).write_bytes(b"sound")
    file_queue.add(studio, upload, "talk.wav", ListenOptions(model="whisper-tiny"))
    action = wait_until(lambda: (one := file_queue.listed(studio)[0].failure) and one.action)
    assert action == Action("download", "whisper-tiny")
