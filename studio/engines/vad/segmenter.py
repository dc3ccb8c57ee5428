"""Passing the speech in a stream, and dropping its long silences."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Audio, Samples
from studio.engines.protocols.asr import RATE
from studio.engines.vad.silero import SileroVad, VadState
from studio.engines.vad.speech import FRAME, OFFSET, ONSET, SpeechFrames, frames

_LEAD_IN_FRAMES = 10
# A file is scored in blocks that share no state, so that threads can take one each. The network
# first runs over the end of the previous block, to warm its state up.
_BLOCK_FRAMES, _WARM_UP_FRAMES = frames(60), frames(3)
_MAX_THREADS = 12


class VadSegmenter:
    """One stream's state. It passes speech, with a lead-in and up to `pause_s` of what follows.

    Use `push` and `flush` for live audio, or `run` for a whole source.
    """

    def __init__(self, vad: SileroVad, pause_s: float) -> None:
        self.n_samples = 0
        self._vad, self._state = vad, VadState(vad)
        self._pause = frames(pause_s)
        self._leftover = np.zeros(0, np.float32)
        self._n_frames = 0
        self._lead_in = SpeechFrames.empty()
        # Frames since the last speech, or None once they have amounted to a pause.
        self._n_quiet: int | None = None

    @property
    def seconds(self) -> float:
        """How much audio has been segmented, silence included."""
        return self.n_samples / RATE

    def push(self, audio: Audio) -> Iterator[tuple[SpeechFrames, bool]]:
        """Yield the frames that pass, each run with whether a pause has ended it."""
        self.n_samples += len(audio.samples)
        samples = np.concatenate([self._leftover, audio.samples])
        whole = len(samples) - len(samples) % FRAME
        rows, self._leftover = as_rows(samples[:whole]), samples[whole:]
        return self._segment(rows, self._state.probabilities(rows))

    def flush(self) -> Iterator[tuple[SpeechFrames, bool]]:
        """Like `push`, for the incomplete frame at the stream's end."""
        rows, self._leftover = as_rows(self._leftover), self._leftover[:0]
        return self._segment(rows, self._state.probabilities(rows))

    def run(self, chunks: Iterable[Audio], threads: int = 1) -> Iterator[SpeechFrames]:
        """The speech of a whole source, which does not depend on the number of threads.

        An empty item follows each block of audio, so that callers can report progress in silence.
        """
        threads = min(threads, _MAX_THREADS)
        running: deque[tuple[int, Samples, Future[NDArray[np.float32]]]] = deque()

        def score(warm_up: Samples, rows: Samples) -> NDArray[np.float32]:
            state = VadState(self._vad)
            state.probabilities(warm_up)
            return state.probabilities(rows)

        def collect(leave: int) -> Iterator[SpeechFrames]:
            while running and (len(running) > leave or running[0][2].done()):
                n_samples, rows, scores = running.popleft()
                self.n_samples += n_samples
                yield from (speech for speech, _ in self._segment(rows, scores.result()))
                yield SpeechFrames.empty()

        with ThreadPoolExecutor(threads) as pool:
            rows = SpeechFrames.empty().samples
            for block in _blocks(chunks, _BLOCK_FRAMES * FRAME):
                warm_up, rows = rows[-_WARM_UP_FRAMES:], as_rows(block)
                running.append((len(block), rows, pool.submit(score, warm_up, rows)))
                yield from collect(threads)
            yield from collect(0)

    def _segment(
        self, rows: Samples, probabilities: NDArray[np.float32]
    ) -> Iterator[tuple[SpeechFrames, bool]]:
        if not len(rows):
            return
        index = np.arange(self._n_frames, self._n_frames + len(rows))
        self._n_frames += len(rows)
        speech, start = self._lead_in + SpeechFrames(rows, probabilities, index), 0
        for at, probability in enumerate(probabilities.tolist(), len(self._lead_in)):
            if self._n_quiet is None:
                if probability > ONSET:
                    self._n_quiet, start = 0, max(start, at - _LEAD_IN_FRAMES)
            elif probability > OFFSET:
                self._n_quiet = 0
            elif self._n_quiet + 1 < self._pause:
                self._n_quiet += 1
            else:
                self._n_quiet = None
                yield speech[start : at + 1], True
                start = at + 1
        if self._n_quiet is None:
            self._lead_in = speech[max(start, len(speech) - _LEAD_IN_FRAMES) :]
        else:
            self._lead_in = SpeechFrames.empty()
            yield speech[start:], False


def as_rows(samples: Samples) -> Samples:
    """Samples as [frames, FRAME], with zeros for the last frame's rest and for NaN or infinity."""
    if not np.isfinite(samples).all():
        samples = np.nan_to_num(samples, posinf=0, neginf=0)
    if missing := -len(samples) % FRAME:
        samples = np.pad(samples, (0, missing))
    return samples.reshape(-1, FRAME)


def _blocks(chunks: Iterable[Audio], size: int) -> Iterator[Samples]:
    """The same samples in blocks of `size`, and then the remainder."""
    held: list[Samples] = []
    n_held = 0
    for chunk in chunks:
        held.append(chunk.samples)
        n_held += len(chunk.samples)
        if n_held >= size:
            samples = np.concatenate(held) if len(held) > 1 else held[0]
            whole = n_held - n_held % size
            yield from (samples[start : start + size] for start in range(0, whole, size))
            held, n_held = [samples[whole:]], n_held - whole
    if n_held:
        yield np.concatenate(held)
