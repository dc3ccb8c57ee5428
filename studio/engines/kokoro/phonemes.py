"""Grapheme-to-phoneme conversion (G2P) into Kokoro's alphabet, mostly by espeak-ng."""

import re
import threading
import unicodedata
from functools import lru_cache
from pathlib import Path

from piper import espeakbridge  # type: ignore[attr-defined,unused-ignore]

from studio.engines.g2p.espeak import PhonemeOverrides, check_phonemes, enter_data_folder
from studio.errors import BadInput
from studio.text.overrides import OVERRIDE, normalise_phonemes
from studio.text.stress import strip_stress

# The first letter of a stock voice's id is its dialect. This maps it to an espeak-ng voice.
DIALECTS = {"a": "en-us", "b": "en", "e": "es", "f": "fr", "h": "hi", "i": "it", "p": "pt-br"}
_DIALECT_OF = {"en": "a", "en-gb": "b", "es": "e", "fr": "f", "hi": "h", "it": "i", "pt": "p"}
_DIALECT_OF |= {"ja": "j", "zh": "z", "cmn": "z"}

# Kokoro writes each diphthong and affricate as one symbol.
_JOINED = {"aɪ": "I", "aʊ": "W", "eɪ": "A", "ɔɪ": "Y", "oʊ": "O", "dʒ": "ʤ", "tʃ": "ʧ"}
_ENGLISH = _JOINED | {"ɚɹ": "əɹ", "ɚ": "əɹ", "r": "ɹ", "x": "k", "ɬ": "l", "ʲ": "", "n̩": "ᵊn"}
_SPELLINGS = {
    "a": _ENGLISH | {"ɜːɹ": "ɜɹ", "ɜː": "ɜɹ", "ɪə": "iə", "ː": "", "ɾ": "T", "o": "ɔ", "ʔ": "t"},
    "b": _ENGLISH | {"əʊ": "Q", "eə": "ɛː", "iə": "ɪə"},
}
# espeak-ng marks a glide between i and a vowel, with which Kokoro says "miglio" for "mio".
_ELSEWHERE = _JOINED | {"dz": "ʣ", "ts": "ʦ", "iʲ": "i"}

# espeak-ng holds global state.
_ESPEAK_LOCK = threading.Lock()

# Kokoro pauses at this punctuation, but espeak-ng drops it.
_UNREPORTED = re.compile(r"\s*(—|…|\.{3,}|--+|\s[–-]\s)\s*")
_LANGUAGE_SWITCH = re.compile(r"\([^)]*\)")
# Latin-script words in Mandarin text are read as English.
_BORROWED = re.compile(r"([A-Za-z]+(?:[ '’.-]+[A-Za-z]+)*)")
_WIDE_MARKS = str.maketrans(
    dict.fromkeys("、､", ",")
    | dict.fromkeys("「『《〈【«", "“")
    | dict.fromkeys("」』》〉】»", "”")
) | str.maketrans({"。": ".", "・": " ", "·": " ", "〜": "—", "~": "—"})


def dialect_of(language: str) -> str | None:
    language = language.lower()
    return _DIALECT_OF.get(language) or _DIALECT_OF.get(language.partition("-")[0])


class Phonemiser:
    """`cache_dir` is the model's cache folder, which holds the Japanese dictionary."""

    def __init__(self, vocabulary: dict[str, int], cache_dir: Path = Path()) -> None:
        espeakbridge.initialize(str(enter_data_folder()))
        _set_voice.cache_clear()
        self._vocabulary, self._cache_dir = vocabulary, cache_dir

    def phonemes(self, text: str, dialect: str) -> str:
        text = strip_stress(text.replace("\0", " "))
        with _ESPEAK_LOCK:
            spoken = (self._unspaced if dialect in ("j", "z") else _espeak)(text, dialect)
        check_phonemes(spoken, self._vocabulary, text)
        known = (s if s in self._vocabulary else unicodedata.normalize("NFD", s) for s in spoken)
        return " ".join("".join(s for s in "".join(known) if s in self._vocabulary).split())

    def transcribe(self, text: str, language: str) -> str:
        """The nearest phonemes that Kokoro has, even for a language that it does not speak."""
        try:
            return self.phonemes(text, dialect_of(language) or language or "a")
        except RuntimeError as error:
            raise BadInput(
                f"Kokoro cannot learn from speech in the language '{language}'."
            ) from error

    def tokens(self, phonemes: str) -> list[int]:
        """The model's input, with the padding token that it expects at each end."""
        return [0, *(self._vocabulary[symbol] for symbol in phonemes), 0]

    def _unspaced(self, text: str, dialect: str) -> str:
        parts, done = [], 0
        for found in OVERRIDE.finditer(text):
            parts += [
                self._words(text[done : found.start()], dialect),
                normalise_phonemes(found["sounds"]),
            ]
            done = found.end()
        spoken = " ".join([*parts, self._words(text[done:], dialect)])
        spoken = re.sub(r"([,.!?:;”)…—]+)", r"\1 ", spoken.replace("...", "…"))
        return re.sub(r" +(?=[,.!?:;”)…])|(?<=[“(]) +", "", spoken)

    def _words(self, text: str, dialect: str) -> str:
        # Imported late, since each brings libraries that no other language needs.
        text = unicodedata.normalize("NFKC", text)
        if dialect == "j":
            from studio.engines.kokoro import japanese

            return japanese.phonemes(text, self._cache_dir).translate(_WIDE_MARKS)
        from studio.engines.kokoro import mandarin

        return " ".join(
            _espeak(part, "a") if index % 2 else mandarin.phonemes(part).translate(_WIDE_MARKS)
            for index, part in enumerate(_BORROWED.split(text))
        )


@lru_cache(maxsize=1)
def _set_voice(voice: str) -> None:
    """Cached, since espeak-ng reloads its dictionary on every call, even for the same voice."""
    _set_voice.cache_clear()
    espeakbridge.set_voice(voice)


def _espeak(text: str, dialect: str) -> str:
    _set_voice(voice := DIALECTS.get(dialect, dialect))
    overruled = PhonemeOverrides(text.replace("।", "."), voice)
    spoken = "".join(
        ("… " if part[0] in ".…" else "— ") if index % 2 else _clauses(part)
        for index, part in enumerate(_UNREPORTED.split(overruled.text))
    )
    spelling = _SPELLINGS.get(dialect, _ELSEWHERE)
    longest_first = "|".join(sorted(spelling, key=len, reverse=True))
    spoken = re.sub(longest_first, lambda match: spelling[match[0]], overruled.restore(spoken))
    # Kokoro swallows an unstressed "I", so that "I shall" is heard as "she'll".
    return re.sub(r"(?<!\w)I", "ˌI", spoken) if dialect in _SPELLINGS else spoken


def _clauses(text: str) -> str:
    clauses = espeakbridge.get_phonemes(text) if text else []
    return " ".join(_LANGUAGE_SWITCH.sub("", spoken) + mark for spoken, mark, _ in clauses)
