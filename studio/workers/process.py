"""Starting a worker's process."""

import os
import subprocess
import sys
from collections.abc import Mapping
from typing import IO, Any

# Its own process group keeps Ctrl-C from a worker; the studio then ends it in good order.
if sys.platform == "win32":
    _APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    _APART: dict[str, Any] = {"process_group": 0}
_ENV = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
    # glibc otherwise keeps a heap for every thread that ever ran.
    "MALLOC_ARENA_MAX": "2",
    # By default OpenMP's threads spin-wait for so long that a busy machine crawls.
    "GOMP_SPINCOUNT": "10000",
    "KMP_BLOCKTIME": "1",
    # oneDNN, and torch above it, each cache kernels for 1,024 shapes. Every sentence has new ones,
    # so with AVX-512 a worker would gain over a gigabyte in a chapter.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "64",
    "LRU_CACHE_CAPACITY": "64",
}


def start_host(
    env: Mapping[str, str], log: IO[bytes] | int, preload: str = ""
) -> subprocess.Popen[bytes]:
    """The process imports the module `preload`, if there is one, and waits for its `Launch`."""
    return subprocess.Popen(
        # -P keeps the folder that the user is in off the import path.
        [sys.executable, "-P", "-m", "studio.workers.host", *filter(None, [preload])],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        env={**_ENV, **os.environ, **env},
        **_APART,
    )
