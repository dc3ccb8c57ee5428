"""Live sessions that near their server's length, or that give only blanks."""

from types import SimpleNamespace

import numpy as np
import pytest

from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.base import Call
from studio.engines.protocols.asr import LiveRequest, LiveUpdate
from tests.engines.vllm.stand_in import LEVEL, STEP

WORD_STEPS = 5


def sound_is_speech(_, inputs):
    """For the detector's network. The stand-in's words are only levels of a ripple."""
    return np.abs(inputs["input"][:, 64:]).max(axis=1) > 1e-3, inputs["h"], inputs["c"]


@pytest.fixture
def listen(attached):
    def run(numbers, faults=(), max_model_len=16384):
        """Each number is a word of its own, and 0 is silence."""
        engine, server = attached("voxtral-realtime-vllm")
        engine._vad = SimpleNamespace(session=SimpleNamespace(run=sound_is_speech))
        server.faults += faults
        server.max_model_len, engine._servers.all[0].model = max_model_len, ""
        levels = np.repeat(np.array(numbers) * LEVEL, WORD_STEPS * STEP)
        levels[1::2] = 0
        call = Call()
        call.inputs.put(Audio.from_pcm16(levels.astype("<i2").tobytes(), 16000))
        call.inputs.put(None)
        outputs = list(engine.live(LiveRequest(), call))
        words = [w for one in outputs if isinstance(one, LiveUpdate) for w in one.final]
        for word in words:
            at = numbers.index(int(word.text[2:]))
            assert word.end_s == pytest.approx((at + 1) * WORD_STEPS * 0.08, abs=0.01)
        notices = [one.message for one in outputs if isinstance(one, Notice)]
        return [int(word.text[2:]) for word in words], notices, server.sessions

    return run


@pytest.mark.parametrize("pauses", [False, True])
def test_a_stream_outlasts_its_servers_length_and_loses_no_word(listen, pauses):
    said = list(range(1, 161))
    numbers = [n for word in said for n in [word, *([0] * 8 if pauses and word % 20 == 0 else [])]]
    heard, notices, sessions = listen(numbers, max_model_len=400)
    assert (heard, notices) == (said, [])
    assert len(sessions) >= 3 and max(sessions) + 39 < 400


@pytest.mark.parametrize("n_words", [8, 40])
def test_speech_that_gave_only_blanks_is_heard_again(listen, n_words):
    said = list(range(1, n_words + 1))
    heard, notices, sessions = listen([*said, 0, 0], ["blank"])
    assert (heard, notices, len(sessions)) == (said, [], 2)


def test_speech_that_never_gives_words_is_tried_twice_and_told_of(listen):
    heard, notices, sessions = listen(list(range(1, 41)), ["deaf"] * 9)
    assert not heard and notices and all("gave no words" in notice for notice in notices)
    assert len(sessions) <= 6


def test_silence_is_no_reason_to_start_again(listen):
    heard, notices, sessions = listen([1, *[0] * 40, 2])
    assert (heard, notices, len(sessions)) == ([1, 2], [], 1)
