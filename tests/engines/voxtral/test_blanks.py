"""A model that falls into blanks, scripted, under the real detector and recorded speech."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.context import Notice
from studio.engines.base import Call
from studio.engines.protocols.asr import Source, TranscribeRequest, TranscriptionInfo
from studio.text.transcript import Segment
from tests.engines.voxtral.checkpoint import PAD
from tests.support import ROOT, need

RECORDINGS = ROOT / ".cache" / "recordings"


@pytest.fixture(scope="module")
def speech():
    need(RECORDINGS.exists(), "run tests/environments/recordings.py")
    return Audio.join(decode(RECORDINGS / f"reader-{n}.wav", 16000) for n in (1, 2, 3))


@pytest.fixture
def transcribe(engine, monkeypatch):
    word = next(n for n, piece in enumerate(engine.tekken.pieces) if piece.startswith(b" "))

    def run(audio, lives):
        """Each state writes a word for every loud step, until its life in steps is over."""
        states = []

        @contextmanager
        def stepper(delay):
            loud, life = [], next(lives, np.inf)
            states.append(loud)

            def choose(window, _):
                loud.append(np.abs(window).max() > 0.02)
                return word if delay < len(loud) < life and loud[-1 - delay] else PAD

            yield SimpleNamespace(choose=choose)

        monkeypatch.setattr(engine, "stepper", stepper)
        outputs = list(engine.transcribe(TranscribeRequest(Source(audio), words=True), Call()))
        assert outputs[-1] == TranscriptionInfo(pytest.approx(audio.seconds))
        ends = [w.end_s for one in outputs if isinstance(one, Segment) for w in one.words]
        return ends, [one.message for one in outputs if isinstance(one, Notice)], states

    return run


@pytest.mark.parametrize("before_the_end_s", [15, 3.5])
def test_speech_that_gave_only_blanks_is_heard_again(transcribe, speech, before_the_end_s):
    wanted, _, (_,) = transcribe(speech, iter([]))
    life = (speech.seconds - before_the_end_s) / 0.08
    ends, notices, states = transcribe(speech, iter([life]))
    assert (len(states), notices) == (2, [])
    assert ends == sorted(ends) and len(ends) == pytest.approx(len(wanted), abs=3)
    assert all(np.abs(np.array(ends) - at_s).min() < 0.25 for at_s in wanted)


def test_speech_that_never_gives_words_is_tried_twice_and_told_of(transcribe, speech):
    ends, notices, states = transcribe(speech, iter([0] * 99))
    assert not ends and notices and all("gave no words" in notice for notice in notices)
    assert sum(map(len, states)) * 0.08 < 2 * speech.seconds + 2 * len(states)


def test_silence_is_no_reason_to_start_again(transcribe):
    assert len(transcribe(Audio.silence(40, 16000), iter([]))[2]) == 1
