"""Spoken punctuation, such as "comma", and the recogniser's settings for dictating it."""

import re
from collections.abc import Mapping
from typing import Any

_MARKS = {
    "en": {
        "new paragraph": "\n\n",
        "next paragraph": "\n\n",
        "new line": "\n",
        "next line": "\n",
        "full stop": ".",
        "period": ".",
        "comma": ",",
        # After a name, Whisper often transcribes "comma" as a surname.
        "kama": ",",
        "cama": ",",
        "question mark": "?",
        "exclamation mark": "!",
        "exclamation point": "!",
        "semi colon": ";",
        "colon": ":",
        "open quote": "“",
        "close quote": "”",
        "end quote": "”",
        "open bracket": "(",
        "close bracket": ")",
        "open parenthesis": "(",
        "close parenthesis": ")",
    },
    "de": {
        "neuer absatz": "\n\n",
        "neue zeile": "\n",
        "punkt": ".",
        "komma": ",",
        "fragezeichen": "?",
        "ausrufezeichen": "!",
        "doppelpunkt": ":",
    },
    "es": {
        "nuevo párrafo": "\n\n",
        "nueva línea": "\n",
        "punto y aparte": ".\n\n",
        "punto y seguido": ".",
        "punto y coma": ";",
        "coma": ",",
    },
    "fr": {
        "nouveau paragraphe": "\n\n",
        "nouvelle ligne": "\n",
        "point final": ".",
        "point virgule": ";",
        "point d'interrogation": "?",
        "point d'exclamation": "!",
        "virgule": ",",
    },
}
# After one of these words, the name of a mark is an ordinary noun.
_BEFORE_NOUN = {
    "en": "a|an|the|my|your|his|its|our|their|each|every|any|another|no|whole|brand|oxford",
    "de": "der|die|den|dem|das|eine?[nmr]?|dieser?[nm]?|zum|am|im",
    "es": "el|la|un|una|en|del|que|se",
    "fr": "le|la|un|une|du|ce|cette",
}
# These commands are also common nouns, so more of their context is checked.
_AMBIGUOUS = {"period", "colon", "punkt", "kama"}
_BEFORE_AMBIGUOUS = (
    "this|that|trial|time|grace|notice|waiting|same|long|short|first|second|third|last|next"
    "|billing|reporting|difficult|brief|given|certain|[a-z]+-(year|month|week|day|hour)"
)
_AFTER_AMBIGUOUS = re.compile(
    r" (of|when|where|in|for|from|between|during|is|was|has|ends|ended|lasts|cancer|drama|pain"
    r"|Sutra|\d+)\b"
)
# The ASR model may capitalise the word after a spoken comma. These are safe to lower-case.
_SENTENCE_OPENERS = re.compile(
    r"(An?|And|Are|But|Can|Could|Did|Do|He|How|If|Is|It|Please|She|So|Thanks?|That|The|Then|There"
    r"|They|This|We|What|When|Where|Which|Who|Why|Would|You)\b"
)
# Punctuation that the ASR model adds around a command, which is removed.
_ASR_PUNCTUATION = " ,.;:!?"
# Whisper misspells the commands less often with these in its prompt.
ENGLISH_HINT = ("comma", "period", "full stop", "colon", "question mark", "new paragraph")
# The silence that ends a phrase of continuous dictation.
PHRASE_PAUSE_S = 0.5


def realtime_session(rate: int, pause_s: float, hints: Mapping[str, Any]) -> dict[str, Any]:
    """The `session` for `/v1/realtime`, where a pause ends each turn and nothing is stored."""
    sound = {
        "format": {"type": "audio/pcm", "rate": rate},
        "transcription": dict(hints),
        "turn_detection": {"type": "server_vad", "silence_duration_ms": round(pause_s * 1000)},
    }
    return {"audio": {"input": sound}}


def punctuation_hints(language: str | None) -> dict[str, Any]:
    return {"keywords": ENGLISH_HINT} if (language or "en").casefold().startswith("en") else {}


def punctuate(text: str, language: str) -> str:
    """Apply the spoken commands. Text in a language that has none is returned unchanged."""
    if not (marks := _MARKS.get(language)):
        return text
    names = "|".join(marks).replace(" ", "[ -]?").replace("'", "['’]")
    by_letters = {_letters(name): mark for name, mark in marks.items()}
    written, start, last = "", 0, ""
    for match in re.finditer(rf"(?<![\w-])(?:{names})(?![\w-])", text, re.IGNORECASE):
        if (mark := by_letters.get(_letters(match[0]))) and _is_command(match, language):
            written = _with_mark(written, _continued(text[start : match.start()], last), mark)
            start, last = match.end(), mark if mark not in "”)" else last + mark
    return (written + _continued(text[start:], last)).strip(" ")


def _letters(name: str) -> str:
    return re.sub(r"\W", "", name).lower()


def _is_command(match: re.Match[str], language: str) -> bool:
    text, before = match.string, _BEFORE_NOUN[language]
    if match[0].casefold() in _AMBIGUOUS:
        if _AFTER_AMBIGUOUS.match(text, match.end()):
            return False
        before += f"|{_BEFORE_AMBIGUOUS}"
    noun = re.compile(rf"\b({before}) $", re.IGNORECASE)
    return not noun.search(text, max(0, match.start() - 30), match.start())


def _continued(words: str, last: str) -> str:
    """Fix the spacing and capitalisation of the words that follow the mark `last`."""
    if not last:
        return words
    words = words.lstrip(_ASR_PUNCTUATION)
    if last.rstrip("”)").endswith((".", "?", "!", "\n")):
        words = words[:1].upper() + words[1:]
    elif last in (",", ";") and _SENTENCE_OPENERS.match(words):
        words = words[0].lower() + words[1:]
    return words if last[-1] in "\n“(" or not words else f" {words}"


def _with_mark(written: str, words: str, mark: str) -> str:
    if mark[0] in "\n“(":
        # Keep the ASR model's own punctuation before a line break or an opening mark.
        written = (written + words).rstrip(" ")
        needs_space = mark in "“(" and written[-1:] not in "\n"
        return f"{written} {mark}" if needs_space else written + mark
    return written + words.rstrip(_ASR_PUNCTUATION) + mark
