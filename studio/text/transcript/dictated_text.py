"""Dictation, phrase by phrase: what to type or erase for each, and the spoken commands.

A phrase is typed with a space after it. It then never runs into the next one, or into the next
dictation, and a phrase that starts somewhere else has no stray space before it.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from studio.text.transcript import continuation
from studio.text.transcript.dictation import punctuate

Kind = Literal["write", "scratch", "refused", "enter", "asleep", "awake", "stop"]

# Recognisers cannot tell the language of two words, so every language's commands always work.
_SCRATCH = "scratch that|streich das|borra eso|efface ça"
# These count only as a whole phrase.
_COMMANDS: dict[Kind, str] = {
    "asleep": "go to sleep|geh schlafen|vete a dormir|va dormir",
    "awake": "wake ?up|wach auf|despierta|réveille toi",
    "stop": "stop dictation|stop dictating|diktat beenden|detener dictado|arrête la dictée",
    "enter": "press enter|drücke enter|pulsa intro|appuie sur entrée",
}
# It must be a clause of its own: "Don't scratch that" is text.
_SCRATCH_CLAUSE = re.compile(rf"(?:^|(?<=[,.;!?…—]))\s*(?:{_SCRATCH})(?:[,.;!?…—]+|$)", re.I)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?。])\s+")
_MOST_SCRATCHES = 20
_CONTEXT_CHARACTERS = 80
# In a shorter phrase, the language that the recogniser reports is a guess.
_SURE_WORDS = 4

MESSAGES: dict[Kind, str] = {
    "scratch": "Scratched.",
    "refused": "Nothing was scratched. That removes only the latest phrases, and only until you "
    "use the keyboard or the mouse.",
    "asleep": "Asleep. Say “wake up” to go on.",
    "awake": "Listening.",
}


@dataclass(frozen=True)
class Step:
    """Erase this many characters before the cursor, and then type the text."""

    kind: Kind
    text: str = ""
    erase: int = 0


@dataclass
class DictatedText:
    """The state of one dictation. It is plain data of a bounded size."""

    # Take no words as commands.
    literal: bool = False
    # False for a single utterance, which has nothing to sleep, wake or stop.
    continuous: bool = True
    asleep: bool = False
    language: str = ""
    # The end of the text that can no longer be erased.
    committed: str = ""
    # The phrases after that, each as what it erased and what it typed.
    phrases: list[tuple[str, str]] = field(default_factory=list)

    def commit(self, keep_context: bool = False) -> None:
        """Never erase what has been typed so far, since the cursor may have moved."""
        self.committed = self.typed()[-_CONTEXT_CHARACTERS:] if keep_context else ""
        self.phrases = []

    def hear(
        self, phrase: str, language: str, terms: Callable[[], Iterable[str]] = tuple
    ) -> list[Step]:
        """`terms` gives the user's vocabulary, whose capitals are kept."""
        phrase, steps = unicodedata.normalize("NFC", phrase).strip(), []
        if self.asleep:
            first, *rest = _SENTENCE_BREAK.split(phrase, maxsplit=1)
            if self._command(first) != "awake":
                return []
            self.asleep, phrase, steps = False, "".join(rest), [Step("awake")]
        if command := self._command(phrase):
            self.asleep = command == "asleep"
            if command == "enter":
                self.commit()
            return [*steps, Step(command)]
        if len(phrase.split()) >= _SURE_WORDS or not phrase.isascii():
            self.language = language or self.language
        pending = ""
        for number, part in enumerate([phrase] if self.literal else _SCRATCH_CLAUSE.split(phrase)):
            if number and pending:
                # It takes back the sentence just spoken, which has not been typed.
                pending = " ".join(_SENTENCE_BREAK.split(pending)[:-1])
            elif number:
                steps.append(self._scratch())
            pending = f"{pending} {part.strip()}".strip()
        return steps + self._write(pending, self.language or language, terms)

    def _command(self, phrase: str) -> Kind | None:
        words = " ".join(re.findall(r"\w+", phrase.lower()))
        kind = next((kind for kind, said in _COMMANDS.items() if re.fullmatch(said, words)), None)
        return kind if not self.literal and (self.continuous or kind == "enter") else None

    def typed(self) -> str:
        """The end of the text before the cursor."""
        text = self.committed
        for erased, typed in self.phrases:
            text = text.removesuffix(erased) + typed
        return text

    def _scratch(self) -> Step:
        if not self.phrases:
            return Step("refused")
        erased, typed = self.phrases.pop()
        return Step("scratch", erased, len(typed))

    def _write(self, phrase: str, language: str, terms: Callable[[], Iterable[str]]) -> list[Step]:
        if not re.search(r"\w", phrase):
            return []
        if self.continuous:
            phrase = continuation.without_false_end(phrase, language)
        text, before = phrase if self.literal else punctuate(phrase, language), self.typed()
        erased = continuation.replaced_end(before, text) if self.phrases else ""
        text = continuation.with_space(continuation.with_case(before, text, language, terms))
        self.phrases.append((erased, text))
        if len(self.phrases) > _MOST_SCRATCHES:
            oldest_erased, oldest = self.phrases.pop(0)
            committed = self.committed.removesuffix(oldest_erased) + oldest
            self.committed = committed[-_CONTEXT_CHARACTERS:]
        return [Step("write", text, len(erased))]
