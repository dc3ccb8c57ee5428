"""Run a tool from the project's `.venv` on any system: `python tools/in_venv.py ruff check`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

FOLDER = (
    Path(__file__).resolve().parent.parent / ".venv" / ("Scripts" if os.name == "nt" else "bin")
)

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    name, *arguments = sys.argv[1:]
    if not (tool := shutil.which(name, path=FOLDER)):
        sys.exit(f".venv has no {name}. `python launch.py test --version` installs the test tools.")
    sys.exit(subprocess.run([tool, *arguments]).returncode)
