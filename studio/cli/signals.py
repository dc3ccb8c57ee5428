"""Ending a command cleanly when its terminal closes or the system stops it."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Cleaning up gets this long before the process ends regardless.
_GRACE_S = 15.0


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into `SystemExit`, so that partial files are deleted as on Ctrl-C."""
    numbers = [signal.SIGTERM]
    if sys.platform != "win32":
        numbers.append(signal.SIGHUP)
    # `nohup` ignores SIGHUP, which must be respected. Only the main thread may set handlers.
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [n for n in numbers if in_main_thread and signal.getsignal(n) == signal.SIG_DFL]
    stopping = False

    def stop(number: int, _frame: object) -> None:
        nonlocal stopping
        # A closing terminal may send SIGHUP twice, and the second must not interrupt the clean-up.
        if not stopping:
            stopping, deadline = True, threading.Timer(_GRACE_S, os._exit, [128 + number])
            deadline.daemon = True
            deadline.start()
            sys.exit(128 + number)

    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
