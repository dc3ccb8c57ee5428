"""Split and normalise text into the pieces that are sent to a TTS model."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from studio.context import Notice
from studio.errors import BadInput, TooLarge
from studio.text.language.detect import detect
from studio.text.language.locale_rules import LANGUAGES
from studio.text.language.scripts import base_language, looks_english
from studio.text.lines import clean, paragraphs, separator_between
from studio.text.normalise import cjk, english, european
from studio.text.normalise.hyphens import dehyphenate
from studio.text.normalise.markup import strip_emoji, strip_markdown
from studio.text.normalise.superscripts import drop_note_marks, without_tags
from studio.text.overrides import OVERRIDE, apply_respellings, outside_overrides, strip_overrides
from studio.text.pauses import split_pauses
from studio.text.pronounce.dictionary import Entry, respeller
from studio.text.pronounce.respelling import with_stress
from studio.text.sentences import break_points, split_sentences
from studio.text.stress import STRESS, strip_stress

PARAGRAPH_PAUSE_S = 0.4
MAX_PAUSES_HOURS = 3


class Wordless(BadInput):
    """The text has no words or numbers to speak."""


@dataclass(frozen=True)
class Piece:
    """A sentence, or part of a long one. Subtitles show `written`; the model reads `spoken`."""

    written: str
    spoken: str
    # Extra silence after the piece, and before it where the text opens with a pause.
    pause_s: float = 0.0
    lead_s: float = 0.0
    # Only `sentences` sets these. `pause_s` is the typed pause if any, or else a paragraph's.
    typed_pause_s: float | None = None
    ends_paragraph: bool = False


def prepare(
    text: str,
    *,
    language: str,
    max_chars: int,
    normalise: bool = True,
    dictionary: Iterable[Entry] = (),
) -> list[Piece]:
    """Split a text into pieces of at most `max_chars`. An empty `language` is detected."""
    text = preprocess(text)[0] if normalise else text
    language = language or detect(text) or ("en" if looks_english(text) else "")
    normaliser = Normaliser(language, max_chars, normalise, dictionary)
    pieces = [
        replace(piece, written=strip_overrides(piece.written))
        for sentence in sentences(text, language, markdown=normalise)
        for piece in normaliser.pieces(sentence)
    ]
    if not pieces:
        raise Wordless("Nothing to say: the text has no words or numbers.")
    if sum(piece.lead_s + piece.pause_s for piece in pieces) > MAX_PAUSES_HOURS * 3600:
        raise TooLarge(f"The pauses add up to over {MAX_PAUSES_HOURS} hours. Split the text.")
    return pieces


def preprocess(text: str) -> tuple[str, list[Notice]]:
    """Remove line-end hyphenation and footnote marks. Also returns notices of the changes."""
    joined = dehyphenate(text := clean(text))
    untagged, n_tagged = without_tags(joined)
    plain, n_marks = drop_note_marks(untagged)
    notices = []
    if joined != text:
        message = "Words broken by a hyphen at the end of a line were joined."
        notices.append(Notice("hyphens_joined", message))
    if n_tagged or n_marks:
        notices.append(
            Notice("text_left_out", "Note marks, such as [1] after a sentence, were not read.")
        )
    return plain, notices


def sentences(text: str, language: str = "", *, markdown: bool = True) -> list[Piece]:
    """Split a text into sentences with their pauses, not yet normalised. Each has a letter or
    digit.
    """
    found: list[Piece] = []
    lead_s, opening = 0.0, ""
    for written, pause_s in _sentences_and_pauses(text, language, markdown):
        if _is_speakable(written):
            written, opening = opening + separator_between(opening, written) + written, ""
            found.append(Piece(written, written, lead_s=0.0 if found else lead_s))
        elif found and written:
            # Keep stray punctuation in the written text, so that joining the pieces restores the
            # original.
            last = found[-1].written
            found[-1] = replace(
                found[-1], written=last + separator_between(last, written) + written
            )
        elif written:
            opening += separator_between(opening, written) + written
        if not found:
            lead_s += pause_s or 0.0
        elif pause_s is None:
            gap_s = found[-1].pause_s or PARAGRAPH_PAUSE_S
            found[-1] = replace(found[-1], pause_s=gap_s, ends_paragraph=True)
        elif pause_s:
            typed_s = found[-1].pause_s + pause_s
            found[-1] = replace(found[-1], pause_s=typed_s, typed_pause_s=typed_s)
    return found


def _sentences_and_pauses(
    text: str, language: str, markdown: bool
) -> Iterator[tuple[str, float | None]]:
    """Yield sentences and pauses in order. A pause of None marks a paragraph break."""
    gap = False
    for lines in paragraphs(clean(text)):
        for line in lines:
            for stretch, pause_s in split_pauses(strip_markdown(line) if markdown else line):
                for sentence in split_sentences(stretch, language):
                    if gap:
                        gap = False
                        yield "", None
                    yield sentence, 0.0
                yield "", pause_s
        gap = True


class Normaliser:
    """Converts sentences to their spoken form, and splits those over a model's length limit."""

    def __init__(
        self, language: str, max_chars: int, normalise: bool, dictionary: Iterable[Entry] = ()
    ) -> None:
        self._language = base_language(language)
        self._max_chars = max_chars
        self._normalise = normalise
        self._with_stress = partial(with_stress, english=self._language in ("en", ""))
        self._respell = respeller(dictionary, self._with_stress)

    def say(self, written: str) -> str:
        """The spoken form, after the dictionary, inline respellings and text normalisation."""
        plain = self._say(strip_stress(written))
        if not STRESS.search(written):
            return plain
        # Emphasis is given up where its asterisks would change the words, as in "*Dr.* Lee".
        marked = self._say(written)
        return marked if strip_stress(marked).casefold() == plain.casefold() else plain

    def _say(self, written: str) -> str:
        text = apply_respellings(outside_overrides(written, self._respell), self._with_stress)
        return outside_overrides(text, self._spell_out) if self._normalise else text

    def _spell_out(self, text: str) -> str:
        text = strip_emoji(text)
        if self._language == "en":
            return english.normalise(text) if looks_english(text, expected=True) else text
        if self._language in LANGUAGES:
            return european.normalise(text, self._language)
        return cjk.normalise(text, self._language) if self._language in ("ja", "zh") else text

    def pieces(self, sentence: Piece) -> list[Piece]:
        pieces: list[Piece] = []
        unsaid = ""
        for written, spoken in self._fit(sentence.written):
            unsaid += separator_between(unsaid, written) + written
            if _is_speakable(spoken):
                pieces.append(Piece(unsaid, spoken))
                unsaid = ""
        if pieces:
            pieces[0] = replace(pieces[0], lead_s=sentence.lead_s)
            last = pieces[-1].written
            written = last + separator_between(last, unsaid) + unsaid
            pieces[-1] = replace(pieces[-1], written=written, pause_s=sentence.pause_s)
        return pieces

    def _fit(self, written: str) -> Iterator[tuple[str, str]]:
        """Yield (written, spoken) parts, splitting until each spoken part is within the limit."""
        spoken = self.say(written) if len(written) <= 4 * self._max_chars else None
        if spoken is not None and len(spoken) <= self._max_chars:
            yield written, spoken
            return
        at = self._break_point(written)
        if at is None and spoken is not None:
            # A single word, such as a URL, whose spoken form is over the limit.
            for index, part in enumerate(textwrap.wrap(spoken, self._max_chars)):
                yield "" if index else written, part
            return
        at = at or len(written) // 2
        yield from self._fit(written[:at].rstrip())
        yield from self._fit(written[at:])

    def _break_point(self, written: str) -> int | None:
        """The best place to split that changes no spoken form, as a split in "$4 million" would."""
        whole = [found.span() for found in OVERRIDE.finditer(written)] if "](" in written else []
        whole += [found.span() for found in STRESS.finditer(written)] if "*" in written else []
        free = (at for at in break_points(written) if not any(a < at < b for a, b in whole))
        candidates = list(islice(free, 8))
        for at in candidates:
            left, right = written[max(0, at - 40) : at], written[at : at + 40]
            apart = self.say(left.rstrip()) + self.say(right)
            if apart.replace(" ", "") == self.say(left + right).replace(" ", ""):
                return at
        return candidates[0] if candidates else None


def _is_speakable(text: str) -> bool:
    return any(char.isalnum() for char in strip_emoji(text))
