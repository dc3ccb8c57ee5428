"""Tell the language of a text. A few words often do not tell, and then no guess is made."""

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
# How much likelier than a rare one a language is taken to be, before a word of it is read.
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
    """A code such as `de`, or nothing. It takes more to overturn a language that is `expected`."""
    expected = base_language(expected)
    text = strip_overrides(_sample(text))
    if written_in := script_languages(text):
        # Chinese characters alone may be Japanese too, but only the voice can say so.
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
    """A book's first page may be a licence or a motto, so a long text is tried in six places."""
    if len(text) <= _SAMPLE_CHARS:
        return text
    return " ".join(text[n * len(text) // 6 :][: _SAMPLE_CHARS // 6] for n in range(6))


def _plainly_english(words: list[str]) -> bool:
    """This spares most users the time and memory that the detector takes to load."""
    lower = [word.lower() for word in words]
    english = sum(word in ENGLISH_WORDS for word in lower)
    foreign = sum(word in FOREIGN_WORDS for word in lower)
    if foreign > english / 2:
        return False
    # Capitals may be names, which can come from anywhere.
    plain = [word for word in words if word.islower() and len(word) > 1] or lower
    known = sum(word in lexicon.tags() for word in plain)
    return bool(plain) and known >= len(plain) * (0.7 if english > 1 else 1)


def _may_be_borrowed(words: list[str]) -> bool:
    """English text has these too: a name, one plain word, or "Café au lait, please"."""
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
    # Where English is out of the question, a fair guess is better than none.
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
