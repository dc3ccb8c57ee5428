"""How one word is to be said, written in the text: `[read](/ɹˈɛd/)` or `[read](say: red)`."""

import re
import unicodedata
from collections.abc import Callable

from studio.errors import BadInput

_DIACRITICS = "\u0300-\u036f"
_IPA_LETTERS = "\u0250-\u02ffæðøŋœθβχᵊᵻᵝꭧ→↓↗↘"
_PHONEME = rf"[a-zAIOQSTWYç{_IPA_LETTERS}{_DIACRITICS}' .:-]"
# A link such as [home](/about/) has no stress mark and no phonetic letter.
_PHONETIC = rf"/(?=[^/\n]{{0,100}}[{_IPA_LETTERS}'])(?P<sounds>[^/\n]{{1,100}})/"
OVERRIDE = re.compile(
    r"\[(?P<word>[^\[\]\n]{1,100})\]"
    rf"\((?:{_PHONETIC}|(?i:say): ?(?P<spelling>[^()\n]{{1,100}}))\)"
)
# Stands in for an override, and passes for a name.
_PLACEHOLDER = "Qǂǂ"

# Kokoro's own symbols, and what a keyboard offers, as espeak-ng writes them.
_TO_ESPEAK = str.maketrans(
    {"A": "eɪ", "I": "aɪ", "O": "oʊ", "Q": "əʊ", "W": "aʊ", "Y": "ɔɪ", "T": "ɾ", "ᵊ": "ə"}
    | {"ʤ": "dʒ", "ʧ": "tʃ", "g": "ɡ", "ɝ": "ɜː", "ɫ": "l", "'": "ˈ", ":": "ː"}
    | dict.fromkeys(".-ˑ\u0361\u035c\u032f")
)
VOWELS = "aeiouyæøœɐɑɒɔəɘɚɛɜɞɤɨɪɯɵɶʉʊʌʏᵻ"


def normalise_phonemes(written: str) -> str:
    """Phonemes as the models know them, with stress before the vowel and not its syllable."""
    # Phonetic ç is one letter, but a nasal vowel is two.
    written = unicodedata.normalize("NFD", written.replace("’", "'")).replace("c\u0327", "ç")
    if unknown := re.sub(_PHONEME, "", written):
        raise BadInput(
            f"“{unknown[0]}” in /{written}/ is not a phoneme. Write IPA, as in /ɹˈɛd/, "
            "or give a spelling in its place."
        )
    return re.sub(rf"([ˈˌ])([^{VOWELS}ˈˌ ]+)(?=[{VOWELS}])", r"\2\1", written.translate(_TO_ESPEAK))


def override(word: str, phonemes: str) -> str:
    # Plain letters alone would pass for a link. No model is given this mark.
    mark = "" if re.search(f"[{_IPA_LETTERS}']", phonemes) else "ˑ"
    return f"[{re.sub(r'[][]', '', word)}](/{phonemes}{mark}/)"


def strip_overrides(text: str) -> str:
    """The text as a reader sees it, in subtitles for one."""
    return OVERRIDE.sub(r"\g<word>", text)


def has_phonemes(text: str) -> bool:
    return any(found["sounds"] for found in OVERRIDE.finditer(text))


def apply_respellings(text: str) -> str:
    """Put spellings in their words' places. Phonemes stay, for the model, once they are checked."""

    def replacement(found: re.Match[str]) -> str:
        normalise_phonemes(found["sounds"] or "")
        return found["spelling"] or found[0]

    return OVERRIDE.sub(replacement, text)


def outside_overrides(text: str, rewrite: Callable[[str], str]) -> str:
    """Rewrite a text, but not the overrides in it."""
    kept = [found[0] for found in OVERRIDE.finditer(text)][::-1]
    if not kept:
        return rewrite(text)
    text = rewrite(OVERRIDE.sub(_PLACEHOLDER, text))
    return re.sub(_PLACEHOLDER, lambda _: kept.pop() if kept else "", text)
