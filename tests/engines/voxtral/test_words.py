import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.engines.voxtral.tekken import Tekken
from studio.engines.voxtral.words import Segmenter, WordBuilder

PIECES = [b"", b"", b"", b"", b" Send", b" it", b" Thurs", b"day", b".", b" Then"]
BOS, EOS, PAD, WORD, SEND, IT, THURS, DAY, STOP, THEN = range(len(PIECES))
TEKKEN = Tekken((*PIECES, *(bytes([byte]) for byte in range(256))), BOS, EOS, PAD, 32)


def spelt(text):
    return [len(PIECES) + byte for byte in text.encode()]


def write(tokens):
    word_builder = WordBuilder(TEKKEN, 0.08)
    return [update for token in tokens for update in word_builder.write([token], 100.0)]


def segments(tokens, words=True):
    segmenter = Segmenter(words)
    found = [segment for update in write(tokens) for segment in segmenter.push(update)]
    return [*found, *segmenter.flush()]


@given(st.text(max_size=12), st.data())
def test_characters_arrive_whole_whatever_comes_between_their_bytes(text, data):
    between = st.lists(st.sampled_from([BOS, EOS, PAD, WORD]), max_size=2)
    tokens = [token for byte in spelt(text) for token in (*data.draw(between), byte)]
    assert "".join(word.text for update in write(tokens) for word in update.final) == text


def test_a_character_cut_off_by_the_end_is_left_out():
    assert [s.text for s in segments([SEND, *spelt("晴")[:2]])] == [" Send"]


def test_pieces_join_into_timed_words_and_sentences():
    first, second = segments(
        [PAD] * 9 + [WORD, SEND, PAD, WORD, IT] + [PAD] * 6 + [WORD, THURS, DAY, STOP, WORD, THEN]
    )
    assert [word.text for word in first.words] == [" Send", " it", " Thursday."]
    assert [word.end_s for word in first.words] == pytest.approx([0.72, 0.96, 1.6])
    assert all(word.start_s < word.end_s for word in first.words)
    assert (first.text, second.text) == (" Send it Thursday.", " Then")
    assert first.end_s <= second.start_s


def test_writing_without_spaces_has_a_word_for_each_character():
    first, second = segments(spelt("晴れ。雨"))
    assert [word.text for word in first.words] == ["晴", "れ。"]
    assert second.text == "雨"


def test_a_long_silence_ends_a_segment_and_is_in_neither():
    first, second = segments([PAD] * 9 + [SEND] + [PAD] * 75 + [IT], words=False)
    assert second.start_s - first.end_s > 5.5
    assert first.words == ()


def test_a_pause_is_reported_once_and_sooner_after_a_sentence():
    def pauses(tokens):
        updates = WordBuilder(TEKKEN, 0.08).write(tokens, 100.0)
        return [[word.text for word in update.final] for update in updates if update.pause]

    assert pauses([PAD] * 50) == pauses([SEND] + [PAD] * 10) == []
    assert pauses([SEND, STOP] + [PAD] * 10 + [IT] + [PAD] * 50) == [[" Send", "."], [" it"]]
