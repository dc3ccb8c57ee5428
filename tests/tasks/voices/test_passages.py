import json

import pytest

from studio.engines.kokoro.phonemes import Phonemiser
from studio.tasks.voices.passages import PASSAGES

# In Kokoro's symbols, where a capital is a diphthong.
PHONEMES = {
    "en": "pbtdkɡʧʤfvθðszʃʒhmnŋlɹwjiɪɛæɑɔʊuʌəɜAIOWY",
    "es": "pbtdkɡʧfθsxʝmnɲlʎɾrwjieaou",
    "fr": "pbtdkɡfvszʃʒmnɲlʁwjiyueøoɛœɔaɑə\u0303",
    "it": "pbtdkɡʦʣʧʤfvszʃmnɲlʎrwjieɛaɔou",
    "pt": "pbtdkɡʧʤfvszʃʒxmnɲlʎɾwjieɛaɐɔou\u0303",
}


@pytest.mark.parametrize("language", PHONEMES)
def test_a_passage_has_its_language_s_phonemes(studio, language):
    folder = studio.models.weights.folder(studio.models.card("kokoro"))
    vocabulary = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    read = Phonemiser(vocabulary).transcribe(PASSAGES[language], language)
    assert set(PHONEMES[language]) - set(read) == set()
