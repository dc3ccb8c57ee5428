"""Continuous batching: one thread generates a frame for all active takes at a time.

Takes join and leave the batch between frames.
"""

import queue
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import torch

from studio.audio.clip import Samples
from studio.engines.qwen3_tts.batch import FIRST_SLOTS, GROUP, Batch, State, TakeInputs
from studio.errors import BadTake, StudioError
from studio.runtime.runtime import Runtime, out_of_memory
from studio.runtime.transfer import HostCopy

Ending = Literal["finished", "capped", "dropped"]

MAX_ROWS = 128
# If a small batch's frame takes this long, the largest batch would be slower than real time.
_SLOW_FRAME_S, _MAX_ROWS_IF_SLOW = 0.012, 32
# A CPU is compute-bound at this size, so more rows would only take memory.
_CPU_ROWS = 8
# A prefill stalls every stream, so only this many run between two frames.
_PREFILLS_PER_FRAME = 4
# With this many active takes, a new one waits up to this many frames to share its prefill.
_BUSY_ROWS, _GATHERING_FRAMES = 32, 6
# After its first frames, a take's audio is sent in chunks of this many, to cut pipe overhead.
_CHUNK_FRAMES = 6
_IDLE_S = 0.25


@dataclass(eq=False)
class Take:
    inputs: TakeInputs
    max_frames: int
    # The user chose the seed, and expects the same take from it each time.
    repeatable: bool = False
    urgent: bool = False
    # Set it to drop the take.
    cancelled: threading.Event = field(default_factory=threading.Event)
    # Chunks of audio, then one `Ending` or exception.
    outputs: queue.SimpleQueue[Samples | Ending | Exception] = field(
        default_factory=queue.SimpleQueue
    )
    frames: int = 0
    held: list[Samples] = field(default_factory=list)
    # Its state in CPU memory, while it is preempted for lack of device memory.
    offloaded: State | None = None

    @property
    def slots(self) -> int:
        """The KV cache slots that it needs, allowing for one frame in flight and the next."""
        prompt, had = self.inputs.prompt, self.offloaded.talker.cache.slots if self.offloaded else 0
        return max(len(prompt.text) + 1, len(prompt.codes) + self.frames + 2, had)

    def add(self, samples: Samples, at_once: bool) -> None:
        self.frames += 1
        self.held.append(samples)
        if (
            at_once
            or len(self.held) == _CHUNK_FRAMES
            or (self.urgent and self.frames <= _CHUNK_FRAMES)
        ):
            self._deliver()

    def end(self, ending: Ending | Exception) -> None:
        self._deliver()
        self.outputs.put(ending)

    def _deliver(self) -> None:
        if self.held:
            self.outputs.put(np.concatenate(self.held))
            self.held = []


class Scheduler:
    """`guard` turns an out-of-memory error into a message for users."""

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
        self._max_rows = _CPU_ROWS if runtime.device.type == "cpu" else MAX_ROWS
        # The frame that the device is computing, and the take in each of its rows.
        self._in_flight: tuple[HostCopy, list[Take]] | None = None
        # Whether to queue a frame before the previous one is delivered, so the device never idles.
        self.ahead = runtime.graphs
        self._gathered_frames = 0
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
                    if idle and not self._waiting and self._runtime.activate():
                        self._batch.warm()
                    self._admit()
                    if self._speaking:
                        self._frame()
            except Exception as error:  # The callers get it, and this thread must live on.
                self._fail(error)
        for take in self._speaking + self._waiting:
            take.end("dropped")

    def _receive(self, wait_s: float) -> bool:
        """Move new takes to the waiting list. Return False once the scheduler is closed."""
        try:
            while take := self._arrivals.get(timeout=wait_s):
                self._waiting.append(take)
                wait_s = 0
        except queue.Empty:
            return True
        return False

    def _admit(self) -> None:
        for take in [take for take in self._speaking + self._waiting if take.cancelled.is_set()]:
            self._remove(take, "dropped")
        self._waiting.sort(key=lambda take: not (take.urgent or take.offloaded))
        if not (ready := self._ready()):
            return
        patient = len(self._speaking) >= _BUSY_ROWS and len(ready) < GROUP and not ready[0].urgent
        if patient and self._gathered_frames < _GATHERING_FRAMES:
            self._gathered_frames += 1
            return
        self._gathered_frames = 0
        for _ in range(_PREFILLS_PER_FRAME if self._runtime.graphs and self._speaking else 1):
            if not self._ready() or not self._has_row():
                return
            takes = self._next_to_join()
            self._fit(max(takes, key=lambda take: take.slots))
            room = self._batch.rows - self._batch.count
            if takes := [take for take in takes if take in self._waiting][:room]:
                self._join(takes)

    def _ready(self) -> list[Take]:
        """The waiting takes, without seeded ones beyond what `reproducible_rows` can hold."""
        spare = self._batch.reproducible_rows - sum(take.repeatable for take in self._speaking)
        held_back = [take for take in self._waiting if take.repeatable][max(0, spare) :]
        return [take for take in self._waiting if take not in held_back]

    def _next_to_join(self) -> list[Take]:
        def can_share_prefill(take: Take) -> bool:
            return not (take.repeatable or take.offloaded) and self._batch.groups(
                take.inputs.prompt
            )

        ready = self._ready()
        return (
            list(filter(can_share_prefill, ready))[:GROUP]
            if can_share_prefill(ready[0])
            else ready[:1]
        )

    def _join(self, takes: list[Take]) -> None:
        try:
            with self._guard():
                if offloaded := takes[0].offloaded:
                    self._batch.resume(offloaded)
                else:
                    self._batch.join(*(take.inputs for take in takes))
        except Exception as error:
            for take in takes:
                self._remove(take, error)
            return
        for take in takes:
            take.offloaded = None
            self._waiting.remove(take)
            self._speaking.append(take)

    def _has_row(self) -> bool:
        batch = self._batch
        quick = MAX_ROWS if batch.reproducible_frame_s < _SLOW_FRAME_S else _MAX_ROWS_IF_SLOW
        while batch.count == batch.rows < (most := min(quick, self._max_rows)):
            rows = min(batch.count + len(self._ready()), most)
            if not self._had_memory(batch.grow, rows, 0):
                self._narrow(max(batch.rows, 1 << (rows - 1).bit_length() - 1))
        return batch.count < batch.rows

    def _fit(self, take: Take) -> None:
        """Lengthen the KV cache for a take. If memory runs out, offload takes and drop rows."""
        batch = self._batch
        if take.slots <= batch.slots or self._had_memory(batch.grow, 0, take.slots):
            return
        self._deliver()
        for row, other in enumerate(self._speaking):
            other.offloaded = batch.offload(row)
        self._waiting, self._speaking, rows = self._speaking + self._waiting, [], batch.rows
        batch.forget()
        while rows := rows // 2:
            if self._had_memory(batch.rebuild, rows, take.slots):
                return self._narrow(rows)
        try:
            with self._guard():
                batch.rebuild(1, take.slots)
        except StudioError as error:
            batch.rebuild(1, FIRST_SLOTS)
            self._remove(take, error)

    def _had_memory(self, resize: Callable[[int, int], None], rows: int, slots: int) -> bool:
        try:
            resize(rows, slots)
        except (RuntimeError, MemoryError) as error:
            if not out_of_memory(error):
                raise
        else:
            return True
        self._runtime.release_memory()
        return False

    def _narrow(self, rows: int) -> None:
        self._max_rows = rows
        if rows == self._batch.rows:
            self._runtime.note(f"Memory allows {rows} takes at once; others wait.")

    def _frame(self) -> None:
        self._fit(max(self._speaking, key=lambda take: take.slots))
        if not self._speaking:
            return
        reproducible = any(take.repeatable for take in self._speaking)
        begun = HostCopy(*self._batch.step(reproducible)), list(self._speaking)
        self._deliver()
        self._in_flight = begun
        # Deliver a first frame at once, since queuing the next before it would add latency.
        if not self.ahead or any(take.urgent and not take.frames for take in self._speaking):
            self._deliver()

    def _deliver(self) -> None:
        """Wait for the frame in flight, and give it to those of its takes that are still active."""
        if not self._in_flight:
            return
        (host_copy, takes), self._in_flight = self._in_flight, None
        codes, samples = host_copy.wait()
        frames, speaking = samples.numpy().copy(), set(self._speaking)
        sound = np.isfinite(frames).all(axis=1)
        for take, frame, code, valid in zip(
            takes, frames, codes[:, 0].tolist(), sound, strict=True
        ):
            if take not in speaking:
                continue
            if code == self._end_code:
                self._remove(take, "finished")
            elif not valid:
                advice = "Set STUDIO_DTYPE=float32, or download the model again."
                self._remove(take, BadTake(f"The model gave invalid audio (overflow). {advice}"))
            else:
                take.add(frame, at_once=not self._runtime.graphs)
                if take.frames >= take.max_frames:
                    self._remove(take, "capped")

    def _remove(self, take: Take, ending: Ending | Exception) -> None:
        if take in self._waiting:
            self._waiting.remove(take)
        elif take in self._speaking:
            row = self._speaking.index(take)
            self._batch.leave(row)
            self._speaking[row] = self._speaking[-1]
            self._speaking.pop()
        take.end(ending)

    def _fail(self, error: Exception) -> None:
        """End every take without touching the device, which may be what failed."""
        for take in self._speaking + self._waiting:
            take.end(error)
        self._speaking, self._waiting, self._in_flight = [], [], None
        self._batch.forget()
