"""What a text shows about its turns of speech: their tags, and who is mentioned around them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from studio.text.dialogue.gender import NOUNS, PRONOUNS, TITLES, Gender
from studio.text.dialogue.names import Name, NameFinder, join_names, name_gender
from studio.text.dialogue.quotes import Quote
from studio.text.dialogue.tags import (
    FIRST_PERSON,
    Mention,
    Tag,
    find_mentions,
    is_speech_verb,
    sentence_starts,
    tag_after,
    tag_before,
)

_PRONOUN = re.compile(r"(?i)\b(?:he|she|his|her|him|himself|herself)\b")
_BEFORE_VOCATIVE = re.compile(
    r"(?i)(?:^\W*|[,.!?;—-]\W*|\b(?:oh|ah|well|yes|no|now|you) )(?:(?:my|dear|dearest|poor) )*$"
)
_AFTER_VOCATIVE = re.compile(r"(?: dear| darling)?(?:[,.!?;:—\"”]|--|['’]?$|  )")
_NEW_CLAUSE = re.compile(r";|, (?=and |but |while |when )")
_PRONOUN_REACH = 120
# A first-person narrator's name is called at least this often, and is rare in the narration.
_FEWEST_CALLS, _CALLS_PER_MENTION = 3, 3


@dataclass
class Turn:
    """Quotations that have one speaker: a paragraph's, with only tags between them."""

    quotes: list[Quote]
    tag: Tag | None
    # The names in its speech: those that it addresses, and the others.
    called: list[Name] = field(default_factory=list)
    spoken_of: list[Name] = field(default_factory=list)


@dataclass(frozen=True)
class Character:
    name: str
    gender: Gender
    # The forms of the name, most frequent first.
    forms: tuple[str, ...]


class Story:
    def __init__(
        self, paragraphs: Sequence[str], quotes: Sequence[Quote], check: Callable[[], None]
    ) -> None:
        self.paragraphs, self.turns = paragraphs, list[Turn]()
        # For each paragraph, the mentions in its narration.
        self.mentions: list[list[Mention]] = []
        self._finder = NameFinder(paragraphs)
        self._written: dict[Name, Counter[str]] = defaultdict(Counter)
        by_paragraph = defaultdict(list)
        for quote in quotes:
            by_paragraph[quote.paragraph].append(quote)
        for number, text in enumerate(paragraphs):
            check()
            self._read(number, text, by_paragraph[number])
        self._pronouns = self._count_pronouns()
        self._heads = self._join()
        self.characters = dict(self._characters())

    def who(self, name: Name) -> Name:
        """The key in `characters` of the character who has this name."""
        return self._heads.get(name, name)

    def _read(self, number: int, text: str, quotes: list[Quote]) -> None:
        narration = text
        for quote in quotes:
            blank = "." * (quote.end - quote.start)
            narration = narration[: quote.start] + blank + narration[quote.end :]
        self.mentions.append(mentions := find_mentions(narration, self._finder))
        for mention in mentions:
            if mention.name and mention.kind == "name":
                self._note(mention.name, text[mention.start : mention.end])
        done, tagged_to = 0, -1
        for quote, following in zip(quotes, [*quotes[1:], None], strict=False):
            end = following.start if following else len(text)
            starts = sentence_starts(text, done, quote.start)
            between = any(map(str.isalnum, text[done : quote.start]))
            tag = tag_after(
                text, quote.end, end, [x for x in mentions if quote.end <= x.start < end]
            )
            interrupted = tagged_to == quote.start and len(starts) == 1
            if interrupted:
                # Only a new clause can bring in another speaker, as in 'said Tom; and Ada cried,'.
                clause = _NEW_CLAUSE.search(text, done, quote.start)
                lead = clause and tag_before(text, clause.end(), quote.start, mentions)
                lead = (
                    lead
                    if lead and is_speech_verb(lead.verb) and lead.speaker.kind == "name"
                    else None
                )
            else:
                lead = tag_before(text, starts[-1], quote.start, mentions)
            if lead and (not tag or is_speech_verb(lead.verb)):
                tag = lead
            elif tag:
                tagged_to = end
            if not tag and not quote.start and number and not quote.continued:
                tag = self._tag_above(number - 1)
            last = self.turns[-1] if self.turns else None
            joins = quote.continued or (bool(done) and between and len(starts) == 1)
            if last and joins and not _differ(last.tag, tag):
                last.quotes.append(quote)
                named = tag is not None and tag.speaker.kind == "name"
                last.tag = tag if named or not last.tag else last.tag
            else:
                self.turns.append(Turn([quote], tag))
            self._read_speech(self.turns[-1], text[quote.start : quote.end])
            done = quote.end

    def _tag_above(self, number: int) -> Tag | None:
        """The tag in a paragraph that ends by leading into speech, as with "Tom said:"."""
        text = self.paragraphs[number]
        if not text.endswith((":", ",", "—", "--")):
            return None
        return tag_before(
            text, sentence_starts(text, 0, len(text))[-1], len(text), self.mentions[number]
        )

    def _read_speech(self, turn: Turn, speech: str) -> None:
        for start, end, name in self._finder.find(speech):
            self._note(name, speech[start:end])
            set_off = _BEFORE_VOCATIVE.search(speech[max(0, start - 24) : start])
            is_called = set_off and _AFTER_VOCATIVE.match(speech, end)
            (turn.called if is_called else turn.spoken_of).append(name)

    def _note(self, name: Name, written: str) -> None:
        written = re.sub(
            r"^(?:[Pp]oor|[Oo]ld|[Ll]ittle|[Yy]oung|his|her|the voice of|an?(?: old| young)?) ",
            "",
            written,
        )
        self._written[name][re.sub("^the (?:[a-z]+ )?", "The ", written)] += 1

    def _count_pronouns(self) -> dict[Name, Counter[str]]:
        """For each name, the genders of the pronouns that follow it before any other person."""
        counts: dict[Name, Counter[str]] = defaultdict(Counter)
        speech = defaultdict(list)
        for quote in (quote for turn in self.turns for quote in turn.quotes):
            speech[quote.paragraph].append(quote.start)
        for number, (text, mentions) in enumerate(zip(self.paragraphs, self.mentions, strict=True)):
            names = [one for one in mentions if one.name and (one.kind == "name" or one.gender)]
            for one, following in zip(names, [*names[1:], None], strict=False):
                ends = [at for at in speech[number] if at >= one.end]
                end = min(
                    one.end + _PRONOUN_REACH, following.start if following else len(text), *ends
                )
                pronoun = _PRONOUN.search(text, one.end, end)
                if pronoun and one.name:
                    # An object pronoun is often someone else.
                    weights = (1, 0) if pronoun[0] in ("him", "her") else (3, 1)
                    weight = weights[0] if one.subject else weights[1]
                    counts[one.name][PRONOUNS[pronoun[0].lower()]] += weight
        return counts

    def _join(self) -> dict[Name, Name]:
        counts = {name: written.total() for name, written in self._written.items()}
        tags = Counter(x.tag.speaker.name for x in self.turns if x.tag and x.tag.speaker.name)
        genders = {name: _gender({name: n}, self._pronouns[name]) for name, n in counts.items()}
        heads = join_names(counts, tags, genders)
        if tags[FIRST_PERSON] >= _FEWEST_CALLS:
            calls = Counter(heads[name] for turn in self.turns for name in turn.called)
            told = Counter(heads.get(x.name) for one in self.mentions for x in one if x.name)
            own = {
                name
                for name, count in calls.items()
                if count >= max(_FEWEST_CALLS, _CALLS_PER_MENTION * told[name])
                and (name.title or name.words[0].lower() not in NOUNS)
            }
            heads = {name: FIRST_PERSON if head in own else head for name, head in heads.items()}
        return heads

    def _characters(self) -> Iterator[tuple[Name, Character]]:
        groups = defaultdict(list)
        for name, head in self._heads.items():
            groups[head].append(name)
        tags = Counter(x.tag.speaker.name for x in self.turns if x.tag and x.tag.speaker.name)
        for head, names in groups.items():
            names.sort(key=lambda name: (-tags[name], -self._written[name].total()))
            forms = tuple(self._written[name].most_common(1)[0][0] for name in names)
            pronouns = sum((self._pronouns[name] for name in names), Counter[str]())
            if head == FIRST_PERSON:
                yield head, Character("I", "", forms)
            else:
                yield (
                    head,
                    Character(
                        forms[0],
                        _gender({x: self._written[x].total() for x in names}, pronouns),
                        forms,
                    ),
                )
        for name in (name for name in tags if name.title == "the"):
            shown = f"The {name.words[0]}"
            yield name, Character(shown, NOUNS.get(name.words[0], ""), (shown,))


def _differ(one: Tag | None, other: Tag | None) -> bool:
    """Whether two tags cannot be of one speaker."""
    if not (one and other):
        return False
    first, second = one.speaker, other.speaker
    if first.gender and second.gender and first.gender != second.gender:
        return True
    return second.kind != "pronoun" and first.name != second.name


def _gender(counts: Mapping[Name, int], pronouns: Counter[str]) -> Gender:
    """Each use of a title or a known given name is a vote, as each pronoun is."""
    votes = Counter(pronouns)
    for name, count in counts.items():
        votes[name_gender(name)] += count * (3 if TITLES.get(name.title) else 1)
    female, male = votes["female"], votes["male"]
    return "female" if female > 1.2 * male else "male" if male > 1.2 * female else ""
