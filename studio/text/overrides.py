"""Inline pronunciation overrides: `[read](/ɹˈɛd/)` or `[read](say: red)`."""

import re
import unicodedata
from collections.abc import Callable

from studio.errors import BadInput
from studio.text.stress import strip_stress

_DIACRITICS = "\u0300-\u036f"
_IPA_LETTERS = "\u0250-\u02ffæðøŋœθβχᵊᵻᵝꭧ→↓↗↘"
_PHONEME = rf"[a-zAIOQSTWYç{_IPA_LETTERS}{_DIACRITICS}' .:-]"
# A link such as [home](/about/) has no stress mark and no phonetic letter.
_PHONETIC = rf"/(?=[^/\n]{{0,100}}[{_IPA_LETTERS}'])(?P<sounds>[^/\n]{{1,100}})/"
OVERRIDE = re.compile(
    r"\[(?P<word>[^\[\]\n]{1,100})\]"
    rf"\((?:{_PHONETIC}|(?i:say): ?(?P<spelling>[^()\n]{{1,100}}))\)"
)
# Replaces an override while the text is rewritten. The rules treat it as a proper name.
_PLACEHOLDER = "Qǂǂ"

# Maps Kokoro's symbols and ASCII substitutes to the IPA that espeak-ng writes.
_TO_ESPEAK = str.maketrans(
    {"A": "eɪ", "I": "aɪ", "O": "oʊ", "Q": "əʊ", "W": "aʊ", "Y": "ɔɪ", "T": "ɾ", "ᵊ": "ə"}
    | {"ʤ": "dʒ", "ʧ": "tʃ", "g": "ɡ", "ɝ": "ɜː", "ɫ": "l", "'": "ˈ", ":": "ː"}
    | dict.fromkeys(".-ˑ\u0361\u035c\u032f")
)
VOWELS = "aeiouyæøœɐɑɒɔəɘɚɛɜɞɤɨɪɯɵɶʉʊʌʏᵻ"


def normalise_phonemes(written: str) -> str:
    """Validate IPA and convert it to espeak-ng's form, with stress marks just before the vowel."""
    # The models take ç as one character, but a nasal vowel as a letter and a combining mark.
    written = unicodedata.normalize("NFD", written.replace("’", "'")).replace("c\u0327", "ç")
    if unknown := re.sub(_PHONEME, "", written):
        raise BadInput(
            f"“{unknown[0]}” in /{written}/ is not a phoneme. Write IPA, as in /ɹˈɛd/, "
            "or use a respelling instead."
        )
    return re.sub(rf"([ˈˌ])([^{VOWELS}ˈˌ ]+)(?=[{VOWELS}])", r"\2\1", written.translate(_TO_ESPEAK))


def override(word: str, phonemes: str) -> str:
    """Write an override that gives `word` these phonemes."""
    # Phonemes in plain letters would look like a link, so add an IPA mark that is removed later.
    mark = "" if re.search(f"[{_IPA_LETTERS}']", phonemes) else "ˑ"
    return f"[{re.sub(r'[][]', '', word)}](/{phonemes}{mark}/)"


def strip_overrides(text: str) -> str:
    """The text as subtitles show it: each override as its written word, and no emphasis."""
    return strip_stress(OVERRIDE.sub(r"\g<word>", text))


def has_phonemes(text: str) -> bool:
    return any(found["sounds"] for found in OVERRIDE.finditer(text))


def apply_respellings(text: str, convert: Callable[[str], str] = str) -> str:
    """Replace `say:` overrides by their converted spellings. Phonemes are validated and kept."""

    def replacement(found: re.Match[str]) -> str:
        normalise_phonemes(found["sounds"] or "")
        return convert(found["spelling"]) if found["spelling"] else found[0]

    return OVERRIDE.sub(replacement, text)


def outside_overrides(text: str, rewrite: Callable[[str], str]) -> str:
    """Apply `rewrite` to a text, leaving its overrides unchanged."""
    kept = [found[0] for found in OVERRIDE.finditer(text)][::-1]
    if not kept:
        return rewrite(text)
    text = rewrite(OVERRIDE.sub(_PLACEHOLDER, text))
    return re.sub(_PLACEHOLDER, lambda _: kept.pop() if kept else "", text)
