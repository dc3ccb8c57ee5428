"""Transcripts in the library: from the queue of files, and from a live stream."""

import shutil

import pytest

from studio.audio.decode import decode
from studio.audio.encode import write_audio
from studio.context import Context
from studio.errors import Busy
from studio.tasks.listen import editing, file_queue, recovery, storing, transcripts
from studio.tasks.listen.live_transcript import open_live_transcript
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import transcribe
from studio.text.transcript import Word
from tests.listening import MODEL, RATE, THURSDAY, TWO_LINES, scene, video, wav
from tests.support import wait_until, words

BASE = ListenOptions(model=MODEL)


def dropped(studio, path, options=BASE):
    return file_queue.add(studio, shutil.copy(path, studio.scratch.path()), path.name, options)


def stored(studio, file_id):
    wait_until(lambda: file_id not in [file.id for file in file_queue.listed(studio)], 120)
    return studio.library.transcripts.get(file_id)


def test_another_track_makes_a_new_transcript_with_that_tracks_sound(studio, tmp_path):
    tracks = ("eng", scene(studio, THURSDAY, 3)), ("mul", scene(studio, TWO_LINES, 1))
    library = studio.library.transcripts
    first = stored(studio, dropped(studio, video(tmp_path / "film.webm", *tracks)))
    assert words(first.text) == words(THURSDAY)
    assert (first.notes["tracks"], first.notes["picture"]) == (["eng", "mul"], True)
    editing.reword(studio, first.id, {0: "Send it on Friday."})

    options = ListenOptions(model=MODEL, track=2)
    second = stored(studio, file_queue.run_again(studio, first.id, options))
    assert (second.title, words(second.text)) == ("film (2).webm", words(TWO_LINES))
    assert words(transcribe(studio, second.recording, model=MODEL).text) == words(TWO_LINES)
    assert library.get(first.id).text == "Send it on Friday."
    original = library.original(first.id)
    library.delete(first.id)
    assert not original.exists() and library.original(second.id).exists()


def test_an_original_that_would_fill_the_disk_is_not_kept(studio, tmp_path, monkeypatch):
    monkeypatch.setattr(storing, "SPARE_DISK_MB", 10**12)
    film = video(tmp_path / "film.webm", ("eng", scene(studio, THURSDAY, 1)))
    kept = stored(studio, dropped(studio, film))
    assert "was not kept" in kept.notes["notices"][0].message and kept.recording.is_file()
    assert not studio.library.transcripts.original(kept.id).exists()


def test_the_notice_of_damage_stays_with_the_transcript_and_with_a_second_run(studio, tmp_path):
    audio = scene(studio, TWO_LINES, TWO_LINES, TWO_LINES)
    write_audio(path := tmp_path / "cut.flac", [audio], "flac", RATE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    first = stored(studio, dropped(studio, path))
    for one in first, stored(studio, file_queue.run_again(studio, first.id, BASE)):
        assert "missing or damaged from 0:0" in one.notes["notices"][0].message


def test_a_file_that_failed_is_tried_again_with_other_settings(studio, tmp_path):
    path = wav(tmp_path / "talk.wav", scene(studio, THURSDAY, 1))
    file_id = dropped(studio, path, ListenOptions(model=MODEL, track=2))
    assert "no audio track 2" in wait_until(lambda: studio.library.waiting.get(file_id).failure)
    file_queue.retry(studio, file_id, BASE)
    assert words(stored(studio, file_id).text) == words(THURSDAY)
    library = studio.library.transcripts
    assert library.original(file_id).read_bytes() == path.read_bytes()
    library.delete_original(file_id)
    # The mono copy, from which a second run now starts, must not pass for an original.
    assert not library.original_bytes(
        stored(studio, file_queue.run_again(studio, file_id, BASE)).id
    )


@pytest.mark.parametrize(
    ("title", "stem", "second"),
    [
        ("jfk.flac", "jfk", "jfk (2).flac"),
        ("jfk (2).m4a", "jfk-2", "jfk (3).m4a"),
        ("Call at 10.30", "Call-at-10-30", "Call at 10.30 (2)"),
        (".wav", "transcript", " (2).wav"),
    ],
)
def test_names_leave_out_the_files_suffix(title, stem, second):
    assert transcripts.file_stem(title, "transcript") == stem
    assert transcripts.numbered(title) == second


def test_a_live_update_costs_the_same_however_long_the_stream(fresh_studio):
    studio = fresh_studio()
    written, steps = open_live_transcript(studio, {}, Context(), True, False), []
    with studio.library.store.read() as db:
        db.set_progress_handler(lambda: steps.append(None), 1)

    def update(second):
        steps.clear()
        written.add([Word(" Yes.", second, second + 0.5)], True, "en")
        written.save([Word(" and", second + 0.5, second + 1)], second + 1, False)
        return len(steps)

    with studio.library.store.write():
        costs = [update(second) for second in range(500)]
    assert 0 < costs[-1] <= costs[5]
    assert studio.library.transcripts.get(written.transcript_id).text == "Yes. " * 500 + "and"


def test_a_stream_under_way_is_left_alone_and_outlasts_a_deletion(studio):
    written, library = (
        open_live_transcript(studio, {}, Context(), True, True),
        studio.library.transcripts,
    )
    written.record(scene(studio, THURSDAY))
    written.add([Word(" One.", 0, 1)], True, "en")
    written.save([Word(" Too", 1, 2)], 2, False)
    recovery.start(studio).wait()
    assert library.get(written.transcript_id).recording is None
    with pytest.raises(Busy):
        editing.correct(studio, written.transcript_id, 1, "Two", 1, ["Too"])

    library.delete(written.transcript_id)
    written.save([Word(" To", 1, 2)], 3, False)
    written.close([Word(" Two.", 1, 2)], 3)
    kept = library.get(written.transcript_id)
    assert (kept.text, kept.notes["writer"]) == ("Two.", "")
    assert decode(kept.recording).seconds == scene(studio, THURSDAY).seconds


def test_a_guess_that_is_taken_back_leaves_no_transcript(fresh_studio):
    studio = fresh_studio()
    written = open_live_transcript(studio, {}, Context(), True, False)
    written.save([Word(" Hm", 0, 1)], 1, False)
    assert studio.library.transcripts.search()[0].text == "Hm"
    written.close([], 2)
    assert (written.transcript_id, studio.library.transcripts.search()) == (None, [])
