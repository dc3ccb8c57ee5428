"""Process priorities. Every worker starts at normal priority, and gives way only when it must.

While any studio or command of this home has a live stream, its other busy workers are lowered.
An enrolment is also lowered while this studio has an ordinary request.
"""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from weakref import WeakSet

import psutil

from studio.errors import StorageError
from studio.files import private_folder
from studio.paths import RUN_FOLDER
from studio.workers.wire import Priority
from studio.workers.worker import Worker

# Other processes take a live stream to be open for this long after the marker file was touched.
_MARKER_S = 3.0
_REPLACE_AFTER_S = 60.0
_NICENESS: dict[Priority, int] = {"live": 0, "main": 6, "background": 12}


class Priorities:
    def __init__(self, home: Path) -> None:
        self._marker = home / RUN_FOLDER / "live"
        self._marked_at = self._live_at = float("-inf")
        self._lowered: WeakSet[Worker] = WeakSet()
        # Those that the system has refused to raise again.
        self._stuck: WeakSet[Worker] = WeakSet()

    def adjust(self, workers: Sequence[Worker]) -> None:
        """Call it several times a second."""
        if not workers:
            return
        live = self._is_live(any(worker.live_streams for worker in workers))
        requests = any(one.calls and one.launch.priority == "main" for one in workers)
        for worker in workers:
            priority = worker.launch.priority
            gives_way = priority != "live" and (live or (priority == "background" and requests))
            # On an NVIDIA card, one worker has both live streams and ordinary requests.
            if gives_way and not worker.live_streams:
                if worker.state != "ready" and worker not in self._lowered:
                    self._lowered.add(worker)
                    _set_priority(worker, priority)
            elif worker in self._lowered and worker not in self._stuck:
                if _set_priority(worker, "live"):
                    self._lowered.discard(worker)
                else:
                    self._stuck.add(worker)

    def should_replace(self, worker: Worker) -> bool:
        """Whether to restart an idle worker, since only root may raise a priority on Unix.

        A model on a GPU or a server is slow to load, and hardly slowed by its priority.
        """
        spec, quiet_s = worker.launch.spec, time.monotonic() - max(worker.active_at, self._live_at)
        on_cpu = spec.compute.device == "cpu" and "served" not in spec.options
        idle = worker.state == "ready" and quiet_s > _REPLACE_AFTER_S
        return worker in self._stuck and on_cpu and idle

    def _is_live(self, here: bool) -> bool:
        now, elsewhere = time.monotonic(), False
        with suppress(OSError, StorageError):
            if not here:
                elsewhere = abs(time.time() - self._marker.stat().st_mtime) < _MARKER_S
            elif now - self._marked_at > _MARKER_S / 3:
                self._marked_at = now
                private_folder(self._marker.parent)
                self._marker.touch()
        if here or elsewhere:
            self._live_at = now
        return here or elsewhere


def _set_priority(worker: Worker, priority: Priority) -> bool:
    """Whether the system allowed it. `live` is the studio's own priority."""
    try:
        own = psutil.Process().nice()
        for process in worker.family():
            if sys.platform == "win32":
                classes = {
                    "main": psutil.BELOW_NORMAL_PRIORITY_CLASS,
                    "background": psutil.IDLE_PRIORITY_CLASS,
                }
                process.nice(classes.get(priority, own))
                continue
            # Linux keeps a priority for each thread.
            ids = [one.id for one in process.threads()] if psutil.LINUX else [process.pid]
            for number in ids:
                with suppress(ProcessLookupError):
                    os.setpriority(os.PRIO_PROCESS, number, own + _NICENESS[priority])
    except (OSError, psutil.Error):
        return False
    return True
