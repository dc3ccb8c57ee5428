"""Making a process's large imports faster."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collection_paused() -> Iterator[None]:
    """For a block whose objects nearly all stay, and would be scanned again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
