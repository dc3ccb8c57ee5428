"""Text to the phoneme alphabet that Kokoro was trained on, by way of espeak-ng."""

import re
import unicodedata

from piper import espeakbridge  # type: ignore[attr-defined,unused-ignore]

from studio.engines.espeak import enter_data_folder
from studio.errors import BadInput

# A stock voice's id starts with its dialect.
DIALECTS = {"a": "en-us", "b": "en", "e": "es", "f": "fr", "h": "hi", "i": "it", "p": "pt-br"}
_DIALECT_OF = {"en": "a", "en-gb": "b", "es": "e", "fr": "f", "hi": "h", "it": "i", "pt": "p"}

# Kokoro writes each diphthong and affricate as one symbol.
_JOINED = {"aɪ": "I", "aʊ": "W", "eɪ": "A", "ɔɪ": "Y", "oʊ": "O", "dʒ": "ʤ", "tʃ": "ʧ"}
_ENGLISH = _JOINED | {"ɚɹ": "əɹ", "ɚ": "əɹ", "r": "ɹ", "x": "k", "ɬ": "l", "ʲ": "", "n̩": "ᵊn"}
_SPELLINGS = {
    "a": _ENGLISH | {"ɜːɹ": "ɜɹ", "ɜː": "ɜɹ", "ɪə": "iə", "ː": "", "ɾ": "T", "o": "ɔ", "ʔ": "t"},
    "b": _ENGLISH | {"əʊ": "Q", "eə": "ɛː", "iə": "ɪə"},
}
_ELSEWHERE = _JOINED | {"dz": "ʣ", "ts": "ʦ"}

# Kokoro pauses at these, but espeak-ng does not report them.
_UNREPORTED = re.compile(r"\s*(—|…|\.{3,}|--+|\s[–-]\s)\s*")
_LANGUAGE_SWITCH = re.compile(r"\([^)]*\)")


def dialect_of(language: str) -> str | None:
    language = language.lower()
    return _DIALECT_OF.get(language) or _DIALECT_OF.get(language.partition("-")[0])


class Phonemiser:
    """espeak-ng holds global state, so use one of these from one thread at a time."""

    def __init__(self, vocabulary: dict[str, int]) -> None:
        espeakbridge.initialize(str(enter_data_folder()))
        self._vocabulary = vocabulary

    def phonemes(self, text: str, dialect: str) -> str:
        espeakbridge.set_voice(DIALECTS.get(dialect, dialect))
        parts = _UNREPORTED.split(text.replace("\0", " "))
        spoken = "".join(
            ("… " if part[0] in ".…" else "— ") if index % 2 else _clauses(part)
            for index, part in enumerate(parts)
        )
        spelling = _SPELLINGS.get(dialect, _ELSEWHERE)
        longest_first = "|".join(sorted(spelling, key=len, reverse=True))
        spoken = re.sub(longest_first, lambda match: spelling[match[0]], spoken)
        if dialect in _SPELLINGS:
            # Kokoro swallows an unstressed "I", so that "I shall" is heard as "she'll".
            spoken = re.sub(r"(?<!\w)I", "ˌI", spoken)
        known = (s if s in self._vocabulary else unicodedata.normalize("NFD", s) for s in spoken)
        return " ".join("".join(s for s in "".join(known) if s in self._vocabulary).split())

    def transcribe(self, text: str, language: str) -> str:
        """The nearest sounds that Kokoro has, even for a language that it does not speak."""
        try:
            return self.phonemes(
                text, dialect_of(language) or {"zh": "cmn"}.get(language, language or "a")
            )
        except RuntimeError as error:
            raise BadInput(
                f"Kokoro cannot learn from speech in the language '{language}'."
            ) from error

    def tokens(self, phonemes: str) -> list[int]:
        """The model's input, with the padding token that it expects at each end."""
        return [0, *(self._vocabulary[symbol] for symbol in phonemes), 0]


def _clauses(text: str) -> str:
    clauses = espeakbridge.get_phonemes(text) if text else []
    return " ".join(_LANGUAGE_SWITCH.sub("", spoken) + mark for spoken, mark, _ in clauses)
