"""Splitting streamed text into sentences, each released as soon as it is complete."""

import re

from studio.text.sentences import split_sentences

# After this long without more text, call `settle`.
QUIET_S = 0.25
# An unfinished sentence longer than this is released up to its last space.
_LONGEST_CHARS = 300
_FENCE = "```"
# A sentence often goes on after an ellipsis or a closing quotation mark.
_OPEN_ENDS = ("..", *"…\"'”’“«»)]*_」』")
# Not after a digit, as in "May 5, 2020".
_CLAUSE_END = re.compile(r"(?<=\D[,;،؛]) |(?<=[，；、])")


class SentenceFeed:
    def __init__(self, *, skip_code: bool = True, clauses: bool = False) -> None:
        """`skip_code` leaves out fenced code blocks. `clauses` also splits at commas."""
        self._skip_code, self._clauses = skip_code, clauses
        self._held = ""
        self._in_code = False

    def push(self, text: str) -> list[str]:
        *lines, self._held = (self._held + text).split("\n")
        ready = [sentence for line in lines for sentence in self._line(line)]
        # Every push rereads the held text, so it must stay short whatever is sent.
        self._held = re.sub(r"\s+", " ", self._held).lstrip()
        start = self._held[: len(_FENCE)]
        if self._in_code or (self._skip_code and _FENCE.startswith(start)):
            self._held = start
            return ready
        # Hold the last sentence while what follows could show that its full stop is no end.
        *whole, rest = split_sentences(self._held.rstrip()) or [""]
        space = " " if self._held.endswith(" ") else ""
        if space and _has_ended(rest):
            whole, rest = [*whole, rest], ""
        elif self._clauses:
            *clauses, rest = _CLAUSE_END.split(rest + space)
            whole, rest = whole + clauses, rest.rstrip()
        if len(rest) > _LONGEST_CHARS:
            part, _, rest = rest.rpartition(" ") if " " in rest else (rest, "", "")
            whole.append(part)
        if whole:
            self._held = rest + space
        return ready + self._sayable(whole)

    def settle(self) -> list[str]:
        """The text has paused. Release what is held if it reads as a whole sentence."""
        held = self._held.strip()
        may_be_decimal = re.search(r"\d\.$", self._held)
        return self.flush() if not may_be_decimal and _ends_before(held, "Smith") else []

    def flush(self) -> list[str]:
        return self.push("\n")

    def _line(self, line: str) -> list[str]:
        """The sentences of a complete line."""
        if self._skip_code and line.lstrip().startswith(_FENCE):
            self._in_code = not self._in_code
            return []
        return [] if self._in_code else self._sayable(split_sentences(" ".join(line.split())))

    def _sayable(self, sentences: list[str]) -> list[str]:
        if self._clauses:
            sentences = [part.strip() for one in sentences for part in _CLAUSE_END.split(one)]
        return [sentence for sentence in sentences if any(char.isalnum() for char in sentence)]


def _has_ended(text: str) -> bool:
    """Whether a sentence ends here even before a name or a number, as no abbreviation would."""
    return not text.endswith(_OPEN_ENDS) and _ends_before(text, "Smith") and _ends_before(text, "5")


def _ends_before(text: str, word: str) -> bool:
    return bool(text) and split_sentences(f"{text} {word}")[-1] == word
