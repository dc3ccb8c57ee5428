"""The table of worker processes. The pool fills it, and GPU memory planning reads it."""

from studio.workers.wire import Priority
from studio.workers.worker import Worker


class Registry:
    def __init__(self) -> None:
        # The latest worker for each model and priority class, which may have ended.
        self.latest: dict[tuple[str, Priority], Worker] = {}

    def alive(self) -> list[Worker]:
        return [worker for worker in list(self.latest.values()) if not worker.ended]

    def gpu_memory_mb(self) -> int:
        return sum(worker.gpu_memory_mb for worker in self.alive())
