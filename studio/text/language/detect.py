"""Identify the language of a text. No guess is made if there are too few words to tell."""

import re
from functools import cache
from typing import Any

from studio.text.language import lexicon
from studio.text.language.scripts import (
    ENGLISH_WORDS,
    FOREIGN_WORDS,
    base_language,
    script_languages,
)
from studio.text.overrides import strip_overrides

_SAMPLE_CHARS = 3000
# Prior weights of common languages. Any other has a weight of 1.
_PRIOR = dict.fromkeys(["es", "fr", "de", "it", "pt", "ru", "ar", "hi", "he", "bn"], 8.0)
_PRIOR |= dict.fromkeys(["nl", "pl", "tr", "sv", "id", "vi", "uk", "fa"], 3.0) | {"en": 16.0}
_EXPECTED_PRIOR = 40.0
_LATIN = """en es fr de it pt nl pl tr sv id vi af ca cs cy da et eu fi hr hu is lb lt lv no ro sk
    sl sq sw tl uz"""
_MIN_PROBABILITY, _RELAXED_PROBABILITY = 0.6, 0.4
_FEW_WORDS = 5
_PARTICLES = ("de", "da", "di", "del", "do", "la", "van", "von", "der")
_NOT_WORDS = re.compile(r"\S*(?:[@/\\_=]|\w\.\w)\S*|\[(?:pause|break|silence)[^\]]*\]|<[^<>]*>")
_WORD = re.compile(r"[^\W\d_]+")


def detect(text: str, expected: str = "") -> str:
    """A code such as `de`, or "" if unsure. The `expected` language gets a higher prior."""
    expected = base_language(expected)
    text = strip_overrides(_sample(text))
    if written_in := script_languages(text):
        # Text in Chinese characters alone is taken for Japanese only if that is expected.
        if len(written_in) == 1 or written_in[0] == "zh":
            return expected if expected in written_in else written_in[0]
        if re.search("[іїєґјўѓќђћ]", text):
            written_in = [code for code in written_in if code != "ru"]
        usual = expected if expected in written_in else written_in[0]
        return _most_probable(text, written_in, expected) or usual
    text = " ".join(re.sub(r"\d+", " ", _NOT_WORDS.sub(" ", text)).split())
    words = _WORD.findall(text)
    if _plainly_english(words) and (expected not in _LATIN.split()[1:] or len(words) > 3):
        return "en"
    if len(words) < _FEW_WORDS and _may_be_borrowed(words):
        return ""
    return _most_probable(text, _LATIN.split(), expected)


def _sample(text: str) -> str:
    """Sample a long text in six places, since its first page may be a licence or an epigraph."""
    if len(text) <= _SAMPLE_CHARS:
        return text
    return " ".join(text[n * len(text) // 6 :][: _SAMPLE_CHARS // 6] for n in range(6))


def _plainly_english(words: list[str]) -> bool:
    """A quick check that saves loading the language identifier for most English text."""
    lower = [word.lower() for word in words]
    english = sum(word in ENGLISH_WORDS for word in lower)
    foreign = sum(word in FOREIGN_WORDS for word in lower)
    if foreign > english / 2:
        return False
    # Ignore capitalised words, which may be names from any language.
    plain = [word for word in words if word.islower() and len(word) > 1] or lower
    known = sum(word in lexicon.tags() for word in plain)
    return bool(plain) and known >= len(plain) * (0.7 if english > 1 else 1)


def _may_be_borrowed(words: list[str]) -> bool:
    """Whether a short phrase could be English: a name, or "Café au lait, please"."""
    name = all(word[0].isupper() or word in _PARTICLES for word in words)
    verbs = [word for word in words if lexicon.tags().get(word, "").startswith(("VB", "RB"))]
    return (name and (len(words) != 1 or words[0].isascii())) or any(len(v) > 5 for v in verbs)


def _most_probable(text: str, codes: list[str], expected: str) -> str:
    scores = {
        code: probability * (_EXPECTED_PRIOR if code == expected else _PRIOR.get(code, 1.0))
        for code, probability in _detector().rank(text)
        if code in codes
    }
    best = max(scores, key=scores.__getitem__, default="")
    # Accept a lower probability if the expected language (by default English) is far behind.
    needed = (
        _MIN_PROBABILITY
        if scores.get(best, 0) < 8 * scores.get(expected or "en", 1)
        else _RELAXED_PROBABILITY
    )
    return best if best and scores[best] > needed * sum(scores.values()) else ""


@cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
