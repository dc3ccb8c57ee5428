"""Apply a pronunciation dictionary: respell chosen words before a model reads them."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from studio.text.scripts import is_unspaced


class Entry(NamedTuple):
    written: str
    spoken: str


def respeller(entries: Iterable[Entry]) -> Callable[[str], str]:
    """A function that replaces whole words and phrases, longest first, each at most once.

    An entry in capitals matches only capitals, so that "US" leaves "us" alone.
    """
    spoken = {match_key(written): said for written, said in entries if written}
    if not spoken:
        return lambda text: text
    pattern = re.compile("|".join(map(_pattern, sorted(spoken, key=len, reverse=True))))

    def replace(match: re.Match[str]) -> str:
        found = match[0].replace("’", "'")
        return spoken.get(found) or spoken.get(found.lower(), match[0])

    return lambda text: pattern.sub(replace, text)


def match_key(written: str) -> str:
    return (written if written.isupper() else written.lower()).replace("’", "'")


def _pattern(key: str) -> str:
    body = re.escape(key).replace("'", "['’]")
    letter = r"[^\W_\u3040-\u30ff\u3400-\u9fff]"
    start = f"(?<!{letter})" if key[0].isalnum() and not is_unspaced(key[0]) else ""
    end = f"(?!{letter})" if key[-1].isalnum() and not is_unspaced(key[-1]) else ""
    return f"{start}{body}{end}" if key.isupper() else f"{start}(?i:{body}){end}"
