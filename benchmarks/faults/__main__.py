"""Run the fault trials, or those named. A trial that does not hold ends the run with its cause."""

import sys
import tempfile
from pathlib import Path

from benchmarks.faults import disk, kills, load

TRIALS = (
    load.crowd,
    load.thousand,
    load.workers,
    kills.saving,
    kills.rendering,
    kills.enrolling,
    disk.full,
)

for trial in TRIALS:
    if trial.__name__ in sys.argv[1:] or not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            print(f"{trial.__name__}: {trial(Path(folder, 'home'))}", flush=True)
