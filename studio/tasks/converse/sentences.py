"""Splitting streamed text into sentences, each released as soon as it is complete."""

import re

from studio.text.sentences import split_sentences

# An unfinished sentence longer than this is released up to its last space.
_LONGEST_CHARS = 300
_FENCE = "```"


class SentenceFeed:
    def __init__(self) -> None:
        self._held = ""
        self._in_code = False

    def push(self, text: str) -> list[str]:
        *lines, self._held = (self._held + text).split("\n")
        ready = [sentence for line in lines for sentence in self._line(line)]
        # Every push rereads the held text, so it must stay short whatever is sent.
        self._held = re.sub(r"\s+", " ", self._held).lstrip()
        start = self._held[: len(_FENCE)]
        if self._in_code or _FENCE.startswith(start):
            self._held = start
            return ready
        # Hold the last sentence: only what follows shows if its full stop ends an abbreviation.
        *whole, rest = split_sentences(self._held.rstrip()) or [""]
        if len(rest) > _LONGEST_CHARS:
            part, _, rest = rest.rpartition(" ") if " " in rest else (rest, "", "")
            whole.append(part)
        if whole:
            self._held = f"{rest} " if self._held.endswith(" ") else rest
        return ready + _sayable(whole)

    def flush(self) -> list[str]:
        return self.push("\n")

    def _line(self, line: str) -> list[str]:
        """The sentences of a complete line. Fenced code blocks are not spoken."""
        if line.lstrip().startswith(_FENCE):
            self._in_code = not self._in_code
            return []
        return [] if self._in_code else _sayable(split_sentences(" ".join(line.split())))


def _sayable(sentences: list[str]) -> list[str]:
    return [sentence for sentence in sentences if any(char.isalnum() for char in sentence)]
