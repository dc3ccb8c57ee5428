"""Splitting phonemes that overflow a model, which short text can do: a digit is a whole word."""

_BREAKS = (".!?…", ";:—", ",", " ")


def split_phonemes(phonemes: str, limit: int) -> list[str]:
    """Cut at the strongest break in the later part of each run. Only spaces are dropped."""
    runs = []
    while len(phonemes := phonemes.strip()) > limit:
        cut = _last_break(phonemes[:limit])
        runs.append(phonemes[:cut].rstrip())
        phonemes = phonemes[cut:]
    return [*runs, phonemes] if phonemes else runs


def _last_break(phonemes: str) -> int:
    for marks in _BREAKS:
        if (found := max(map(phonemes.rfind, marks))) >= len(phonemes) // 3:
            return found + 1
    return len(phonemes)
