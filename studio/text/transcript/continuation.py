"""Joining dictated phrases. A recogniser hears each alone, and writes it as a whole sentence."""

import re
from collections.abc import Callable, Iterable

from studio.text.transcript.fillers import capitalised
from studio.text.transcript.segments import ends_sentence

_DETERMINERS = "a|an|the|my|your|our|their|its"
# A phrase that ends in one of these was cut short by a pause for thought.
_UNFINISHED = {
    "en": f"{_DETERMINERS}|and|but|or|because|although|if|whether|than|which"
    "|of|to|for|from|with|at",
    "de": "der|die|dem|eine[mnrs]?|und|oder|aber|dass|weil|wenn|im|von|für",
    "es": "el|la|los|las|un|y|o|pero|que|porque|de|del|en|con|para|por",
    "fr": "le|la|les|des|du|de|et|ou|mais|que|à|dans|pour",
}
# Words that are never names, and so lose their capital in the middle of a sentence.
_COMMON = {
    "en": f"""{_UNFINISHED["en"]}|about|above|after|again|all|also|always|any|anyone|anything|are
    |as|ask|back|be|been|before|both|bring|buy|by|call|can|change|check|come|could|did|discuss|do
    |does|down|each|even|every|everyone|everything|find|finish|first|get|give|go|had|has|have|he
    |hear|help|her|here|him|his|how|however|in|into|is|it|just|keep|know|last|later|leave|let|like
    |look|make|many|maybe|me|meet|might|more|most|much|must|need|never|next|no|not|nothing|now|off
    |on|once|one|only|other|out|over|pay|perhaps|please|put|read|say|see|send|she|should|since|so
    |some|someone|something|soon|start|still|such|take|talk|tell|thanks?|that|them|then|there|these
    |they|think|this|those|though|three|through|today|tomorrow|tonight|too|try|two|under|unless
    |until|up|us|use|very|wait|want|was|we|were|what|when|where|while|who|why|without|work|would
    |write|yes|yesterday|yet|you|(?:do|did|does|is|was|are|wo|ca|could|would|should|have|has)n
    |[a-z]{{3,}}(?:ally|ely|tly|tions?|ments?|ness)""",
    "de": f"""{_UNFINISHED["de"]}|das|den|ein|ich|du|er|es|wir|man|ist|sind|war|hat|haben|wird|nicht
    |auch|dann|denn|also|in|an|am|auf|mit|zu|zum|zur|nach|bei|wie|was|wo|ob|bitte|danke|vielen""",
    "es": f"""{_UNFINISHED["es"]}|una|a|al|no|sí|si|se|me|te|lo|le|yo|es|son|está|hay|mi|tu|su|como
    |cuando|donde|muy|más|también|este|esta|eso|gracias""",
    "fr": f"""{_UNFINISHED["fr"]}|une?|je|j|tu|il|elle|on|nous|vous|ils|ce|c|cette|ça|qui|qu|l|d|ne
    |pas|est|sont|en|sur|avec|par|si|quand|comme|donc|car|merci|mon|ma|votre""",
}
# After a determiner, an English word is taken for a common noun unless it looks like a name.
_AFTER_DETERMINER = re.compile(rf"\b(?:{_DETERMINERS}) $", re.IGNORECASE)
_NAME = re.compile(
    r"\w+ [A-Z]|(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|January|February|March|April|May|June"
    r"|July|August|September|October|November|December|Christmas|French|Dutch|Greek|Swiss|German"
    r"|European|\w{3,}(?:ish|ese|ian|can))s?\b"
)
# Chinese and Japanese put no space between phrases.
_NO_SPACE_AFTER = re.compile("[\n“(\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]$")


def without_false_end(phrase: str, language: str) -> str:
    """Drop the full stop or ellipsis that a recogniser puts on an unfinished sentence."""
    phrase = re.sub(r"^(?:\.\.\.|…)\s*|\s*(?:\.\.\.|…|[-–—]+)$", "", phrase)
    if language not in _UNFINISHED:
        return phrase
    return re.sub(rf"((?:^|\s)(?:{_UNFINISHED[language]}))\.$", r"\1", phrase)


def replaced_end(before: str, text: str) -> str:
    """The end of `before` that must go if `text` starts with a spoken mark or a line break."""
    kept = before.rstrip(" ")
    if text[0] in ",.;:!?":
        is_abbreviation = kept.endswith(".") and not _ends_sentence(kept)
        if text[0] == "." or not is_abbreviation:
            kept = kept.rstrip(",.;:!?")
    elif text[0] not in "\n”)":
        return ""
    return before[len(kept) :]


def with_case(before: str, text: str, language: str, terms: Callable[[], Iterable[str]]) -> str:
    """Give the first word the case that it needs after `before`."""
    if not (found := re.match(r"[“(¿¡]?(\w+)", text)):
        return text
    word, end = found[1], before.rstrip(" ")
    if not end or end.endswith("\n") or _ends_sentence(end):
        wanted = word if word.islower() and _is_term(word, terms) else capitalised(word)
    elif end[-1] not in ".:“" and text[0] != "“" and _is_common(word, before, text, language):
        wanted = word if _is_term(word, terms) else word.lower()
    else:
        return text
    return text.replace(word, wanted, 1)


def with_space(text: str) -> str:
    return text if _NO_SPACE_AFTER.search(text[-1]) else f"{text} "


def _ends_sentence(text: str) -> bool:
    return any(map(ends_sentence, text.split()[-1:]))


def _is_common(word: str, before: str, text: str, language: str) -> bool:
    if not word.istitle() or word == "I":
        return False
    if re.fullmatch(_COMMON.get(language, ""), word.lower(), re.VERBOSE):
        return True
    return language == "en" and bool(_AFTER_DETERMINER.search(before)) and not _NAME.match(text)


def _is_term(word: str, terms: Callable[[], Iterable[str]]) -> bool:
    return word in terms()
