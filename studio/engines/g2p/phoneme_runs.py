"""Splitting phonemes that exceed a model's limit. Even short text can, as digits become words."""

_BREAKS = (".!?…", ";:—", ",", " ")


def split_phonemes(phonemes: str, limit: int) -> list[str]:
    """Cut at the strongest punctuation in the last two thirds of each run. Only spaces are lost."""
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
