"""Files that another program has open."""

import errno
import os
import sys
from contextlib import contextmanager, suppress

import pytest


@contextmanager
def held(path):
    """Keep a file open. Where the system would still move or delete it, refuse as Windows does."""

    def refusing(real):
        def call(*paths, dir_fd=None):
            for one in paths:
                with suppress(FileNotFoundError):
                    if os.path.samestat(os.stat(one, dir_fd=dir_fd), os.fstat(file.fileno())):
                        raise PermissionError(errno.EACCES, "The file is in use", str(one))
            return real(*paths) if dir_fd is None else real(*paths, dir_fd=dir_fd)

        return call

    with path.open("rb") as file, pytest.MonkeyPatch.context() as patch:
        if sys.platform != "win32":
            for name in ("unlink", "rename", "replace"):
                patch.setattr(os, name, refusing(getattr(os, name)))
        yield
