"""The parts that recognisers share, with a stand-in for the VAD's network and no model."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.audio.clip import Audio
from studio.engines.asr.gaps import fill_gaps
from studio.engines.asr.live import LivePolicy, LiveStream, Partial
from studio.engines.asr.long_form import Batching, transcribe
from studio.engines.asr.terms import phrases_to_boost, with_terms_in_prompt
from studio.engines.asr.words import DecodedWord, shifted, text_of, to_segments
from studio.engines.base import Call
from studio.engines.protocols.asr import RATE, Hints, Source, TranscribeRequest
from studio.engines.vad.segmenter import VadSegmenter
from studio.engines.vad.silero import SileroVad
from studio.engines.vad.speech import FRAME, FRAME_S, SpeechFrames
from studio.text.transcript import Segment
from tests.listening import blocks

WORD_FRAMES = 10


def sound_is_speech(_, inputs):
    return np.ptp(inputs["input"][:, 64:], axis=1) > 1e-3, inputs["h"], inputs["c"]


VAD = SimpleNamespace(session=SimpleNamespace(run=sound_is_speech))


def saying(numbers):
    """Each number is a word, said as the level of a ripple. 0 is a word's length of silence."""
    samples = np.repeat(np.array(numbers, np.float32) / 1000, WORD_FRAMES * FRAME)
    samples[1::2] = 0
    return Audio(samples, RATE)


def recognise(speech):
    """The words of which more than half is there."""
    levels = np.rint(speech.samples[:, 0] * 1000).astype(int)
    edges = [0, *np.flatnonzero(np.diff(levels)) + 1, len(levels)]
    return [
        DecodedWord(f" w{levels[start]}", int(start), int(end), 0.95)
        for start, end in pairwise(edges)
        if levels[start] and end - start > WORD_FRAMES / 2
    ]


def script(pauses):
    """Words 1, 2, 3 and so on, each followed by so many words of silence."""
    return [n for word, pause in enumerate(pauses, 1) for n in [word, *[0] * pause]]


def speech_of(numbers):
    return sum(VadSegmenter(VAD, 0.8).run([saying(numbers)]), SpeechFrames.empty())


def assert_all_said_in_time(words, numbers):
    assert [word.text for word in words] == [f" w{n}" for n in numbers if n]
    starts = [at * WORD_FRAMES * FRAME_S for at, n in enumerate(numbers) if n]
    assert [word.start_s for word in words] == pytest.approx(starts, abs=0.17)


class File:
    batching, language = Batching(3, 2, 5.0, 8.0), "en"

    def start(self, windows, call):
        assert all(speech.seconds <= 8 for speech in windows)
        return lambda: [s for w in windows for s in to_segments(w, recognise(w), "en")]


@given(st.lists(st.sampled_from([1, 1, 1, 2, 30]), min_size=1, max_size=60))
def test_a_file_keeps_every_word_and_its_time_across_windows(pauses):
    audio = saying(numbers := script(pauses))
    *outputs, info = transcribe(
        File(), VAD, 3, TranscribeRequest(Source(audio), words=True), Call()
    )
    words = [word for one in outputs if isinstance(one, Segment) for word in one.words]
    assert_all_said_in_time(words, numbers)
    assert info.seconds == audio.seconds


def test_the_vad_gives_the_same_speech_on_any_number_of_threads_and_any_chunks():
    time_s = np.arange(130 * RATE + 77) / RATE
    pitch = 2 * np.pi * (120 * time_s + 6 * np.sin(3 * time_s))
    vowel = sum(np.sin(n * pitch) / (1 + abs(n - 5)) for n in range(1, 12))
    audio, vad = (
        Audio((0.1 * vowel * (np.sin(9 * time_s) > 0)).astype(np.float32), RATE),
        SileroVad(),
    )
    one, many = (
        sum(VadSegmenter(vad, 0.8).run(chunks, threads), SpeechFrames.empty())
        for chunks, threads in [([audio], 1), (blocks(audio, 7001), 3)]
    )
    assert len(one) and (one.index == many.index).all()
    assert (one.probability == many.probability).all()


class Live:
    language, longest_s = "en", 0.0

    def partial(self, speech, final):
        return Partial(final, self.finish(speech, final), may_finalise=True)

    def finish(self, speech, final):
        self.longest_s = max(self.longest_s, speech.seconds)
        return [word for word in recognise(speech) if not final or word.start > final[-1].start]


@pytest.mark.parametrize("behind", [False, True])
@pytest.mark.parametrize("pauses", [[1] * 120, [0, 1, 1, 4] * 20], ids=["unbroken", "pauses"])
def test_live_words_come_once_and_a_decode_stays_short(pauses, behind):
    audio, decoder = saying(numbers := script(pauses)), Live()
    stream = LiveStream(decoder, VAD, LivePolicy())
    updates = [update for block in blocks(audio, 1280) for update in stream.push(block, behind)]
    updates += stream.finish()
    assert_all_said_in_time([word for update in updates for word in update.final], numbers)
    assert decoder.longest_s <= (20 if behind else 11)
    assert any(update.partial for update in updates) != behind


@given(st.integers(0, 11), st.integers(4, 12))
def test_a_dropped_stretch_is_decoded_again(first, length):
    speech = speech_of([*range(1, 17)])
    words = recognise(speech)
    filled = fill_gaps(speech, words[:first] + words[first + length :], recognise)
    assert text_of(filled) == text_of(words)


@pytest.mark.parametrize("shift", [-0.8, 0.8])
def test_the_edge_words_of_a_gap_are_kept_when_the_second_decode_times_them_differently(shift):
    speech = speech_of([*range(1, 17)])
    words = recognise(speech)
    n_frames = round(shift * (words[0].end - words[0].start))
    filled = fill_gaps(speech, words[:3] + words[9:], lambda gap: shifted(recognise(gap), n_frames))
    assert text_of(filled) == text_of(words)
    assert [word.start for word in filled] == sorted(word.start for word in filled)


@pytest.mark.parametrize("dropped", range(3))
def test_a_dropped_word_between_pauses_is_decoded_again_unless_it_is_unlikely(dropped):
    speech = speech_of([1, 0, 2, 0, 3])
    words = recognise(speech)
    rest = words[:dropped] + words[dropped + 1 :]
    assert fill_gaps(speech, rest, recognise) == words
    assert fill_gaps(speech, rest, lambda gap: [DecodedWord(" Yeah.", 1, 5, 0.3)]) == rest


def test_a_continuation_invented_for_a_gap_between_pauses_is_left_out():
    speech = speech_of([1, 0, 2, 3, 4, 5, 0, 6])
    words = recognise(speech)

    def inventing(gap):
        *heard, last = recognise(gap)
        return [*heard, last, DecodedWord(" for", last.end - 2, last.end, 0.15)]

    assert fill_gaps(speech, [words[0], words[-1]], inventing) == words


def test_a_window_that_twice_gives_nothing_is_decoded_in_halves():
    speech = speech_of([1, 2, 3, 4, 5, 6, 0, 7, 8, 9, 10, 11])
    filled = fill_gaps(speech, [], lambda gap: recognise(gap) if gap.seconds < 3 else [])
    assert filled == recognise(speech)


def test_speech_that_has_its_words_is_decoded_only_once():
    speech = speech_of(script([0, 1, 5, 0]))
    assert fill_gaps(speech, recognise(speech), pytest.fail) == recognise(speech)


def test_terms_join_the_prompt_whole_and_as_far_as_they_fit():
    hints = Hints(prompt="Hello.", terms=("Niamh", "New York", "Oyelaran"))
    fitted = with_terms_in_prompt(hints, lambda text: len(text) < 30)
    assert (fitted.prompt, fitted.terms) == ("Niamh, New York. Hello.", ("Oyelaran",))


def test_a_prompt_is_boosted_as_a_list_or_by_its_rare_words():
    prompt = "Node.js, Ada Lovelace. Yesterday we asked Siobhan about the kubectl command."
    boosted = phrases_to_boost(Hints(prompt=prompt, terms=("Grafana",)))
    assert boosted == ("Grafana", "Node.js", "Ada Lovelace", "Siobhan", "kubectl")
