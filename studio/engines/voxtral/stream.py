"""Turn audio chunks of any size into one token per step."""

from collections.abc import Callable, Iterator

import numpy as np

from studio.audio.clip import Samples
from studio.engines.voxtral.framing import Framer, Framing
from studio.engines.voxtral.tekken import Tekken


class TokenStream:
    """`choose(window, previous_token)` runs one step of a model that has had its lead-in."""

    def __init__(
        self, choose: Callable[[Samples, int], int], framing: Framing, tekken: Tekken, delay: int
    ) -> None:
        self._choose, self._framing, self._tekken, self._delay = choose, framing, tekken, delay
        self._framer = Framer(framing)
        self._token = tekken.pad
        self._n_samples = 0
        # The lead-in's last step comes before the audio's first.
        self._n_steps = -1
        self._framer.push(np.zeros(framing.step, np.float32))

    @property
    def processed_s(self) -> float:
        return min(max(0, self._n_steps) * self._framing.step, self._n_samples) / self._framing.rate

    def push(self, samples: Samples) -> Iterator[list[int]]:
        """Yield each step's token as a list, which is empty until the delay has passed."""
        self._n_samples += len(samples)
        # A single NaN sample would corrupt the KV caches for the rest of the stream.
        yield from self._run(self._framer.push(np.nan_to_num(samples, posinf=1, neginf=-1)))

    def drain(self) -> Iterator[list[int]]:
        """Feed silence until the delayed text has caught up with the audio."""
        # If the stream was shorter than the lookahead, the lead-in's last step has not run yet.
        owed = self._framing.step if self._n_steps < 0 else 0
        length = owed + self._framing.tail(self._framer.remaining - owed, self._delay)
        yield from self._run(self._framer.pad_to(length))

    def _run(self, windows: Samples) -> Iterator[list[int]]:
        for window in windows:
            token = self._choose(window, self._token)
            self._n_steps += 1
            if self._n_steps <= self._delay:
                yield []
                continue
            # The stream ends with its audio, so treat an end-of-sequence token as a blank.
            self._token = self._tekken.pad if token == self._tekken.eos else token
            yield [self._token]
