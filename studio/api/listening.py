"""Hints and results in OpenAI's formats, for the speech recognition routes."""

import math
from collections.abc import Iterable
from typing import Any

from studio.text.transcript import Word

# A probability can round to 0, whose logarithm JSON cannot hold.
_LEAST_PROBABILITY = 1e-9


def vocabulary(prompt: str | None, keywords: Iterable[str]) -> str | None:
    """Keywords come last, since a hint that is too long loses its start."""
    if listed := ", ".join(filter(None, map(str.strip, keywords))):
        return f"{prompt or ''} {listed}.".lstrip()
    return prompt


def detected(codes: Iterable[str]) -> list[dict[str, str]]:
    return [{"code": code} for code in dict.fromkeys(codes) if code]


def logprobs(words: Iterable[Word]) -> list[dict[str, Any]]:
    """Each word is reported as one token."""
    return [
        {
            "token": word.written,
            "bytes": list(word.written.encode()),
            "logprob": math.log(max(word.probability, _LEAST_PROBABILITY)),
        }
        for word in words
        if word.written and word.probability is not None
    ]
