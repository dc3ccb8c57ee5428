"""Meetings: the two ends of a call, speaker labels at the end, and remembered speakers."""

import base64
import os
import re
import signal
import subprocess
import sys

import httpx
import numpy as np
import pytest
from websockets.sync.client import connect

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.audio.echo import FRAME_S
from studio.context import Context
from studio.errors import BadInput, NotFound
from studio.library.library import Library
from studio.library.remembered_speakers import MAX_EMBEDDINGS
from studio.server import Server
from studio.tasks.listen import editing
from studio.tasks.listen.meeting import own_turns
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.remembering import remember_speaker
from studio.tasks.listen.transcribe import start_transcription
from studio.text.transcript import Transcript, Word
from studio.text.transcript.segments import join_words
from studio.text.transcript.speakers import by_speaker
from tests import sound_card
from tests.listening import MODEL, RATE, Realtime, realtime
from tests.support import model_folders, run_cli

# The caller in the recordings names playing cards.
CARDS = "(?i)spades|clubs|hearts"


@pytest.fixture
def clip(recordings):
    return lambda name: decode(recordings / f"{name}.wav", RATE)


def test_a_call_is_labelled_by_its_ends_and_a_remembered_speaker_is_offered(
    studio, server, speaker_model, clip
):
    theirs, ours = clip("reader-1"), clip("caller-5")
    far = Audio.join([theirs, Audio.silence(ours.seconds + 1, RATE)]).samples
    near = Audio.join([Audio.silence(theirs.seconds + 1, RATE), ours]).samples
    # The loudspeakers leak into the microphone, 0.1 s later.
    both = Audio(np.column_stack([near + 0.5 * np.roll(far, RATE // 10), far]), RATE)
    with realtime(server) as client:
        client.start(preset="meeting", channels=2)
        client.send("input_audio_buffer.append", audio=base64.b64encode(both.to_pcm16()).decode())
        done = client.finish()
    stored, remembered = done["transcript_id"], studio.library.remembered_speakers
    expected = {(False, "Speaker 1"), (True, "You")}
    assert {(s["start"] > theirs.seconds, s["speaker"]) for s in done["segments"]} == expected
    assert studio.library.transcripts.get(stored).recording.is_file()

    with pytest.raises(BadInput, match="only a label"):
        remember_speaker(studio, stored, "Speaker 1", Context())
    with pytest.raises(NotFound, match="Choose one of: Speaker 1, You"):
        remember_speaker(studio, stored, "Nobody", Context())
    editing.rename_speaker(studio, stored, "Speaker 1", "Jane")
    voices = studio.library.voices.all()
    assert remember_speaker(studio, stored, "jane", Context()) == "Jane"
    studio.library.transcripts.delete(stored)
    try:
        later = Audio.join(map(clip, ("caller-2", "reader-2", "caller-3", "reader-5")))
        work = start_transcription(studio, later, ListenOptions("meeting", MODEL))
        work.collect()
    finally:
        remembered.forget("JANE")
    assert work.voice_matches == {"Speaker 2": "Jane"}
    assert (remembered.embeddings(), studio.library.voices.all()) == ([], voices)


@sound_card.needs_alsa
def test_the_command_hears_the_computer_beside_the_microphone(
    studio, speaker_model, clip, tmp_path
):
    played = Audio.join([Audio.silence(1.5, RATE), clip("reader-3"), Audio.silence(1, RATE)])
    command = f"listen --preset meeting --computer-sound --seconds 120 --model {MODEL}".split()
    own = {"STUDIO_HOME": tmp_path, "STUDIO_MODEL_FOLDERS": model_folders(campplus=speaker_model)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with (
        sound_card.microphone(tmp_path, clip("caller-5"), played) as env,
        subprocess.Popen(
            [sys.executable, "-m", "studio", *command], env=os.environ | env | own, **pipes
        ) as process,
    ):
        try:
            assert any(re.search(CARDS, line) for line in process.stderr)
        finally:
            process.send_signal(signal.SIGINT)
        lines = process.communicate()[0].splitlines()
    assert process.returncode == 0
    assert {line.split(":")[0] for line in lines if re.search(CARDS, line)} == {"You"}, lines
    assert {line.split(":")[0] for line in lines if "rather" in line} == {"Speaker 1"}, lines


@sound_card.needs_alsa
def test_without_a_sound_server_the_error_names_what_is_needed(tmp_path):
    program = "from studio.audio.loopback import Loopback; Loopback(print)"
    env = os.environ | {"PULSE_SERVER": f"unix:{tmp_path}/none", "HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
    assert re.search("sound cannot be recorded .* It needs PulseAudio", done.stderr)


def test_only_a_page_on_this_computer_may_record_its_sound(fresh_studio):
    other = "https://notes.example"
    with (running := Server(fresh_studio(allowed_origins=[other]))).running():
        url = f"ws{running.url.removeprefix('http')}/v1/realtime"
        with connect(url, origin=other, proxy=None) as socket:
            (client := Realtime(socket)).receive()
            client.send("session.update", computer_sound=True)
            assert client.receive()["code"] == "forbidden"
        for origin, local in ((other, False), (running.url, True)):
            listed = httpx.get(f"{running.url}/studio/microphones", headers={"Origin": origin})
            assert listed.json()["local"] is local


@pytest.mark.parametrize(
    ("session", "message"),
    [
        ({"speakers": "many"}, "auto, or a number"),
        ({"preset": "meeting", "store": False}, "Leave `store` out"),
        ({"channels": 2, "computer_sound": True}, "cannot be combined"),
        ({"channels": 3}, "channels"),
    ],
)
def test_a_session_that_cannot_work_is_refused(server, session, message):
    with realtime(server) as client:
        client.start(**session)
        assert message in client.receive()["error"]


def test_a_click_at_the_microphone_takes_no_word_but_a_reply_is_the_user_s():
    times = [(0, 0.4), (0.4, 0.5), (0.5, 1), (1.4, 1.7), (2.2, 3)]
    line = join_words([Word(" word", *span) for span in times])
    frames_s = np.arange(0, 3, FRAME_S)
    near = ((frames_s > 0.4) & (frames_s < 0.5)) | ((frames_s > 1.4) & (frames_s < 1.7))
    assert own_turns(Transcript((line,)), np.where(near, 1, -1).astype(np.int8)) == [(1.4, 1.7)]
    assert own_turns(Transcript(()), np.zeros(0, np.int8)) == []


def test_punctuation_that_came_with_the_next_word_stays_with_its_speaker():
    texts = (" About", " 3", ".5", "? Yes", ", exactly.")
    line = join_words([Word(text, at, at + 1) for at, text in enumerate(texts)])
    turns = [(one.speaker, one.text) for one in by_speaker([line], "AABBB")]
    assert turns == [("A", " About 3.5?"), ("B", " Yes, exactly.")]


def test_a_speaker_keeps_their_newest_embeddings_until_forgotten(tmp_path):
    remembered = (library := Library(tmp_path)).remembered_speakers
    for n in range(MAX_EMBEDDINGS + 2):
        remembered.add("zoë", f"transcript {n}", np.full(4, n, np.float32))
    remembered.add(" Zoë ", "transcript 6", np.full(4, 9, np.float32))
    kept = [(name, embedding[0]) for name, embedding in remembered.embeddings()]
    assert kept == [("Zoë", n) for n in (2, 3, 4, 5, 9)]
    assert run_cli("speakers", "forget", "ZOË", home=tmp_path).returncode == 0
    assert remembered.names() == []
    with pytest.raises(NotFound, match="No speaker called 'Zoë'"):
        library.remembered_speakers.forget("Zoë")
