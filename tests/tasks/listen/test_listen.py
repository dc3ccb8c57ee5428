"""Live captions and files with Whisper base, on speech that Kokoro makes."""

import os
import signal

import numpy as np
import pytest
from opencc import OpenCC

from studio.audio.clip import Audio
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import start_transcription, transcribe
from tests.listening import MODEL, RATE, THURSDAY, TWO_LINES, blocks, captioning, scene
from tests.support import wait_until, words


def settled(outputs):
    return "".join(output.final for output in outputs)


def send(captioner, audio):
    for block in blocks(audio, 1280):
        captioner.send(block)


def test_a_pause_settles_the_words_with_the_microphone_still_open(studio):
    with captioning(studio) as (captioner, outputs):
        send(captioner, scene(studio, THURSDAY, 1.2))
        wait_until(lambda: words(settled(outputs)) == words(THURSDAY))
    assert words(settled(outputs)) == words(THURSDAY)


def test_silence_hum_and_noise_give_nothing_and_a_real_thank_you_survives(studio):
    times = np.arange(60 * RATE) / RATE
    hum, noise = (
        0.1 * np.sin(2 * np.pi * 50 * times),
        np.random.default_rng(0).normal(0, 0.01, len(times)),
    )
    sounds = [Audio(sound.astype(np.float32), RATE) for sound in (hum, noise)]
    with captioning(studio) as (captioner, outputs):
        send(captioner, scene(studio, 60, *sounds, 1, "Thank you."))
    assert words(settled(outputs)) == ["thank", "you"]


def test_audio_that_comes_faster_than_it_is_heard_is_all_heard_and_a_real_repeat_survives(studio):
    lines = [TWO_LINES, "She said no, no, no.", THURSDAY] * 6
    with captioning(studio, language="en") as (captioner, outputs):
        send(captioner, scene(studio, *(part for line in lines for part in (line, 0.4))))
    assert words(settled(outputs)) == words(" ".join(lines))
    assert captioner.context.notices[0].code == "captions_behind"
    assert words(captioner.written.transcript.text) == words(" ".join(lines))


def test_a_crashed_worker_is_replaced_and_no_word_is_lost(studio, fresh_studio):
    own = fresh_studio()
    with captioning(own) as (captioner, outputs):
        send(captioner, scene(studio, THURSDAY, 1.5))
        wait_until(lambda: words(settled(outputs)) == words(THURSDAY))
        os.kill(own.models.workers(MODEL)[0].pid, signal.SIGTERM)
        send(captioner, scene(studio, TWO_LINES))
    assert words(own.library.transcripts.search()[0].text) == words(f"{THURSDAY} {TWO_LINES}")
    assert "model_restarted" in [notice.code for notice in captioner.context.notices]


def test_cues_sit_on_their_words_across_long_silences(studio):
    before = scene(studio, 15, "Hello.", 6)
    heard = transcribe(studio, scene(studio, before, "Goodbye.", 1), model=MODEL, words=True)
    assert [words(segment.text) for segment in heard.segments] == [["hello"], ["goodbye"]]
    assert [s.start_s for s in heard.segments] == pytest.approx([15, before.seconds], abs=0.3)


@pytest.mark.parametrize(("script", "converter"), [("simplified", "t2s"), ("traditional", "s2t")])
def test_mandarin_comes_in_one_script(studio, shared, script, converter):
    path = shared / "speech/aishell-BAC009S0724W0121.flac"
    text = (
        start_transcription(studio, path, ListenOptions(model=MODEL, chinese=script)).collect().text
    )
    assert len(text) > 8 and OpenCC(converter).convert(text) == text
