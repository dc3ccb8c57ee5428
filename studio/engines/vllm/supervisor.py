"""Runs a command, and ends its whole process tree when it exits or standard input closes.

A worker that is killed outright can clean up nothing, but the pipe that it held still closes.
Run this as a script: `python supervisor.py COMMAND...`.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

GRACE_S = 5
_PR_SET_CHILD_SUBREAPER = 36


def _watch_input(leave: threading.Event) -> None:
    while os.read(0, 1):
        pass
    leave.set()


def _end_descendants() -> None:
    # Once more after each round, for any that were being born during it.
    for _ in range(5):
        if not (tree := psutil.Process().children(recursive=True)):
            return
        for process in tree:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(tree, timeout=1)


def main(command: list[str]) -> int:
    if sys.platform == "linux":
        # Orphans, such as the stages of a server that crashed, become ours and not init's.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    leave = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: leave.set())
    threading.Thread(target=_watch_input, args=(leave,), daemon=True).start()
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    while server.poll() is None and not leave.wait(0.1):
        pass
    # Asked first, so that it gives back its shared memory.
    server.terminate()
    with suppress(subprocess.TimeoutExpired):
        server.wait(GRACE_S)
    status = server.returncode
    _end_descendants()
    return 0 if status is None else status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
