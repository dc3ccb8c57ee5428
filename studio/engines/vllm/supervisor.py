"""Runs a command, and ends its whole process tree when it exits or standard input closes.

A worker that is killed cannot clean up, but its end of the pipe still closes. Run this as a script:
`python supervisor.py COMMAND...`.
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
    # Repeat, to catch processes that were spawned during the previous round.
    for _ in range(5):
        if not (tree := psutil.Process().children(recursive=True)):
            return
        for process in tree:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(tree, timeout=1)


def main(command: list[str]) -> int:
    if sys.platform == "linux":
        # Become a subreaper, so that orphans, such as a crashed server's stages, stay descendants.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    leave = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: leave.set())
    threading.Thread(target=_watch_input, args=(leave,), daemon=True).start()
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    while server.poll() is None and not leave.wait(0.1):
        pass
    # Try a graceful stop first, so that the server frees its shared memory.
    server.terminate()
    with suppress(subprocess.TimeoutExpired):
        server.wait(GRACE_S)
    status = server.returncode
    _end_descendants()
    return 0 if status is None else status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
