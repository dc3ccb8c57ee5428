"""Cutting a long recording's speech into stretches of a few seconds, and ranking them."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from studio.audio.clip import Audio
from studio.audio.window import PROFILE_STEP_S, LevelProfile, Span

# A pause longer than this ends a stretch.
_PAUSE_S = 1.0
# The noise floor is measured over the stretch and this much on each side.
_AROUND_S = 0.5
# Above this signal-to-noise ratio, stretches count as equally clean.
_CLEAN_DB = 30


def duration(spans: Iterable[Span]) -> float:
    return sum(end_s - start_s for start_s, end_s in spans)


def split(profile: LevelProfile, regions: Iterable[Span], longest_s: float) -> Iterator[Span]:
    """Cut regions that are too long at their quietest points."""
    for start_s, end_s in regions:
        while end_s - start_s > longest_s:
            first = _frame(start_s + longest_s / 3)
            last = _frame(min(start_s + longest_s, end_s - longest_s / 3))
            quietest = int(np.argmin(profile.level_db[first:last]))
            yield start_s, (start_s := (first + quietest + 0.5) * PROFILE_STEP_S)
        yield start_s, end_s


def join(regions: Iterable[Span], longest_s: float) -> list[Span]:
    """Join neighbouring regions across short pauses, up to a length."""
    joined: list[Span] = []
    for start_s, end_s in regions:
        if joined and start_s - joined[-1][1] <= _PAUSE_S and end_s - joined[-1][0] <= longest_s:
            start_s, _ = joined.pop()
        joined.append((start_s, end_s))
    return joined


def signal_to_noise_db(profile: LevelProfile, span: Span) -> float:
    levels = profile.level_db[_frame(max(0, span[0] - _AROUND_S)) : _frame(span[1] + _AROUND_S)]
    # Digital silence, as an editor pads with, says nothing about the noise behind the voice.
    recorded = levels[levels > -110]
    return float(np.percentile(recorded, 90) - recorded.min()) if len(recorded) else 0.0


def cleanest(profile: LevelProfile, spans: Sequence[Span], seconds: float) -> list[Span]:
    """The cleanest spans that fit in `seconds`, in time order. The earlier wins a tie."""
    ranked = sorted(spans, key=lambda span: -min(signal_to_noise_db(profile, span), _CLEAN_DB))
    totals_s = np.cumsum([end_s - start_s for start_s, end_s in ranked])
    return sorted(ranked[: np.searchsorted(totals_s, seconds, "right")])


def read(chunks: Iterable[Audio], spans: Iterable[Span]) -> Iterator[Audio]:
    """The audio of each span, in one pass. The spans are in order of their starts."""
    remaining, held, at, rate = iter(chunks), np.zeros(0, np.float32), 0, 1
    for start_s, end_s in spans:
        while at + len(held) < end_s * rate and (chunk := next(remaining, None)):
            rate = chunk.rate
            passed = min(len(held), max(0, round(start_s * rate) - at))
            held, at = np.concatenate([held[passed:], np.nan_to_num(chunk.samples)]), at + passed
        yield Audio(held, rate).cut(start_s - at / rate, end_s - at / rate)


def _frame(seconds: float) -> int:
    return round(seconds / PROFILE_STEP_S)
