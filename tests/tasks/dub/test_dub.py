import os
from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np
import pytest

from studio.audio import video as videos
from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.audio.pitch import median_pitch_hz
from studio.audio.video import Video
from studio.context import Context, Notice
from studio.documents import read_text
from studio.documents.script import Line
from studio.errors import BadInput
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.projects import create_project
from studio.tasks.projects.dub import original
from studio.tasks.projects.dub.mixing import Mix, start_video_export
from studio.tasks.projects.dub.pipeline import DubOptions, dub_file
from studio.tasks.projects.dub.sentences import whole_sentences
from studio.tasks.speak.options import SpeechOptions
from studio.text.transcript import Segment, Transcript
from tests.listening import MODEL, RATE, scene, video, wav
from tests.support import notice_texts, run_cli, words

CUES = """1
00:00:01,000 --> 00:00:02,000
The morning train

2
00:00:02,900 --> 00:00:04,000
was late again.

3
00:00:06,000 --> 00:00:07,500
We walked home.
"""


def hum(seconds):
    return Audio(0.2 * np.sin(np.arange(seconds * RATE) * np.pi / 80, dtype=np.float32), RATE)


def film(path, codec):
    """Eight seconds, with a hum on the left alone."""
    with av.open(str(path), "w") as container:
        picture = container.add_stream(codec, rate=5, width=160, height=90)
        sound = container.add_stream("libopus", rate=RATE, layout="stereo")
        for number in range(40):
            colour = np.full((90, 160, 3), 6 * number, np.uint8)
            container.mux(picture.encode(av.VideoFrame.from_ndarray(colour, format="rgb24")))
        frame = av.AudioFrame.from_ndarray(
            hum(8).samples * np.float32([[1], [0]]), "fltp", "stereo"
        )
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*picture.encode(None), *sound.encode(frame), *sound.encode(None)])
    return path


def packets(path, kind):
    with av.open(str(path)) as container:
        found = (one for one in container.demux(**{kind: 0}) if one.size > 2)
        return [(round(float(one.pts * one.time_base), 2), bytes(one)) for one in found]


def level_db(path, start_s, channel=0):
    with av.open(str(path)) as container:
        frames = [one for one in container.decode(audio=0) if 0 <= one.time - start_s < 0.5]
    return 20 * np.log10(np.hstack([one.to_ndarray()[channel] for one in frames]).std() + 1e-9)


@pytest.mark.parametrize(
    ("source", "codec", "out"),
    [("mkv", "libx264", "mp4"), ("mp4", "libx264", "mkv"), ("webm", "libvpx", "webm")],
)
def test_the_picture_is_copied_the_sound_is_ducked_and_subtitles_are_a_track(
    source, codec, out, tmp_path
):
    source, out = Video(film(tmp_path / f"a.{source}", codec), "a"), tmp_path / f"b.{out}"
    usual = {"captions": [("Où ?\nLà.", 3, 5)], "context": Context()}
    videos.write(source, out, [], [(3, 5)], keep_original=True, **usual)
    assert packets(out, "video") == packets(source.path, "video")
    ((at_s, text),) = packets(out, "subtitles")
    assert at_s == 3 and text.endswith("Où ?\nLà.".encode())
    levels = [level_db(out, at_s) - level_db(source.path, at_s) for at_s in (1, 4, 6)]
    assert levels == pytest.approx([0, -18, 0], abs=1)
    assert level_db(out, 1, channel=1) < -50
    videos.write(source, out, [], [(3, 5)], keep_original=False, **usual)
    assert level_db(out, 1) < -80 and decode(out).seconds == pytest.approx(8, abs=0.1)


def test_what_cannot_be_dubbed_is_refused_before_any_work(fresh_studio, tmp_path):
    studio, source = fresh_studio(), film(tmp_path / "a.mp4", "libx264")
    before = source.read_bytes()
    with av.open(str(tmp_path / "mute.mp4"), "w") as container:
        picture = container.add_stream("libx264", rate=5, width=160, height=90)
        container.mux([*picture.encode(av.VideoFrame(160, 90)), *picture.encode(None)])
    (tmp_path / "link.mp4").hardlink_to(source)
    for path, out, why in [
        (source, "a.mp4", "would overwrite a.mp4 itself"),
        (source, "link.mp4", "would overwrite a.mp4 itself"),
        (source, "b.webm", r"\(h264\) cannot be copied into webm. Choose .mp4 or .mkv"),
        (source, "b.wav", "End it with: .mp4, .mkv, .webm"),
        (wav(tmp_path / "a.wav", hum(1)), "b.mp4", "a.wav has no picture"),
        (tmp_path / "mute.mp4", "b.mp4", "mute.mp4 has no audio track"),
    ]:
        with pytest.raises(BadInput, match=why):
            dub_file(studio, Video(path, path.name), tmp_path / out, DubOptions(), Context())
    assert source.read_bytes() == before and not list(tmp_path.glob("b.*"))
    assert studio.models.workers() == []


@pytest.mark.parametrize(
    ("cues", "spoken"),
    [
        ("We met Dr.|Lee in|Paris.|It rained.", "We met Dr. Lee in Paris.|It rained."),
        ("I thought...|...it was late.|Well…|No.", "I thought it was late.|Well…|No."),
        ("Hello there|and welcome|Part two", "Hello there and welcome|Part two"),
        ("早上的火车|又晚点了。|好。", "早上的火车又晚点了。|好。"),
    ],
)
def test_cues_of_one_sentence_are_one_line(cues, spoken):
    lines = [Line(text, start_s=n, end_s=n + 0.8) for n, text in enumerate(cues.split("|"))]
    assert [line.written for line in whole_sentences(lines)] == spoken.split("|")


def test_another_speaker_or_a_long_gap_ends_a_line():
    lines = [Line("So I", "A", 0, 0, 0, 1), Line("no, but", "B", 0, 0, 1, 2)]
    lines.append(Line("go on.", "B", 0, 0, 9, 10))
    assert whole_sentences(lines) == lines


def test_the_command_speaks_a_sentence_as_one_from_its_first_cue(studio, tmp_path):
    (cues := tmp_path / "a.srt").write_text(CUES)
    source, out = film(tmp_path / "a.mp4", "libx264"), tmp_path / "b.mp4"
    asked = ("--subtitles", cues, "--voice", "am_michael", "--original", "drop")
    done = run_cli("dub", source, "-o", out, *asked, home=tmp_path)
    assert (done.returncode, done.stdout.strip()) == (0, str(out)), done.stderr
    loud_s = np.flatnonzero(np.abs((sound := decode(out, RATE)).samples) > 0.02) / RATE
    starts_s = loud_s[np.diff(loud_s, prepend=-1) > 0.4]
    assert starts_s == pytest.approx([1, 6], abs=0.1)
    heard = transcribe(studio, sound, model=MODEL).text
    assert words(heard) == words("The morning train was late again. We walked home.")


def test_the_api_transcribes_first_and_gives_each_speaker_a_voice(
    studio, serve_api, speaker_model, recordings, tmp_path
):
    clips = [decode(recordings / f"{name}.wav", RATE) for name in ("reader-2", "caller-5")]
    source = video(tmp_path / "a.webm", ("eng", scene(studio, clips[0], 1, clips[1], 1)))
    before = studio.library.projects.all()
    reply = serve_api(studio).post(
        "/v1/video/dubs",
        files={"file": source.read_bytes()},
        data={"response_format": "mkv", "original": "drop", "cast": "Speaker 2=af_bella"},
    )
    assert reply.headers["content-type"] == "video/x-matroska", reply.text
    (out := tmp_path / "b.mkv").write_bytes(reply.content)
    sound = decode(out, RATE)
    assert {"young", "man", "hearts"} <= set(words(transcribe(studio, sound, model=MODEL).text))
    assert median_pitch_hz(sound.cut(0, 3)) < 160 < median_pitch_hz(sound.cut(4))
    assert studio.library.projects.all() == before


TONES = SpeechOptions(model="scripted", voice="tone", proof=False)


@pytest.mark.parametrize(
    ("cues", "why"),
    [
        (CUES.replace("00:00:0", "01:00:0"), "3 of the 3 subtitles start later, from 1:00:01"),
        (CUES.replace(":06,", ":26,").replace(":07,", ":27,"), "ends at 0:00:08, but 1 of the 3"),
    ],
    ids=["all", "one"],
)
def test_subtitles_that_miss_the_video_are_refused_before_any_work(
    scripted_studio, tmp_path, cues, why
):
    studio, source = scripted_studio(), Video(film(tmp_path / "a.mp4", "libx264"), "a.mp4")
    (path := tmp_path / "a.srt").write_text(cues)
    options = DubOptions(subtitles=(path, path.name), speech=TONES)
    with pytest.raises(BadInput, match=why):
        dub_file(studio, source, tmp_path / "b.mp4", options, Context(), keep=True)
    assert studio.library.projects.all() == studio.jobs.all() == []
    project = create_project(studio, read_text(cues), TONES)
    with pytest.raises(BadInput, match=why):
        start_video_export(studio, project.id, source, "mp4", Mix())


def test_a_video_is_transcribed_again_only_if_it_or_the_way_to_listen_has_changed(
    scripted_studio, tmp_path, monkeypatch
):
    studio, source = scripted_studio(), Video(film(tmp_path / "a.mp4", "libx264"), "a.mp4")
    heard = []

    def transcription(studio, path, options, context, **_):
        context.notify(Notice("faint", "The sound is faint."))
        heard.append(options.language)
        transcript = Transcript((Segment(" We walked home.", 1, 3),), "en", 8)
        return SimpleNamespace(collect=lambda: transcript)

    def dub(**options):
        options = DubOptions(**{"speech": TONES} | options)
        dub_file(studio, source, tmp_path / "b.mp4", options, context := Context(), keep=True)
        assert "The sound is faint." in notice_texts(context)

    monkeypatch.setattr(original, "start_transcription", transcription)
    dub()
    dub(speech=replace(TONES, speed=2), mix=Mix("drop"))
    assert heard == [""]
    dub(language="en")
    os.utime(source.path, (0, 0))
    dub(language="en")
    assert heard == ["", "en", "en"] and len(studio.library.projects.all()) == 1


def test_the_api_takes_openai_s_model_names_as_the_other_speech_routes_do(
    studio, serve_api, tmp_path
):
    client, cues = serve_api(studio), "00:00:01,000 --> 00:00:02,000\nHello.\n"
    files = {"file": film(tmp_path / "a.mp4", "libx264").read_bytes(), "subtitles": cues.encode()}
    reply = client.post("/v1/video/dubs", files=files, data={"model": "tts-1"})
    assert reply.headers["content-type"] == "video/mp4", reply.text
    assert client.get("/openapi.json").json()["paths"]["/v1/video/dubs"]["post"]["tags"] == [
        "Speech"
    ]
