"""Chinese transcripts: finding words, and choosing one of the two scripts that ASR models mix."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import Any, Literal

from studio.text.transcript import Segment, Word

Characters = Literal["simplified", "traditional"]
LANGUAGES = ("zh", "yue")
# Conjunctions that start a clause, and so are a good place to start a line.
CLAUSE_OPENERS = (
    *("然后", "然後", "但是", "可是", "不过", "不過", "因为", "因為", "所以"),
    *("如果", "而且", "并且", "並且", "或者", "虽然", "雖然", "于是", "於是"),
)
# Particles that belong to the word before them.
_PARTICLES = frozenset("的地得了着过们吗呢吧啊")


@cache
def _converter(characters: Characters) -> Any:
    import opencc

    return opencc.OpenCC("t2s" if characters == "simplified" else "s2tw")


def convert(text: str, characters: Characters) -> str:
    return str(_converter(characters).convert(text))


def word_starts(text: str) -> set[int]:
    """The offsets at which the words of a Chinese text start."""
    import rjieba

    # The dictionary is in Simplified characters.
    simplified = convert(text, "simplified")
    words = rjieba.cut(simplified if len(simplified) == len(text) else text)
    starts = accumulate(map(len, words), initial=0)
    return {at for at, word in zip(starts, words, strict=False) if word not in _PARTICLES}


def convert_words(words: Sequence[Word], characters: Characters) -> tuple[Word, ...]:
    """Words are converted together, because a character's form can depend on its neighbours."""
    written = "".join(word.text for word in words)
    whole = convert(written, characters)
    if len(whole) != len(written):
        return tuple(replace(word, text=convert(word.text, characters)) for word in words)
    ends = accumulate(len(word.text) for word in words)
    return tuple(
        replace(word, text=whole[end - len(word.text) : end])
        for word, end in zip(words, ends, strict=True)
    )


def convert_segment(segment: Segment, characters: Characters) -> Segment:
    words = convert_words(segment.words, characters)
    return replace(segment, text=convert(segment.text, characters), words=words)
