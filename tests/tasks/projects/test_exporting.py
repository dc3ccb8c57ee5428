import re

import av
import numpy as np
import pytest
import soundfile

from studio.audio.clip import Audio
from studio.audio.decode import decode_stream
from studio.audio.loudness import true_peaks
from studio.context import Context
from studio.documents import read_text
from studio.errors import BadInput
from studio.tasks.projects import create_project, export, render
from studio.tasks.projects.casting import digest
from studio.tasks.projects.planning import plan
from studio.tasks.speak.options import SpeechOptions
from studio.ui.script import views
from tests.scripted_engine import tone
from tests.support import notice_texts

PLAY = """# Night

Ada: Pay $1,250 today, or the lights go out.
Tom: Take it, and keep the change!

# Dawn

The shop opened at six."""


@pytest.fixture(scope="module")
def play(studio):
    options = SpeechOptions(model="kokoro", proof=False)
    project = create_project(studio, read_text(PLAY), options)
    render(studio, project.id).wait()
    return project


def ffmpeg_lufs(audio):
    """A second opinion, from FFmpeg's meter."""
    graph = av.filter.Graph()
    source = graph.add_abuffer(format="flt", sample_rate=audio.rate, layout="mono")
    graph.link_nodes(source, graph.add("ebur128", "metadata=1"), graph.add("abuffersink"))
    graph.configure()
    frame = av.AudioFrame.from_ndarray(audio.samples[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = audio.rate, 0
    graph.push(frame)
    frames = [graph.pull() for _ in range(int(audio.seconds * 10) - 1)]
    return float(frames[-1].metadata["lavfi.r128.I"])


def cue_times(path):
    stamps = re.findall(r"(\d\d):(\d\d):(\d\d)[,.](\d+)", path.read_text("utf-8"))
    times = [int(h) * 3600 + int(m) * 60 + float(f"{s}.{ms}") for h, m, s, ms in stamps]
    return np.array(times).reshape(-1, 2)


def sounds(path):
    """When each stretch of sound starts and ends."""
    samples, rate = soundfile.read(path)
    loud = np.flatnonzero(np.abs(samples) > 0.01) / rate
    breaks = np.flatnonzero(np.diff(loud) > 0.05)
    return np.stack([loud[np.r_[0, breaks + 1]], loud[np.r_[breaks, -1]]], axis=1)


def srt(*cues):
    return "\n".join(f"00:00:{a:06.3f} --> 00:00:{b:06.3f}\n{text}\n" for a, b, text in cues)


@pytest.mark.parametrize(
    ("format", "loudness"),
    [("wav", -16), ("flac", -23), ("mp3", -16), ("opus", -16), ("m4b", -16), ("opus", -13)],
)
def test_loudness_and_peaks(studio, play, tmp_path, format, loudness):
    done = export(studio, play.id, out := tmp_path / f"a.{format}", loudness=loudness)
    audio = Audio.join(decode_stream(out))
    assert audio.seconds == pytest.approx(done.seconds, abs=0.1)
    # So loud a level takes hard limiting, and a lossy codec then loses a little more.
    assert ffmpeg_lufs(audio) == pytest.approx(loudness, abs=0.5 if loudness <= -16 else 1)
    assert true_peaks(audio).max() < 10 ** (-1 / 20)


def test_an_audiobook_has_its_chapters_and_subtitles_the_written_form(studio, play, tmp_path):
    done = export(studio, play.id, tmp_path / "a.m4b", subtitles_out=tmp_path / "a.vtt")
    with av.open(tmp_path / "a.m4b") as book:
        chapters = book.chapters()
    assert [chapter["metadata"]["title"] for chapter in chapters] == ["Night", "Dawn"]
    start_s, end_s = (
        float(chapters[1][key] * chapters[1]["time_base"]) for key in ("start", "end")
    )
    assert start_s == pytest.approx(cue_times(tmp_path / "a.vtt")[3, 0], abs=0.15)
    assert end_s == pytest.approx(done.seconds, abs=0.1)
    assert "\n<v Ada>Pay $1,250 today," in (tmp_path / "a.vtt").read_text("utf-8")


def test_each_speaker_has_another_voice(studio, play):
    voices = studio.library.projects.get(play.id).voices
    assert list(voices) == ["", "Ada", "Tom"]
    assert len({options["voice"] for options in voices.values()}) == 3


def test_subtitles_do_not_drift(desk, tmp_path):
    project = desk.rendered("Tick. [pause 333ms] " * 200, speed=1.25)
    export(desk.studio, project, tmp_path / "a.wav", subtitles_out=tmp_path / "a.srt")
    heard = sounds(tmp_path / "a.wav")
    assert np.diff(heard[-1]) == pytest.approx(0.4, abs=0.03)
    np.testing.assert_allclose(cue_times(tmp_path / "a.srt")[:, 0], heard[:, 0], atol=0.02)


def test_joins_do_not_click(desk, tmp_path):
    project = desk.rendered("One. Two. [pause 1s] Three.")
    takes, row = desk.projects.takes, desk.rows(project)[1]
    step = Audio(np.cos(np.arange(12000, dtype=np.float32) * 0.0576) * np.float32(0.3), 24000)
    takes.pick(row.id, takes.add(project, row.take_key, "", step).id)
    export(desk.studio, project, tmp_path / "a.wav")
    samples, _ = soundfile.read(tmp_path / "a.wav")
    assert np.abs(np.diff(samples)).max() < 0.1 * np.abs(samples).max()


def test_subtitles_are_spoken_to_their_times(desk, tmp_path):
    cues = [(1, 3, "Easy."), (5, 5.45, "Tight."), (7, 7.2, "Hurried."), (7.5, 20, "Last.")]
    out, context = tmp_path / "a.wav", Context()
    done = export(desk.studio, desk.rendered(srt(*cues[:2], cues[3])), out, context=context)
    np.testing.assert_allclose(sounds(out), [(1, 1.5), (5, 5.45), (7.5, 8)], atol=0.03)
    export(desk.studio, desk.rendered(srt(cues[2], (7.35, 9, "Next."))), out, context=context)
    assert (done.seconds, context.notices) == (20, [])


def test_a_cue_that_cannot_fit_delays_the_next_and_says_so(desk, tmp_path):
    project = desk.rendered(srt((1, 1.1, "Long."), (1.1, 3, "Late."), (4, 5, "On time.")))
    export(desk.studio, project, tmp_path / "a.wav", context=(context := Context()))
    (notice,) = notice_texts(context)
    assert "before cue 2" in notice
    assert sounds(tmp_path / "a.wav")[-1, 0] == pytest.approx(4, abs=0.02)


@pytest.mark.parametrize(
    ("name", "loudness", "cause"), [("a.doc", -16, "audio format"), ("a.wav", 3, "Loudness")]
)
def test_a_bad_export_is_refused(studio, play, tmp_path, name, loudness, cause):
    with pytest.raises(BadInput, match=cause):
        export(studio, play.id, tmp_path / name, loudness=loudness)
    assert list(tmp_path.iterdir()) == []


def test_a_project_in_the_voice_once_listed_as_serbian_still_exports(desk, tmp_path):
    key = "sr_RS-serbski_institut-medium"
    stored = {"model": f"piper-{key}", "voice": f"{key}-hsb", "language": "sr"}
    project = desk.projects.create(read_text("Dobry dźeń."), {"": stored}, False)
    voice_key = digest(stored | {"speed": 1.0})
    desk.projects.takes.add(project, digest(voice_key, "Dobry dźeń."), voice_key, tone(1))
    assert views.state(desk.studio, plan(desk.studio, project))["toDo"] == 0
    export(desk.studio, project, out := tmp_path / "a.wav")
    assert len(sounds(out)) == 1
