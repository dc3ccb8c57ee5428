"""Converting a transcript to Simplified or Traditional characters, which ASR models mix."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import Any, Literal

from studio.text.transcript import Segment, Word

Characters = Literal["simplified", "traditional"]
LANGUAGES = ("zh", "yue")


@cache
def _converter(characters: Characters) -> Any:
    import opencc

    return opencc.OpenCC("t2s" if characters == "simplified" else "s2tw")


def convert(text: str, characters: Characters) -> str:
    return str(_converter(characters).convert(text))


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
