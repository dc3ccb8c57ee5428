"""Jobs whose temporary files are still open elsewhere, which Windows then refuses to delete."""

import threading

import pytest

from studio.audio.encode import write_audio
from studio.documents import read_text
from studio.errors import Cancelled
from studio.tasks.listen import file_queue
from studio.tasks.listen.options import ListenOptions
from studio.tasks.projects import create_project, render
from studio.tasks.projects.exporting import LOUDNESS, start_audio_export
from studio.tasks.speak.options import SpeechOptions
from tests.held import held
from tests.listening import MODEL
from tests.scripted_engine import RATE, tone


def test_a_cancelled_transcription_is_not_a_failure(studio):
    write_audio(upload := studio.scratch.path(), [tone(60)], "wav", RATE)
    with held(upload):
        file_id = file_queue.add(studio, upload, "talk.wav", ListenOptions(model=MODEL))
        job = file_queue.advance(studio)
        file_queue.remove(studio, file_id)
        with pytest.raises(Cancelled):
            job.wait()
    assert file_id not in [file.id for file in file_queue.listed(studio)]


def test_a_job_that_misses_its_removed_upload_is_cancelled_too(studio, monkeypatch):
    started, removed = threading.Event(), threading.Event()
    transcribe = file_queue.transcribe_and_store

    def after_removal(*arguments):
        started.set()
        removed.wait(60)
        transcribe(*arguments)

    monkeypatch.setattr(file_queue, "transcribe_and_store", after_removal)
    write_audio(upload := studio.scratch.path(), [tone(1)], "wav", RATE)
    file_id = file_queue.add(studio, upload, "talk.wav", ListenOptions(model=MODEL))
    job = file_queue.advance(studio)
    assert started.wait(60)
    # The first step of `file_queue.remove`, which cancels the job next.
    studio.library.waiting.remove(studio.library.waiting.get(file_id))
    removed.set()
    with pytest.raises(Cancelled):
        job.wait()


def test_a_project_exports_again_while_the_last_export_downloads(scripted_studio):
    studio, options = scripted_studio(), SpeechOptions(model="scripted", proof=False)
    render(studio, project := create_project(studio, read_text("Hello."), options).id).wait()
    first = start_audio_export(studio, project, "wav", LOUDNESS).wait().path
    with held(first):
        second = start_audio_export(studio, project, "wav", LOUDNESS).wait().path
    assert second != first and second.stat().st_size == first.stat().st_size
