"""Where the read-only data that ships with the studio lives."""

import os
import shutil
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the data inside the package; a checkout keeps it alongside.
IN_CHECKOUT = not (_PACKAGE / "_data").is_dir()
DATA = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "_data"
MODELS, PRESETS, ASSETS = DATA / "models", DATA / "presets", DATA / "assets"

# How messages spell the studio's own command. On Windows, `python` may only open the Store.
_NAMES = ("py", "python") if os.name == "nt" else ("python", "python3")
_PYTHON = next(filter(shutil.which, _NAMES), "python")
COMMAND = f"{_PYTHON} launch.py" if IN_CHECKOUT else "speech-studio"
