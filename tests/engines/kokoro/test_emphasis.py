import numpy as np
import pytest

from studio.engines.kokoro.acoustics import AcousticFeatures
from studio.engines.kokoro.emphasis import accented, emphasise

READ = {
    "": "",
    "I": "ˈI",
    "I *have* had": "ˌI həv hˌæd",
    "have": "hˈæv",
    "had": "hˈæd",
    "out *of* the": "ˈWt əvðə",
    "out": "ˈWt",
    "of": "ʌv",
    "the": "ðˈə",
    "I *read*": "ˌI ɹˈɛd",
    "read": "ɹˈid",
}


@pytest.mark.parametrize(
    ("text", "phonemes"),
    [("I *have* had", "ˌI hʺæv hˌæd"), ("out *of* the", "ˈWt ʺʌv ðə"), ("I *read*", "ˌI ɹʺɛd")],
)
def test_a_reduced_word_gets_its_full_form_and_a_homograph_keeps_its_reading(text, phonemes):
    assert accented(text, lambda part: READ[part.strip()]) == phonemes


def test_the_accented_syllable_alone_is_longer_and_higher():
    phonemes = "ˌI hʺæv hˌæd"
    durations = np.full(len(phonemes) + 2, 4)
    flat = np.full(2 * durations.sum(), 200, np.float32)
    plain = AcousticFeatures(np.zeros((durations.sum(), 2), np.float32), flat, flat)
    edited, longer = emphasise(phonemes, (plain, durations))
    assert list(np.flatnonzero(longer > durations)) == [4, 5, 6, 7]
    assert edited.n_frames == longer.sum() == len(edited.pitch) // 2
    assert edited.pitch[0] == 200 and edited.pitch[2 * longer[:6].sum()] > 250
    assert edited.pitch[2 * longer[:11].sum()] < 200
