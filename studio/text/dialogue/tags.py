"""Mentions of people in English narration, and the speech tags that they stand in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from studio.text.dialogue.gender import NOUNS, PRONOUNS, Gender
from studio.text.dialogue.names import Name, NameFinder
from studio.text.dialogue.verbs import PHRASAL, VERBS
from studio.text.language import lexicon

FIRST_PERSON = Name("", ("I",))

_PRONOUN = re.compile(r"\b(?:I|[Hh]e|[Ss]he|[Tt]hey)\b")
_DETERMINER = re.compile(r"\b(?i:the|an?|his|her|my|their|another|one)(?=((?: [a-z][\w-]*){1,3}))")
_ARTICLE = re.compile(
    r"\b(?:[Tt]he (?:\w+ )?|the voice of |an? (?:old |young )?"
    r"|(?:[Pp]oor|[Oo]ld|[Ll]ittle|[Yy]oung|his|her) )$"
)
_POSSESSIVE = re.compile(r"['’ ]s\b")
_OWNED = re.compile(r"['’ ]s (\w+)")
_CLAUSE_START = re.compile(
    r"(?:^|[.,;:!?—(]|--|\b(?i:and|but|when|then|as|while|so|now|yet|if|that|till|until|here|last"
    r"|presently|suddenly|meanwhile|before|after|though|because))\W*$"
)
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bDr)(?<!\bSt)(?<!\b[A-Z])[.!?]+\W* ")
_BEFORE_VERB = r"(?:(?:\w+ly|had|has|would|then|now|only|again|soon|at last|at length|once) )*"
_VERB_AFTER = re.compile(rf"(?:,[^,.]{{1,60}},|,? who)? {_BEFORE_VERB}({PHRASAL}|[a-z]+)")
_VERB_BEFORE = re.compile(rf"\b({PHRASAL}|[a-z]+)(?: (?:\w+ly|out|on|in|back|up))? $", re.I)
# As in "sighed tired old Tom".
_VERB_AND_ADJECTIVES = re.compile(r"([a-z]+)((?: [a-z-]+){1,2}) ")
_PROGRESSIVE = re.compile(r" was ([a-z]+?)ing\b")
_LEAD = re.compile(r"[\s,;—–―-]*(?:and |as |so |thus |then )?")


@dataclass(frozen=True)
class Mention:
    """`name` is None for a pronoun. A description, such as "the waiter", has its noun as a name."""

    start: int
    end: int
    kind: Literal["name", "pronoun", "description"]
    name: Name | None
    gender: Gender = ""
    subject: bool = False
    possessive: bool = False


@dataclass(frozen=True)
class Tag:
    speaker: Mention
    verb: str


def find_mentions(text: str, names: NameFinder) -> list[Mention]:
    """In order. Names win where mentions overlap."""
    found: list[Mention] = []
    for start, end, name in names.find(text):
        article = _ARTICLE.search(text, max(0, start - 20), start)
        start = article.start() if article else start
        owned = _OWNED.match(text, end)
        if owned and (gender := NOUNS.get(owned[1], "")):
            relative = Name("the", (owned[1],))
            found.append(_mention(text, start, owned.end(), "description", relative, gender))
        else:
            found.append(_mention(text, start, end, "name", name))
    for word in _PRONOUN.finditer(text):
        if word[0] == "I":
            found.append(Mention(*word.span(), "name", FIRST_PERSON, subject=True))
        else:
            gender = PRONOUNS.get(word[0].lower(), "")
            found.append(Mention(*word.span(), "pronoun", None, gender, subject=True))
    starts = {mention.start for mention in found}
    found += [one for one in _descriptions(text) if one.start not in starts]
    return sorted(found, key=lambda mention: mention.start)


def _descriptions(text: str) -> Iterator[Mention]:
    for found in _DETERMINER.finditer(text):
        end, noun, at = 0, "", found.end()
        for word in found[1].split():
            tag = lexicon.tags().get(word, "NN")
            if word in VERBS or not (word in NOUNS or tag.startswith(("NN", "JJ"))):
                break
            at += len(word) + 1
            if word in NOUNS or (tag.startswith("NN") and noun not in NOUNS):
                end, noun = at, word
        if noun:
            name = Name("the", (noun,))
            yield _mention(text, found.start(), end, "description", name, NOUNS.get(noun, ""))


def _mention(
    text: str,
    start: int,
    end: int,
    kind: Literal["name", "description"],
    name: Name,
    gender: Gender = "",
) -> Mention:
    possessive = bool(_POSSESSIVE.match(text, end))
    opens = bool(_CLAUSE_START.search(text[max(0, start - 14) : start]))
    return Mention(start, end, kind, name, gender, opens, possessive)


def sentence_starts(text: str, start: int, end: int) -> list[int]:
    ends = (found.end() for found in _SENTENCE_END.finditer(text, start, end))
    return [start, *(at for at in ends if any(map(str.isalnum, text[at:end])))]


def tag_after(text: str, start: int, end: int, mentions: list[Mention]) -> Tag | None:
    """The tag of the speech that ends at `start`. `mentions` are those from there to `end`."""
    lead = _LEAD.match(text, start)
    assert lead
    ending = text[:start].rstrip("\"'”’»*_ ")[-1:]
    runs_on = ending in ",;" or text[lead.end() : lead.end() + 1].islower()
    if not mentions or (ending == "." and not runs_on):
        return None
    first = mentions[0]
    before = text[lead.end() : first.start]
    if not before:
        verb = _verb_after(text, first, end)
        if is_speech_verb(verb) or (runs_on and _is_person(first)):
            return Tag(first, verb)
    inverted = _VERB_BEFORE.search(before)
    if inverted and not inverted.start():
        verb = inverted[1]
        # Any verb will do after a comma, and so will "was Tom's reply".
        other = verb.endswith("ed") or (first.possessive and verb in ("was", "came"))
        if is_speech_verb(verb) or (runs_on and other):
            return Tag(first, verb)
    if (found := _VERB_AND_ADJECTIVES.fullmatch(before)) and is_speech_verb(found[1]):
        tags = (lexicon.tags().get(word, "JJ") for word in found[2].split())
        if all(tag.startswith(("JJ", "VBN", "VBG")) for tag in tags):
            return Tag(first, found[1])
    stop = [*sentence_starts(text, start, end), end][1]
    return _spoken_by(text, [x for x in mentions if x.end <= stop], stop) if runs_on else None


def tag_before(text: str, start: int, end: int, mentions: list[Mention]) -> Tag | None:
    """The tag in the sentence from `start`, if that leads into the speech at `end`."""
    words = text[start:end].rstrip()
    if not words or words.rstrip("\"'”’)")[-1:] in tuple(".!?"):
        return None
    mentions = [one for one in mentions if start <= one.start < end]
    subjects = (one for one in mentions if one.subject and _is_person(one) and not one.possessive)
    first = next(subjects, None)
    tag = _spoken_by(text, mentions[::-1], end)
    return tag or (Tag(first, "") if first else None)


def _spoken_by(text: str, mentions: list[Mention], end: int) -> Tag | None:
    """The first of the mentions that has a verb of speech."""
    for mention in mentions:
        verb = _verb_after(text, mention, end)
        if is_speech_verb(verb) and (mention.subject or mention.kind == "name"):
            return Tag(mention, verb)
        inverted = _VERB_BEFORE.search(text[max(0, mention.start - 30) : mention.start])
        if inverted and inverted[1].lower() in ("said", "says", "cried", "thought", "replied"):
            return Tag(mention, inverted[1].lower())
    return None


def _verb_after(text: str, mention: Mention, end: int) -> str:
    if going := _PROGRESSIVE.match(text, mention.end, end):
        forms = f"{going[1]}s", f"{going[1]}es", f"{going[1][:-1]}s", f"{going[1][:-1]}ies"
        return next((form for form in forms if form in VERBS), "was")
    found = _VERB_AFTER.match(text, mention.end, end)
    return found[1] if found else ""


def is_speech_verb(verb: str) -> bool:
    return verb in VERBS or " " in verb


def _is_person(mention: Mention) -> bool:
    return mention.kind != "description" or bool(mention.name and mention.name.words[0] in NOUNS)
