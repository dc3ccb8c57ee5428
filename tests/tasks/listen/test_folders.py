import pytest

from studio.context import Context
from studio.errors import BadInput
from studio.sdk import SpeechStudio
from studio.tasks.listen.batch import find_recordings
from tests.listening import MODEL, THURSDAY, scene, wav
from tests.support import words


def test_names_mirror_the_tree_and_never_collide(tmp_path):
    for name in (
        "a.WAV",
        "mon/b.mp3",
        "mon/B.flac",
        "mon/._b.mp3",
        ".trash/c.wav",
        "d.pdf",
        "a.srt",
    ):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.touch()
    found = find_recordings([tmp_path], context := Context())
    assert [one.name for one in found] == ["a", "mon/B.flac", "mon/b.mp3"]
    assert [notice.message.split(": ")[1] for notice in context.notices] == [".pdf."]
    found = find_recordings([tmp_path / "mon", tmp_path / "a.WAV", tmp_path / "a.WAV"], context)
    assert [one.name for one in found] == ["mon/B.flac", "mon/b.mp3", "a", "a-2"]
    (tmp_path / "empty").mkdir()
    with pytest.raises(BadInput, match="no audio or video"):
        find_recordings([tmp_path / "empty"], context)


def test_a_folder_is_finished_past_a_broken_file_and_not_done_twice(studio, tmp_path):
    (calls := tmp_path / "calls/mon").mkdir(parents=True)
    (calls / "broken.mp3").write_text("Not audio.")
    wav(calls / "folder call.wav", scene(studio, 0.5, THURSDAY, 0.5))
    sdk = object.__new__(SpeechStudio)
    sdk._studio = studio

    def run():
        results = sdk.transcribe_folder(calls.parent, tmp_path / "out", model=MODEL, store=True)
        return [result.state for result in results]

    assert run() == ["failed", "written"]
    written = tmp_path / "out/mon/folder call.txt"
    assert words(written.read_text("utf-8")) == words(THURSDAY)
    written.write_text("Corrected.")
    assert (run(), written.read_text()) == (["failed", "skipped"], "Corrected.")
    transcripts = studio.library.transcripts
    (stored,) = [one for one in transcripts.search() if one.title == "folder call.wav"]
    assert transcripts.get(stored.id).recording.is_file()
