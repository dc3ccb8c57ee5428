from itertools import pairwise

import numpy as np
import pytest

from studio.audio.clip import Audio
from studio.errors import BadInput
from studio.tasks.perform.clip import Clip, check_words
from studio.tasks.perform.phrases import LONGEST_S, phrases
from studio.text.transcript import Transcript, Word
from studio.text.transcript.segments import join_words

RATE = 8000


def acted(*parts):
    """A tone of 0.4 s for each word, and silence for each number."""
    sounds, words = [], []
    for part in parts:
        if not isinstance(part, str):
            sounds.append(np.zeros(round(part * RATE)))
            continue
        for word in part.split():
            start_s = sum(map(len, sounds)) / RATE
            words.append(Word(f" {word}", start_s, start_s + 0.4))
            sounds.append(np.sin(np.arange(round(0.4 * RATE))))
    return Audio(np.concatenate(sounds).astype(np.float32), RATE), words


def test_a_long_clip_is_cut_in_its_pauses_and_keeps_every_word():
    lines = [" ".join(f"w{line}x{n}" for n in range(9 + line % 7)) for line in range(40)]
    audio, heard = acted(*(part for line in lines for part in (line, 0.3)))
    found = phrases(audio, heard, " ".join(lines))
    assert "".join(phrase.text for phrase in found).strip() == " ".join(lines)
    assert max(phrase.end_s - phrase.start_s for phrase in found) < LONGEST_S + 1
    for before, after in pairwise(found):
        assert before.end_s == after.start_s and after.text.split()[0].endswith("x0")
        assert not audio.cut(after.start_s - 0.1, after.start_s + 0.1).samples.any()


def test_rumble_and_hiss_do_not_hide_a_pause():
    audio, heard = acted("one " * 20, 0.4, "two " * 25)
    # The listener's times often run on through a pause.
    heard[19] = Word(" one", heard[19].start_s, heard[19].end_s + 0.3)
    heard[20] = Word(" two", heard[19].end_s, heard[20].end_s)
    steps = np.arange(len(audio.samples))
    noise = 2 * np.sin(steps / 80) + np.random.default_rng(0).normal(0, 0.1, len(steps))
    noisy = Audio((audio.samples + noise).astype(np.float32), RATE)
    first, second = phrases(noisy, heard, "one " * 20 + "two " * 25)
    assert set(first.text.split()) == {"one"} and second.start_s == pytest.approx(8.2, abs=0.05)


def test_speech_with_no_pause_is_cut_between_words():
    audio, heard = acted(text := " ".join(f"w{n}" for n in range(100)))
    found = phrases(audio, heard, text)
    assert len(found) > 2 and sum(len(phrase.words) for phrase in found) == 100
    assert all(phrase.start_s == pytest.approx(phrase.words[0].start_s) for phrase in found)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("it was 1984", "then it rained"),
        ("It was nineteen eighty four.", "Then it rained."),
        ("It was 1984.", "And then it rained."),
        ("It was.", "Then it rained."),
    ],
)
def test_mended_words_stay_on_their_side_of_a_long_silence(first, second):
    audio, heard = acted(5, "It was 1984.", 20, "Then it rained.", 5)
    found = phrases(audio, heard, f"{first} {second}")
    assert [phrase.text.strip() for phrase in found] == [first, second]
    assert sum(phrase.end_s - phrase.start_s for phrase in found) < 7


def test_other_words_are_refused_and_mended_ones_are_not():
    def check(heard, text):
        audio, words = acted(heard)
        return check_words(Clip(audio, Transcript((join_words(words),), "en"), ()), text)

    heard = "The shop had been shut since 1987."
    assert check(heard, "the ship had been shut since nineteen eighty-seven") == []
    assert "garbled" in check(heard, "The shop had been shut for years and years.")[0].message
    assert "garbled" in check("Shivon.", "Siobhán!")[0].message
    with pytest.raises(BadInput, match="seems to say “The shop"):
        check(heard, "Please carry the heavy boxes into the garage.")
    with pytest.raises(BadInput, match="no words"):
        check(heard, "…")
