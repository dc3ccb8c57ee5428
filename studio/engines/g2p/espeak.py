"""Locating espeak-ng's data, and overriding its pronunciation of single words."""

import os
import re
from collections.abc import Container, Iterator
from pathlib import Path

from studio.errors import BadInput
from studio.text.overrides import OVERRIDE, VOWELS, normalise_phonemes, strip_overrides
from studio.text.pronounce import homographs, interjections

# Piper's espeak-ng binding accepts no phonemes. So a nonsense word replaces ours, with the same
# kind of onset so that "the" and "to" are read correctly before it. Its phonemes are then replaced
# by ours.
_PLACEHOLDER = "fipfipfipf"
_VOWEL = f"[{VOWELS}jʲˈˌːˑʰʔ\\d\u0300-\u036f]"
_PLACEHOLDER_PHONEMES = re.compile(
    f"[fv]?{_VOWEL}+(?:[pb]{_VOWEL}*[fv]{_VOWEL}+){{2}}[pb]ə?[fvʋ]ʲ?"
)
_POSSESSIVE = re.compile(r"['’]s\b")


def enter_data_folder() -> Path:
    """Change to the data's parent folder permanently, and return the data's relative path.

    espeak-ng ends the process if the path is longer than its buffer or, on Windows, is not ASCII.
    It reads more files at each change of voice.
    """
    from piper.phonemize_espeak import ESPEAK_DATA_DIR

    os.chdir(ESPEAK_DATA_DIR.parent)
    return Path(ESPEAK_DATA_DIR.name)


class PhonemeOverrides:
    """Phonemise `self.text` with espeak-ng, then pass the results, in order, through `restore`."""

    def __init__(self, text: str, voice: str) -> None:
        self._english = voice.partition("-")[0] == "en"
        self._phonemes: list[str] = []
        given = sorted(self._given(text, american=voice.startswith("en-us")))
        parts, done = [], 0
        for start, end, phonemes in given:
            if self._english and (possessive := _POSSESSIVE.match(text, end)):
                end, phonemes = possessive.end(), phonemes + _plural_ending(phonemes)
            opens_with_vowel = phonemes.lstrip("ˈˌ")[:1] in VOWELS
            before = re.sub(r"(?<=\w)-$", "", text[done:start])
            placeholder = _PLACEHOLDER[1:] if opens_with_vowel else _PLACEHOLDER
            hyphen_follows = re.match(r"-\w", text[end : end + 2])
            left = " " if before[-1:].isalnum() else ""
            right = " " if hyphen_follows or text[end : end + 1].isalnum() else ""
            parts.append(before + left + placeholder + right)
            done = end + 1 if hyphen_follows else end
            self._phonemes.append(phonemes)
        self._phonemes.reverse()
        self.text = "".join(parts) + text[done:]

    def restore(self, phonemes: str) -> str:
        return _PLACEHOLDER_PHONEMES.sub(
            lambda found: self._phonemes.pop() if self._phonemes else found[0], phonemes
        )

    def _given(self, text: str, american: bool) -> Iterator[tuple[int, int, str]]:
        for found in OVERRIDE.finditer(text):
            phonemes = normalise_phonemes(found["sounds"] or "")
            yield *found.span(), phonemes.replace("r", "ɹ") if self._english else phonemes
        if self._english:
            # Padded to the same length, so that the other words keep their offsets.
            masked = OVERRIDE.sub(
                lambda found: strip_overrides(found[0]).ljust(len(found[0])), text
            )
            for start, end, phonemes in interjections.find(masked):
                if not _is_given(text, start):
                    yield start, end, phonemes
            for word, reading in homographs.shipped().find(masked):
                if not _is_given(text, word.start()):
                    yield *word.span(), reading.american if american else reading.british


def _is_given(text: str, at: int) -> bool:
    return any(found.start() <= at < found.end() for found in OVERRIDE.finditer(text))


def _plural_ending(phonemes: str) -> str:
    return "ɪz" if phonemes[-1:] in "szʃʒ" else "s" if phonemes[-1:] in "ptkfθ" else "z"


def check_phonemes(phonemes: str, known: Container[str], text: str) -> None:
    """Refuse a phoneme override that uses a symbol the model lacks, since it would be dropped."""
    for found in OVERRIDE.finditer(text):
        for symbol in normalise_phonemes(found["sounds"] or ""):
            if symbol in phonemes and symbol not in known:
                raise BadInput(
                    f"This voice has no sound “{symbol}”, as in “{found['word']}”. Use a near one."
                )
