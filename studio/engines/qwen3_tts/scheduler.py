"""One thread owns the device and makes a frame for every take; takes join and leave in between."""

import queue
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import torch

from studio.audio.clip import Samples
from studio.engines.qwen3_tts.batch import Batch
from studio.engines.qwen3_tts.prompt import Prompt
from studio.errors import BadTake, StudioError
from studio.runtime.runtime import Runtime, out_of_memory
from studio.runtime.sampler import Sampling

Ending = Literal["finished", "capped", "dropped"]

MOST_ROWS = 32
# Reading a prompt holds up every stream, so only so many are read between two frames.
_JOINS_A_FRAME = 4
# After its first frames, a take's audio is handed over in lots, which spares the worker's pipe.
_LOT_FRAMES = 6
_IDLE_S = 0.25


@dataclass(eq=False)
class Take:
    prompt: Prompt
    sampling: Sampling
    detail: Sampling
    most_frames: int
    # The user chose the seed, and expects the same take from it each time.
    repeatable: bool = False
    urgent: bool = False
    # Set it to drop the take.
    unwanted: threading.Event = field(default_factory=threading.Event)
    # Audio, then one ending or exception.
    outputs: queue.SimpleQueue[Samples | Ending | Exception] = field(
        default_factory=queue.SimpleQueue
    )
    frames: int = 0
    held: list[Samples] = field(default_factory=list)

    def add(self, samples: Samples, at_once: bool) -> None:
        self.frames += 1
        self.held.append(samples)
        if at_once or len(self.held) == _LOT_FRAMES or (self.urgent and self.frames <= _LOT_FRAMES):
            self._hand_over()

    def end(self, ending: Ending | Exception) -> None:
        self._hand_over()
        self.outputs.put(ending)

    def _hand_over(self) -> None:
        if self.held:
            self.outputs.put(np.concatenate(self.held))
            self.held = []


class Scheduler:
    """`guard` words a lack of memory for users."""

    def __init__(
        self,
        runtime: Runtime,
        batch: Batch,
        end_code: int,
        guard: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._runtime, self._batch, self._end_code, self._guard = runtime, batch, end_code, guard
        self._arrivals: queue.SimpleQueue[Take | None] = queue.SimpleQueue()
        self._waiting: list[Take] = []
        # In the order of the batch's rows.
        self._speaking: list[Take] = []
        self._most_rows = MOST_ROWS
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def submit(self, take: Take) -> None:
        self._arrivals.put(take)

    def close(self) -> None:
        self._arrivals.put(None)
        self._thread.join()

    @torch.inference_mode()
    def _run(self) -> None:
        self._runtime.enter_thread()
        while True:
            idle = not self._speaking and not self._waiting
            try:
                with self._guard():
                    if not self._receive(_IDLE_S if idle else 0):
                        break
                    if idle and not self._waiting and self._runtime.adopt():
                        self._batch.warm()
                    self._admit()
                    if self._speaking:
                        self._frame()
            except Exception as error:  # The callers get it, and this thread must live on.
                self._fail(error)
        for take in self._speaking + self._waiting:
            take.end("dropped")

    def _receive(self, wait_s: float) -> bool:
        """Whether to go on."""
        try:
            while take := self._arrivals.get(timeout=wait_s):
                self._waiting.append(take)
                wait_s = 0
        except queue.Empty:
            return True
        return False

    def _admit(self) -> None:
        for take in [take for take in self._speaking + self._waiting if take.unwanted.is_set()]:
            self._remove(take, "dropped")
        self._waiting.sort(key=lambda take: not take.urgent)
        room = _JOINS_A_FRAME if self._runtime.graphs and self._speaking else 1
        for take in self._ready()[:room]:
            try:
                with self._guard():
                    if not self._has_row():
                        return
                    self._batch.grow(0, len(take.prompt.text) + 1)
                    self._batch.join(take.prompt, take.sampling, take.detail)
            except Exception as error:
                self._remove(take, error)
            else:
                self._waiting.remove(take)
                self._speaking.append(take)

    def _ready(self) -> list[Take]:
        """The waiting takes, less repeatable ones that would widen the batch."""
        spare = self._batch.steady_rows - sum(take.repeatable for take in self._speaking)
        held_back = [take for take in self._waiting if take.repeatable][spare:]
        return [take for take in self._waiting if take not in held_back]

    def _has_row(self) -> bool:
        batch = self._batch
        while batch.count == batch.rows < self._most_rows:
            try:
                batch.grow(min(batch.count + len(self._ready()), self._most_rows), 0)
            except (RuntimeError, MemoryError) as error:
                if not out_of_memory(error):
                    raise
                self._most_rows //= 2
                if self._most_rows == batch.rows:
                    self._runtime.note(f"Memory allows {batch.rows} takes at once; others wait.")
        return batch.count < batch.rows

    def _frame(self) -> None:
        longest = max(self._speaking, key=lambda take: len(take.prompt.codes) + take.frames)
        try:
            with self._guard():
                self._batch.grow(0, len(longest.prompt.codes) + longest.frames + 1)
        except StudioError as error:
            return self._remove(longest, error)
        codes, samples = self._batch.step(any(take.repeatable for take in self._speaking))
        frames, rows = samples.cpu().numpy(), codes.tolist()
        sound = np.isfinite(frames).all(axis=1)
        for take, frame, row, valid in zip(list(self._speaking), frames, rows, sound, strict=True):
            if row[0] == self._end_code:
                self._remove(take, "finished")
            elif not valid:
                advice = "Set STUDIO_DTYPE=float32, or download the model again."
                self._remove(take, BadTake(f"The model's numbers overflowed. {advice}"))
            else:
                take.add(frame, at_once=not self._runtime.graphs)
                if take.frames >= take.most_frames:
                    self._remove(take, "capped")

    def _remove(self, take: Take, ending: Ending | Exception) -> None:
        if take in self._waiting:
            self._waiting.remove(take)
        else:
            row = self._speaking.index(take)
            self._batch.leave(row)
            self._speaking[row] = self._speaking[-1]
            self._speaking.pop()
        take.end(ending)

    def _fail(self, error: Exception) -> None:
        """End every take without touching the device, which may be what failed."""
        for take in self._speaking + self._waiting:
            take.end(error)
        self._speaking, self._waiting = [], []
        self._batch.forget()
