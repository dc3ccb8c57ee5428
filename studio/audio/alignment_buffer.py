"""Keeping two live streams in step, when each has its own start, clock and jitter."""

import numpy as np

from studio.audio.clip import Samples

# A lead that lasts this long, and is larger than the tolerance, is not jitter.
_LASTING_S, _TOLERANCE_S = 1.0, 0.06


class AlignmentBuffer:
    """Pairs the samples of two streams. It drops none, but pads the one that lags with silence."""

    def __init__(self, rate: int) -> None:
        self._tolerance = round(_TOLERANCE_S * rate)
        self._held = [np.zeros(0, np.float32)] * 2
        # How many samples the first stream led by at each push since `_since_s`.
        self._leads: list[int] = []
        self._since_s = 0.0
        self._started = False

    def push(self, first: Samples, second: Samples, now_s: float) -> tuple[Samples, Samples]:
        """Take what each stream has delivered up to `now_s`, and return what can be paired."""
        self._held = [np.hstack(pair) for pair in zip(self._held, (first, second), strict=True)]
        if not self._leads:
            self._since_s = now_s
        self._leads.append(len(self._held[0]) - len(self._held[1]))
        if now_s - self._since_s >= _LASTING_S:
            self._close_gap()
            self._leads, self._started = [], True
        return self._take(min(map(len, self._held)) if self._started else 0)

    def flush(self, first: Samples, second: Samples) -> tuple[Samples, Samples]:
        held = [np.hstack(pair) for pair in zip(self._held, (first, second), strict=True)]
        n = max(map(len, held))
        self._held = [np.pad(samples, (0, n - len(samples))) for samples in held]
        return self._take(n)

    def _close_gap(self) -> None:
        for lagging, gap in ((1, min(self._leads)), (0, -max(self._leads))):
            if gap > self._tolerance:
                self._held[lagging] = np.pad(self._held[lagging], (gap, 0))

    def _take(self, n: int) -> tuple[Samples, Samples]:
        first, second = self._held
        self._held = [first[n:], second[n:]]
        return first[:n], second[:n]
