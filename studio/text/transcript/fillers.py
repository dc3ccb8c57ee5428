"""Fillers such as "um": marking them among the words, and leaving them out of the text."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

from studio.text.language.detect import detect
from studio.text.transcript import Segment, Word
from studio.text.transcript.segments import continues_word, ends_sentence, spread, timed_words

# These are ordinary words in no language.
_ANYWHERE = "uh|uhh|uhm|umm|äh|ähm|öhm|ehm|euh"
# These are words elsewhere: "um" in German and Portuguese, and "er" in German, Dutch and Danish.
_BY_LANGUAGE = {
    "en": "um|erm|er(?=[,.…])",
    "da": "øh|øhm",
    "de": "öh",
    "es": "eh(?![?!])|em",
    "fi": "öö|ää",
    "fr": "heu",
    "nl": "eh",
    "no": "eh|øh|øhm",
    "pl": "yy+|ee+",
    "ru": "ээ+|э(?:-э)+|эм",
    "sv": "eh|öh",
}
# No comma belongs after these words, so one that comes before a filler only marks the hesitation.
_NO_COMMA_AFTER = {
    "en": "a|an|the|my|your|his|our|their|some|very|and|but|or|so|because|if|when|which|of|to|for"
    "|from|with|at|in|on|by|as|about|into|i|we|he|she|they|is|are|was|were|be|been|has|have|had"
    "|i'm|it's|that's|there's|we're|they're|just|think|need|want",
    "de": "der|die|das|den|dem|eine?[mnrs]?|und|oder|aber|dass|weil|wenn|in|im|von|für|ich|wir",
    "es": "el|la|los|las|una?|y|o|pero|que|de|del|en|con|para|por|es",
    "fr": "le|la|les|une?|des|du|de|et|ou|mais|que|qui|à|dans|pour|je|c'est",
    "nl": "de|het|een|en|of|maar|omdat|van|met|ik|we",
}
# After "uh", one of these makes an interjection that has a meaning.
_INTERJECTION = re.compile(r"\s+(?:huh|oh|hum)\b", re.IGNORECASE)
# After "Um", these words have a capital because they start a sentence.
_SENTENCE_OPENERS = (
    "And|But|Or|So|Well|Yes|Yeah|No|Oh|Okay|Now|Then|The|This|That|There|It|We|You|He|She|They|My"
    "|What|When|Where|Why|How|If|In"
)
# Names such as Umm Kulthum, Umm al-Quwain and Uhm Jung-hwa.
_NAME = re.compile(rf"(?:Umm?|Uhm) (?:[ae]l-|(?!(?:{_SENTENCE_OPENERS})\b)[A-Z][a-z])")
_RECENT_CHARACTERS = 300
_PUNCTUATION = ",.…?!;:-–—"


class FillerFilter:
    """Marks the fillers in a stream of words and, unless `verbatim`, hides them.

    The capital and the full stop of a hidden filler pass to its neighbours.
    """

    def __init__(self, verbatim: bool = False) -> None:
        self._verbatim = verbatim
        self._last, self._capitalise = "", False
        self._recent = ""

    def detect_language(self, words: Sequence[Word], following: str) -> str:
        """The language of a stream's latest text, for models that report none."""
        self._recent = (self._recent + _text(words))[-_RECENT_CHARACTERS:]
        return detect(self._recent + following)

    def end_line(self) -> None:
        self._last = ""

    def line(self, segment: Segment, language: str) -> Segment:
        """The next whole line. If it changes and has no word times, it gets estimated ones.

        `language` is that of the text. If it is empty, it is detected.
        """
        spoken = [replace(word, shown=None) for word in timed_words(segment)]
        words = self.words(spoken, language or detect(_text(spoken)))
        self.end_line()
        if not any(word.filler or word.shown is not None for word in (*words, *segment.words)):
            return segment
        return replace(segment, text=_text(words), words=words)

    def words(self, words: Sequence[Word], language: str, following: str = "") -> tuple[Word, ...]:
        """`following` is the text after these words. Words of earlier calls never change."""
        texts = [word.text for word in (*words, *spread(following, 0, 0)[:2])] + ["", ""]
        result: list[Word] = []
        for at, word in enumerate(words):
            starts_word = not self._last or word.text[:1].isspace()
            if starts_word and _is_filler(word.text, texts[at + 1], language):
                shown = None if self._verbatim else self._hide(word.text, result)
                result.append(replace(word, filler=True, shown=shown))
                continue
            text = capitalised(word.text) if self._capitalise else word.text
            if not self._verbatim and _is_hesitation(text, texts[at + 1], texts[at + 2], language):
                text = text.removesuffix(",")
            self._last, self._capitalise = text, False
            result.append(_shown_as(word, text))
        return tuple(result)

    def preview(self, text: str, language: str) -> str:
        """How text that follows the words so far would be shown. It changes nothing."""
        words = copy(self).words(spread(text, 0, 0), language)
        return _text(words) if any(word.shown is not None for word in words) else text

    def _hide(self, filler: str, before: list[Word]) -> str:
        """What is shown in the filler's place: nothing, or a full stop that has no word to join."""
        if not self._last or ends_sentence(self._last):
            self._capitalise |= filler.lstrip()[0].isupper()
            return ""
        mark = filler.removeprefix(filler.rstrip(_PUNCTUATION))
        if mark not in (".", "?", "!"):
            return ""
        last, self._last = self._last, self._last.rstrip(",;:") + mark
        for at in reversed(range(len(before))):
            if not before[at].filler:
                before[at] = _shown_as(before[at], self._last)
                return ""
        return mark if last[-1].isalnum() else ""


def _text(words: Sequence[Word]) -> str:
    return "".join(word.written for word in words)


def _is_filler(text: str, following: str, language: str) -> bool:
    text = text.strip()
    # In capitals it is an abbreviation, such as ER.
    if len(text) > 8 or text.isupper() or _INTERJECTION.match(following):
        return False
    if (following and continues_word(following)) or _NAME.match(text + following):
        return False
    fillers = "|".join(filter(None, (_ANYWHERE, _BY_LANGUAGE.get(language))))
    return bool(re.fullmatch(f"(?:{fillers})[{re.escape(_PUNCTUATION)}]*", text.lower()))


def _is_hesitation(text: str, filler: str, following: str, language: str) -> bool:
    """Whether `text` ends in a comma that is there only because of the filler after it."""
    if not text.endswith(",") or language not in _NO_COMMA_AFTER:
        return False
    word = text.strip(" ,").lower().replace("’", "'")
    return bool(re.fullmatch(_NO_COMMA_AFTER[language], word)) and _is_filler(
        filler, following, language
    )


def capitalised(text: str) -> str:
    """A word with a capital of its own, such as iPhone, is left as it is."""
    if not text.islower():
        return text
    return re.sub(r"\w", lambda letter: letter[0].upper(), text, count=1)


def _shown_as(word: Word, text: str) -> Word:
    return replace(word, shown=None if text == word.text else text)
