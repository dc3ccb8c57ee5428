"""Find people's names in English prose, and join the forms of each name into one character."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from studio.text.dialogue.gender import NOUNS, TITLES, Gender, gender_of, given_names
from studio.text.dialogue.verbs import VERBS
from studio.text.language import lexicon

_CAPITALISED = r"[A-ZÀ-Þ](?:['’][A-Z])?[^\W\d_]+(?:-[A-Z][^\W\d_]+)*"
_PART = rf"(?:(?:Mrs?|Ms|Dr|St|Rev|Prof|Mme|Mlle|[A-HJ-Z])\.|{_CAPITALISED})"
_RUN = re.compile(rf"\b(?:{_PART} (?:(?:de|van|von|du|la|di) )?)*{_CAPITALISED}")
_WORD = re.compile(r"(?P<inside>(?<=[a-z,;] )|(?<=Mr\. )|(?<=Mrs\. ))?\b[^\W\d_]+")
_NOT_PEOPLE = """god lord heaven heavens christ jesus oh ah o yes no i christmas monday tuesday
    wednesday thursday friday saturday sunday english french he she they we you it the"""
_NOBODY = frozenset(_NOT_PEOPLE.split())
# Two forms that are each in this share of their speech tags are two people, as a father and son.
_DISTINCT_SHARE = 0.2


@dataclass(frozen=True)
class Name:
    """`title` is in lower case, with no full stop."""

    title: str
    words: tuple[str, ...]


class NameFinder:
    """Tells a name from a word that starts a sentence, by how the whole text writes it."""

    def __init__(self, paragraphs: Iterable[str]) -> None:
        self._inside: Counter[str] = Counter()
        self._lower: Counter[str] = Counter()
        for found in _WORD.finditer("\n".join(paragraphs)):
            if found[0].islower():
                self._lower[found[0]] += 1
            elif found["inside"] is not None:
                self._inside[found[0]] += 1

    def find(self, text: str) -> Iterator[tuple[int, int, Name]]:
        for found in _RUN.finditer(text):
            parts, start = found[0].split(), found.start()
            speaks = text[found.end() + 1 : found.end() + 16].split(" ")[0].strip(".,") in VERBS
            while parts and not self._starts_name(parts, speaks):
                start += len(parts.pop(0)) + 1
            words = [part.rstrip(".") for part in parts]
            titled = len(words) > 1 and words[0].lower() in TITLES
            if words and (titled or words[0].lower() not in _NOBODY):
                title = words.pop(0).lower() if titled else ""
                yield start, found.end(), Name(title, tuple(map(_usual_case, words)))

    def _starts_name(self, parts: list[str], speaks: bool) -> bool:
        word = parts[0].rstrip(".")
        lower = word.lower()
        if re.fullmatch("[IVXLC]{2,}", word):
            return False
        if lower in TITLES and len(parts) > 1:
            return True
        if lower in given_names() and (speaks or len(parts) > 1 or not self._lower[lower]):
            return True
        if self._inside[word] * 4 > self._lower[lower]:
            return True
        return not self._lower[lower] and lower not in lexicon.tags()


def _usual_case(word: str) -> str:
    return word.title() if word.isupper() else word


def name_gender(name: Name) -> Gender:
    if TITLES.get(name.title):
        return TITLES[name.title]
    return gender_of(" ".join(name.words))


def join_names(
    counts: Mapping[Name, int], tags: Mapping[Name, int], genders: Mapping[Name, Gender]
) -> dict[Name, Name]:
    """Map each form of a name to the form that stands for its character.

    `tags` counts the speech tags that have each form. `genders` has what pronouns show.
    """
    by_first: dict[str, list[Name]] = defaultdict(list)
    by_last: dict[str, list[Name]] = defaultdict(list)
    head = {name: name for name in counts}
    ranked = sorted(counts, key=lambda name: -counts[name])

    def gender(name: Name) -> Gender:
        first = Name("", name.words[:1]) if len(name.words) > 1 else name
        return TITLES.get(name.title) or genders.get(first) or name_gender(name)

    def agrees(one: Name, other: Name) -> bool:
        return not (gender(one) and gender(other)) or gender(one) == gender(other)

    def n_tags(full: Name) -> int:
        forms = full, Name("", full.words), Name("", full.words[:1])
        return sum(tags.get(form, 0) for form in set(forms))

    for name in (name for name in ranked if len(name.words) > 1):
        first = Name("", name.words[:1])
        if not (tags.get(name) or _is_full_name(name)):
            continue
        # "Mrs. John Lee" is John's wife.
        if name.title == "mrs" and (genders.get(first) or name_gender(first)) == "male":
            continue
        same = (x for x in by_first[name.words[0]] if x.words[-1] == name.words[-1])
        head[name] = next(same, name)
        if head[name] == name:
            by_first[name.words[0]].append(name)
            by_last[name.words[-1]].append(name)

    singles = [name for name in ranked if len(name.words) == 1]
    for name in (name for name in singles if name.title):
        word = name.words[0]
        own = [x for x in by_last[word] if agrees(x, name)]
        titled = [x for x in own if Name(name.title, x.words) in counts]
        if name.title == "mrs":
            own = titled or ([] if Name("miss", name.words) in counts else own)
        own = titled or own
        if own:
            full = max(own, key=lambda x: (n_tags(x), counts[x]))
            fewer, more = sorted((n_tags(full), tags.get(name, 0)))
            distinct = fewer > 2 and fewer > _DISTINCT_SHARE * more
            if name.title == "miss" and Name("miss", full.words) not in counts:
                distinct = distinct and len(own) > 1
            if not distinct and (len(own) == 1 or (fewer <= 2 and not tags.get(name))):
                head[name] = full
        elif not by_last[word]:
            head[name] = next((x for x in by_first[word] if agrees(x, name)), name)

    titled_forms = _by_word([name for name in singles if name.title])
    for name in (name for name in singles if not name.title):
        word = name.words[0]
        most_titled = max((counts[x] for x in titled_forms[word] if x.title == "mr"), default=0)
        surname = word.lower() not in given_names() and most_titled > counts[name] / 10
        if firsts := [x for x in by_first[word] if agrees(x, name) and not surname]:
            head[name] = firsts[0]
        elif word.lower() in TITLES and not TITLES[word.lower()]:
            # "The Major" is Major Lee.
            head[name] = next((head[x] for x in ranked if x.title == word.lower()), name)
        elif word.lower() not in NOUNS:
            # A surname alone is usually the man who has it.
            forms = [x for x in (*titled_forms[word], *by_last[word]) if agrees(x, name)]
            forms.sort(key=lambda x: (gender(x) == "female", -counts[x]))
            head[name] = head[forms[0]] if forms else name
    return head


def _is_full_name(name: Name) -> bool:
    """False for a run of capitals that is more likely a place, such as "Lee Hall"."""
    first, *rest = (word.lower() for word in name.words)
    known = first in given_names() or (bool(name.title) and first not in lexicon.tags())
    return (known and len(rest) == 1) or not any(x in lexicon.tags() for x in (first, *rest))


def _by_word(names: Sequence[Name]) -> dict[str, list[Name]]:
    found = defaultdict(list)
    for name in names:
        found[name.words[0]].append(name)
    return found
