"""The studio's handle on one worker process."""

import itertools
import os
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from studio.errors import StudioError, WorkerCrashed
from studio.files import private_folder
from studio.workers import spare
from studio.workers.process import start_host
from studio.workers.wire import Launch, Message, pack, read

Inbox = queue.SimpleQueue[Message]

_LOG_BYTES = 1_000_000
_GRACE_S = 12


def _open_log(path: Path) -> IO[bytes]:
    private_folder(path.parent)
    return path.open("wb" if path.exists() and path.stat().st_size > _LOG_BYTES else "ab")


class Worker:
    """Routes a process's messages to the inbox of the call that each belongs to."""

    def __init__(self, launch: Launch, log_path: Path) -> None:
        self.launch, self.log_path = launch, log_path
        self.running: dict[str, str] = {}
        self.loaded = threading.Event()
        # The error that new calls get once the worker has ended. None until then.
        self.ended: StudioError | None = None
        # Whether the studio stopped it while it was healthy.
        self.stopped_cleanly = False
        # Whether a fallback has been chosen since it ran out of memory.
        self.oom_handled = False
        self.heartbeat_at = self.active_at = time.monotonic()
        # When a call other than a live stream last showed progress.
        self._progress_at = self.active_at
        # What the engine last said that it was doing while it loaded.
        self.loading_message = ""
        self._inboxes: dict[int, Inbox] = {}
        self._live: set[int] = set()
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        with _open_log(log_path) as log:
            taken = spare.take(launch.module, launch.env)
            self._process = taken or start_host(launch.env, log)
        if taken:
            self.send(Message("log", body=log_path))
        self.pid = self._process.pid
        self.send(Message("start", body=launch))
        threading.Thread(target=self._write, daemon=True).start()
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def calls(self) -> int:
        return len(self._inboxes)

    @property
    def live_streams(self) -> int:
        return len(self._live)

    @property
    def stalled_s(self) -> float:
        """How long calls have had no output. Live streams may stay silent, so are ignored."""
        waiting = self.loaded.is_set() and self.calls > self.live_streams
        return time.monotonic() - self._progress_at if waiting else 0.0

    def reset_timers(self) -> None:
        self.heartbeat_at = self.active_at = self._progress_at = time.monotonic()

    @property
    def gpu_memory_mb(self) -> int:
        """The planned amount, or what the engine reports if that is more."""
        if self.launch.gpu_budget_mb is None:
            return 0
        return max(self.launch.memory_mb, int(self.running.get("gpu_memory_mb", 0)))

    @property
    def state(self) -> str:
        return "loading" if not self.loaded.is_set() else "busy" if self.calls else "ready"

    def open(self, inbox: Inbox, method: str, request: object, live: bool = False) -> int:
        """Start a call. Its outputs, then one `done` or `error`, arrive in `inbox`."""
        with self._lock:
            number = next(self._numbers)
            if self.ended:
                inbox.put(Message("error", number, self.ended))
                return number
            self.send(Message("call", number, (method, request, live)))
            if not self._inboxes:
                self.active_at = time.monotonic()
            if live:
                self._live.add(number)
            elif self.calls == self.live_streams:
                self._progress_at = time.monotonic()
            self._inboxes[number] = inbox
        return number

    def send(self, message: Message) -> None:
        """Never blocks, so a hung worker cannot hang its callers."""
        self._outbox.put(pack(message))

    def family(self) -> list[psutil.Process]:
        """The process and its descendants. On Windows, a venv's Python is a child of a shim."""
        if self._process.poll() is None:
            with suppress(psutil.Error):
                process = psutil.Process(self.pid)
                return [process, *process.children(recursive=True)]
        return []

    def stop(self, why: StudioError, *, kill: bool = False) -> None:
        """End the process and all its descendants. Open calls fail with `why`."""
        family = self.family()
        self.stopped_cleanly = self.stopped_cleanly or not (kill or self.ended)
        self._end(why)
        if not kill:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_S)
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        self._process.wait()

    def _end(self, why: StudioError) -> None:
        with self._lock:
            self.ended = self.ended or why
            inboxes, self._inboxes = self._inboxes, {}
            self._live.clear()
        for number, inbox in inboxes.items():
            inbox.put(Message("error", number, self.ended))
        self._outbox.put(None)

    def _write(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while (data := self._outbox.get()) is not None:
                pipe.write(data)
                pipe.flush()

    def _read(self) -> None:
        assert self._process.stdout
        try:
            with self._process.stdout as pipe:
                while message := read(pipe):
                    self._route(message)
        except Exception as error:
            self.stop(WorkerCrashed(f"A worker's reply was unreadable ({error!r})."), kill=True)
        status = self._process.wait()
        if sys.platform != "win32":
            # A killed worker had no chance to end what it started.
            with suppress(OSError):
                os.killpg(self.pid, 9)
        how = "was killed, perhaps for lack of memory" if status == -9 else f"exited ({status})"
        self._end(
            WorkerCrashed(
                f"The worker for {self.launch.spec.model} {how}. Try again: a new one will start. "
                f"If it keeps happening, see {self.log_path}."
            )
        )

    def _route(self, message: Message) -> None:
        self.heartbeat_at = time.monotonic()
        if message.kind == "beat":
            return
        self.active_at = self.heartbeat_at
        if message.call not in self._live:
            self._progress_at = self.heartbeat_at
        if message.kind == "status":
            self.loading_message = message.body
            return
        if message.kind in ("ready", "done"):
            self.running = message.body
            self.loaded.set()
        if message.kind == "failed":
            self._end(message.body)
            return
        with self._lock:
            inbox = self._inboxes.get(message.call)
            if message.kind != "output":
                self._inboxes.pop(message.call, None)
                self._live.discard(message.call)
        if inbox:
            inbox.put(message)
