import json
import shutil
import zipfile
from contextlib import nullcontext

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.cli.commands import voices as voice_commands
from studio.context import Context
from studio.documents import read_text
from studio.errors import BadInput, Cancelled
from studio.library.voice_results import Clip, Refinement, Result, wav_bytes
from studio.library.voices import Voice
from studio.sdk import SpeechStudio
from studio.tasks.projects import create_project, render
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from studio.tasks.voices import clips, refine, results
from studio.tasks.voices.clips import Source, SpeakerUnknown, sources_of
from studio.tasks.voices.clone import CONSENT, CloneOptions, clone_files
from studio.tasks.voices.collection import blend
from studio.tasks.voices.exchange import export_voice, import_voice
from studio.tasks.voices.passages import PASSAGES
from tests import scripted_cloner
from tests.listening import RATE, wav
from tests.scripted_engine import tone
from tests.support import run_cli, wait_until


@pytest.fixture
def open_studio(fresh_studio, monkeypatch):
    scripted_cloner.install(monkeypatch)
    return lambda **settings: fresh_studio(auto_download=False, **settings)


@pytest.fixture
def own(open_studio):
    return open_studio()


def add_voice(studio, reference=None):
    voice = Voice("Ada", transcript="Good morning.", consent=CONSENT, consented_at="2026-01-01")
    return studio.library.voices.add(voice, reference or tone(3))


def begin(studio, voice, *hertz):
    """Unfinished learning whose clips are already cut."""
    files = [wav_bytes(tone(2, hz)) for hz in hertz]
    wavs = {Clip.of(file, "A line.", 2): file for file in files}
    studio.library.voices.results.write_clips(voice.id, wavs)
    studio.library.voices.results.begin(voice.id, Refinement(result=Result(clips=tuple(wavs))))


def learn(studio, voice, *hertz):
    begin(studio, voice, *hertz)
    return refine.refine(studio, studio.library.voices.get(voice.id), [], Context())


def speaks_extended(studio):
    return Audio.join(speak(studio, SpeechOptions(voice="Ada"), "Hi.")).seconds > 1.8


def clip_files(studio):
    return list(studio.settings.home.rglob("clips/*.wav"))


def test_an_extended_clone_keeps_only_clean_speech_of_its_speaker(own, shared, tmp_path):
    def read(name):
        return decode(shared / f"speech/ls-{name}.flac", RATE)

    noisy = read("1998-15444-0005")
    hiss = np.random.default_rng(0).normal(0, 0.5 * noisy.samples.std(), len(noisy.samples))
    noisy = Audio((noisy.samples + hiss).astype(np.float32), RATE)
    parts = [read("1998-15444-0001"), read("3005-163389-0001"), read("1998-15444-0002"), noisy]
    talk = Audio.join(one for part in parts for one in (part, Audio.silence(1.2, RATE)))
    files = [wav(tmp_path / "talk.wav", talk)]
    files += [shared / f"speech/ls-{name}.flac" for name in ("1998-15444-0006", "2414-128291-0001")]
    with pytest.raises(BadInput, match="quick clone takes one"):
        clone_files(own, sources_of(files), "Ada", CONSENT, CloneOptions(), Context())
    options, context = CloneOptions(extended=True), Context()
    made = clone_files(own, sources_of(files), "Ada", CONSENT, options, context)
    assert made.voice.seconds <= 8 and speaks_extended(own)
    kept_s = sum(read(f"1998-15444-000{n}").seconds for n in (1, 2, 6))
    assert 0.8 * kept_s < made.learnt_s < kept_s + 0.5
    said = {notice.code: notice.message for notice in context.notices}
    assert "2 people" in said["several_speakers"] and "pitch" in said["speakers_by_pitch"]
    assert "someone else" in said["speech_left_out"] and "noisy" in said["speech_left_out"]
    assert "ls-2414-128291-0001.flac was not used" in said["recording_left_out"]

    n_clips, stranger = len(clip_files(own)), files[2]
    with pytest.raises(SpeakerUnknown, match="Speaker 1"):
        refine.refine(own, made.voice, sources_of([stranger]), Context())
    again = refine.refine(own, made.voice, sources_of([files[1]]), Context())
    assert again.result.id == made.voice.result and len(clip_files(own)) == n_clips
    refine.refine(own, made.voice, sources_of([stranger], 1), context := Context())
    assert "speaker_differs" in {notice.code for notice in context.notices}
    assert len(clip_files(own)) > n_clips


def test_the_commands_and_the_route_make_extended_clones(
    own, shared, tmp_path, serve_api, monkeypatch
):
    def run(*arguments):
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    voice_commands.register(app := typer.Typer())
    monkeypatch.setattr(voice_commands, "open_studio", lambda: nullcontext(own))
    first, second, third = (shared / f"speech/ls-1998-15444-000{n}.flac" for n in (1, 6, 7))
    flags = "--name", "Ada", "--consent", "--extended", "--json"
    made = json.loads(run("clone", first, second, *flags))
    assert made["seconds"] <= 8 < made["learnt_seconds"] and "pitch" not in str(made["warnings"])
    assert "is refined, from" in run("voices", "refine", "Ada", third)
    assert "previous" in run("voices", "compare", "Ada", "-o", tmp_path / "samples")
    assert len(list(tmp_path.glob("samples/Ada-*.wav"))) == 3

    form = {"name": "Bea", "consent": "Mine.", "extended": "true", "speaker": "1"}
    upload = {"audio_sample": (shared / "inputs/reports-2/two-people.opus").read_bytes()}
    reply = serve_api(own).post("/v1/audio/voices", data=form, files=upload).json()
    assert "bicycle" in reply["voice"]["ref_text"] and reply["learnt_seconds"] < 3
    assert own.library.voices.get("Bea").result


def test_a_long_recording_is_examined_and_kept_within_limits(own, shared, tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "MAX_SPEECH_S", 20)
    monkeypatch.setattr(clips, "_EXAMINED_S", 30)
    parts = [decode(path, RATE) for path in sorted(shared.glob("speech/ls-1998-*.flac"))]
    voice = add_voice(own, decode(shared / "speech/ls-1998-15444-0007.flac", 24000))
    shutil.copy(wav(tmp_path / "long.wav", Audio.join(parts * 3)), upload := tmp_path / "upload")
    done = refine.start(own, voice, [Source(upload, "long.wav")]).wait()
    assert 8 < sum(clip.seconds for clip in done.result.clips) <= 20
    assert "beyond the limit" in " ".join(done.result.notes)
    assert not upload.exists() and not list(own.settings.home.rglob("uploads/*"))
    with pytest.raises(BadInput, match="which is the limit"):
        refine.refine(own, voice, sources_of([tmp_path / "long.wav"]), Context())


def test_learning_can_be_paused_survives_a_restart_and_can_be_discarded(open_studio):
    own = open_studio()
    voice, hold = add_voice(own), own.settings.home / "hold"
    hold.touch()
    begin(own, voice, 300)
    job = refine.resume(own, voice)
    wait_until(lambda: job.context.fraction > 0.5)
    assert not speaks_extended(own)
    with pytest.raises(BadInput, match="already learning"):
        refine.start(own, voice, [])
    refine.pause(own, voice)
    with pytest.raises(Cancelled):
        job.wait()
    assert refine.resume_interrupted(own) == []
    job = refine.resume(own, voice)
    wait_until(lambda: job.context.fraction > 0.5)
    own.jobs.cancel_all()
    own.models.close()
    job.finished.wait()

    hold.unlink()
    (job,) = refine.resume_interrupted(own := open_studio())
    assert job.wait().in_use and speaks_extended(own)

    # Another process discards the next attempt, which leaves the first result.
    hold.touch()
    begin(own, voice, 300, 400)
    job = refine.resume(own, voice)
    wait_until(lambda: job.context.fraction > 0.5)
    run_cli("voices", "discard", "Ada", home=own.settings.home, check=True)
    with pytest.raises(Cancelled):
        job.wait()
    assert len(clip_files(own)) == 1 and speaks_extended(own)
    assert len(list(own.settings.home.glob("voices/*/results/*"))) == 1


def test_deleting_a_voice_while_it_learns_leaves_nothing(own):
    voice = add_voice(own)
    (own.settings.home / "hold").touch()
    begin(own, voice, 300)
    job = refine.resume(own, voice)
    wait_until(lambda: job.context.fraction > 0.5)
    own.library.voices.delete(voice)
    job.finished.wait()
    assert job.state == "cancelled" and not own.library.voices.folder(voice).exists()


def test_a_project_keeps_its_takes_until_the_user_switches(own):
    voice, voices, projects = add_voice(own), own.library.voices, own.library.projects
    options = SpeechOptions(voice="Ada", proof=False)
    project = create_project(own, read_text("One line."), options).id

    def take():
        render(own, project).wait()
        (row,) = projects.rows(projects.get(project))
        return projects.takes.get(row.take)

    quick = take()
    assert not learn(own, voice, 300).in_use
    assert take().id == quick.id and not speaks_extended(own)
    results.keep_result(voices, voice, "extended", context := Context())
    assert [notice.code for notice in context.notices] == ["projects_need_rendering"]
    assert take().seconds > quick.seconds + 0.8 and speaks_extended(own)
    results.keep_result(voices, voices.get("Ada"), "quick", Context())
    assert take().id == quick.id


def test_results_are_compared_chosen_and_deleted(own):
    voice, voices = add_voice(own), own.library.voices
    for hertz in [(300,), (300, 400), (300, 400, 500)]:
        learn(own, voice, *hertz)
    listed = results.list_results(voices, voices.get("Ada"))
    # The reference's 3 s are learnt from too.
    wanted = [("quick", 3, False), ("previous", 7, False), ("extended", 9, True)]
    assert [(one.name, one.seconds, one.in_use) for one in listed] == wanted
    with SpeechStudio(own.settings.home) as sdk:
        heard = sdk.compare("Ada")
        assert heard["extended"].seconds == pytest.approx(heard["quick"].seconds + 1, abs=0.1)
        sdk.keep("Ada", "quick")
    assert not speaks_extended(own)
    run_cli("voices", "keep", "Ada", "extended", home=own.settings.home, check=True)
    assert speaks_extended(own)
    results.delete_result(voices, voices.get("Ada"), "extended")
    assert len(clip_files(own)) == 2 and not speaks_extended(own)
    with pytest.raises(BadInput, match="is a blend"):
        refine.refine(own, blend(own, "Duet", {"af_heart": 1, "bf_emma": 1}), [], Context())


def test_added_recordings_travel_with_the_voice(own, tmp_path):
    voice, voices = add_voice(own), own.library.voices
    learn(own, voice, 300)
    learnt = learn(own, voice, 300, 400).result
    export_voice(own, voices.get("Ada"), path := tmp_path / "a.voice")
    voices.delete(voice)
    assert not list(own.settings.home.rglob("*.wav"))
    back = import_voice(own, path)
    assert (back.id, back.result, back.consent) == (voice.id, learnt.id, CONSENT)
    assert len(voices.results.all(back.id)) == 2 and speaks_extended(own)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda clip: [clip | {"id": "../../x"}], "has no clips/"),
        (lambda clip: [clip | {"seconds": 0}] * 301, "more than ten minutes"),
        (lambda clip: [clip | {"transcript": ""}], "transcript is empty"),
    ],
    ids=["missing clip", "too long", "no words"],
)
def test_an_import_with_bad_clips_adds_nothing(own, tmp_path, change, cause):
    learn(own, add_voice(own), 300)
    export_voice(own, own.library.voices.get("Ada"), path := tmp_path / "a.voice")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "b.voice", "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        listed = json.loads(members["results.json"])
        listed["results"][0]["clips"] = change(listed["results"][0]["clips"][0])
        for name, data in (members | {"results.json": json.dumps(listed)}).items():
            new.writestr(name, data)
    with pytest.raises(BadInput, match=cause):
        import_voice(own, tmp_path / "b.voice", "Other")
    assert len(own.library.voices.all()) == len(clip_files(own)) == 1


def test_each_of_kokoro_s_languages_has_a_passage(own):
    assert set(PASSAGES) == set(own.models.card("kokoro").languages)
