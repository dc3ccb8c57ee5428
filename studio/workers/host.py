"""A worker process: it loads one engine and runs calls on it until the studio's pipe closes."""

import ctypes
import importlib
import logging
import os
import re
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import IO, Any, NoReturn

import psutil

from studio.context import Notice
from studio.engines.base import Call
from studio.errors import ModelUnavailable, OutOfMemory, StudioError
from studio.startup import collection_paused
from studio.workers.wire import Launch, Message, pack, read

_BEAT_S = 0.5
_CLOSE_S = 10
_DEVICE_OUT_OF_MEMORY = re.compile(r"\b(CUDA|HIP|MPS|XPU)\b.*out of memory")

log = logging.getLogger(__name__)


def _import(module: str) -> ModuleType:
    with collection_paused():
        return importlib.import_module(module)


def _kill_children_on_exit() -> None:
    """Have Windows end all that this process starts when it dies, as a process group allows."""
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        # Never closed, so the job lasts exactly as long as this process.
        job, this = ctypes.c_void_p(kernel.CreateJobObjectW(None, None)), ctypes.c_void_p(-1)
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION (class 9), with KILL_ON_JOB_CLOSE in LimitFlags.
        limits = (ctypes.c_uint32 * 36)(0, 0, 0, 0, 0x2000)
        limited = kernel.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))
        if not (limited and kernel.AssignProcessToJobObject(job, this)):
            log.warning(
                "Its children may outlive this worker: %s",
                ctypes.FormatError(ctypes.get_last_error()),
            )


def _gpu_out_of_memory(error: Exception) -> bool:
    if (torch := sys.modules.get("torch")) and isinstance(error, torch.OutOfMemoryError):
        return True
    # Only torch's own allocator has that type. Drivers and Apple's backend raise RuntimeError.
    return isinstance(error, RuntimeError) and bool(_DEVICE_OUT_OF_MEMORY.search(str(error)))


def _portable(error: Exception, kind: type[StudioError], doing: str) -> StudioError:
    """An error that the studio can unpickle without importing a model library."""
    if isinstance(error, StudioError):
        base = next(cls for cls in type(error).__mro__ if cls.__module__ == StudioError.__module__)
        portable: StudioError = base(error.message, error.action)
        return portable
    log.error("%s failed", doing, exc_info=error)
    detail = f"{type(error).__name__}: {error}".strip()[:400]
    kind = OutOfMemory if _gpu_out_of_memory(error) else kind
    return kind(f"{doing} failed ({detail}). The worker's log, on the System tab, has more.")


class _Scheduler:
    """Gives calls their threads, so that live streams and other calls never block each other.

    Up to `concurrency` live streams start at once. Other calls queue for the slots that the
    streams leave free, and always have at least one.
    """

    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._threads = ThreadPoolExecutor(2 * concurrency)
        self._lock = threading.Lock()
        # In both dicts, the key is True for live streams and False for other calls.
        self._queued: dict[bool, deque[Callable[[], None]]] = {True: deque(), False: deque()}
        self._running = {True: 0, False: 0}

    def submit(self, work: Callable[[], None], live: bool) -> None:
        with self._lock:
            self._queued[live].append(work)
            self._start_queued()

    def _start_queued(self) -> None:
        for live, queued in self._queued.items():
            slots = self._concurrency if live else max(1, self._concurrency - self._running[True])
            while queued and self._running[live] < slots:
                self._running[live] += 1
                self._threads.submit(self._run, queued.popleft(), live)

    def _run(self, work: Callable[[], None], live: bool) -> None:
        try:
            work()
        finally:
            with self._lock:
                self._running[live] -= 1
                self._start_queued()


class Host:
    def __init__(self, launch: Launch, replies: IO[bytes]) -> None:
        self._launch, self._replies = launch, replies
        self._sending = threading.Lock()
        self._calls: dict[int, Call] = {}
        self._scheduler = _Scheduler(launch.concurrency)
        self._loaded = threading.Event()
        self._engine: Any = None

    def serve(self, requests: IO[bytes]) -> NoReturn:
        """Load on the main thread, as some libraries require. Other threads serve the pipes."""
        listener = threading.Thread(target=self._listen, args=(requests,), daemon=True)
        listener.start()
        threading.Thread(target=self._beat, daemon=True).start()
        spec = replace(
            self._launch.spec, on_status=lambda text: self._send(Message("status", body=text))
        )
        try:
            self._engine = _import(self._launch.module).Engine(spec)
            self._send(Message("ready", body=self._engine.describe()))
            self._loaded.set()
        except Exception as error:
            failure = _portable(error, ModelUnavailable, f"Loading {spec.model}")
            self._send(Message("failed", body=failure))
        listener.join()
        os._exit(1)

    def _send(self, message: Message) -> None:
        data = pack(message)
        with self._sending, suppress(OSError):
            self._replies.write(data)
            self._replies.flush()

    def _tell(self, number: int, notice: Notice) -> None:
        self._send(Message("output", number, notice))

    def _beat(self) -> None:
        while True:
            time.sleep(_BEAT_S)
            self._send(Message("beat"))

    def _listen(self, requests: IO[bytes]) -> None:
        try:
            while message := read(requests):
                if message.kind == "call":
                    call = self._calls[message.call] = Call(partial(self._tell, message.call))
                    method, request, live = message.body
                    work = partial(self._run, message.call, call, method, request)
                    self._scheduler.submit(work, live)
                elif running := self._calls.get(message.call):
                    if message.kind == "cancel":
                        running.cancel()
                    else:
                        running.inputs.put(message.body)
        except Exception:
            log.exception("Could not read the studio's request")
        self._leave()

    def _run(self, number: int, call: Call, method: str, request: object) -> None:
        self._loaded.wait()
        try:
            call.check()
            with closing(getattr(self._engine, method)(request, call)) as outputs:
                for output in outputs:
                    call.check()
                    self._send(Message("output", number, output))
            self._send(Message("done", number, self._engine.describe()))
        except Exception as error:
            failure = _portable(error, StudioError, f"{self._launch.spec.model}: {method}")
            self._send(Message("error", number, failure))
        finally:
            del self._calls[number]

    def _leave(self) -> NoReturn:
        """End this process and all that it started, even while it is loading or busy."""
        descendants = psutil.Process().children(recursive=True)
        if close := getattr(self._engine, "close", None):
            closer = threading.Thread(target=close, daemon=True)
            closer.start()
            closer.join(_CLOSE_S)
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
        os._exit(0)


def main() -> None:
    # Libraries print to standard output and may read standard input, so the pipes move aside.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("studio").setLevel(logging.INFO)
    # A spare worker imports its engine first, and learns of its log once it is taken.
    for module in sys.argv[1:]:
        _import(module)
    while message := read(requests):
        if message.kind == "log":
            with message.body.open("ab") as file:
                os.dup2(file.fileno(), 1)
                os.dup2(file.fileno(), 2)
        else:
            _kill_children_on_exit()
            Host(message.body, replies).serve(requests)


if __name__ == "__main__":
    main()
