"""Handing on an answer's sentences as soon as each is known to be whole."""

from studio.text.sentences import split_sentences

# Past this, a sentence that has not ended is said as far as it has come.
_LONGEST_CHARS = 300


class SentenceFeed:
    def __init__(self) -> None:
        self._held = ""
        self._in_code = False

    def push(self, text: str) -> list[str]:
        *lines, self._held = (self._held + text).split("\n")
        ready = [sentence for line in lines for sentence in self._line(line)]
        if self._in_code or self._held.lstrip().startswith("`"):
            return ready
        # Only the start of the next sentence shows that a full stop was not an abbreviation's.
        *whole, rest = split_sentences(" ".join(self._held.split())) or [""]
        if len(rest) > _LONGEST_CHARS and " " in rest:
            part, _, rest = rest.rpartition(" ")
            whole.append(part)
        if whole:
            self._held = rest + " " * self._held[-1].isspace()
        return ready + _sayable(whole)

    def flush(self) -> list[str]:
        return self.push("\n")

    def _line(self, line: str) -> list[str]:
        """A block of code is shown but not read out."""
        if line.lstrip().startswith("```"):
            self._in_code = not self._in_code
            return []
        return [] if self._in_code else _sayable(split_sentences(" ".join(line.split())))


def _sayable(sentences: list[str]) -> list[str]:
    return [sentence for sentence in sentences if any(char.isalnum() for char in sentence)]
