"""Where the data that ships with the studio lives, and where the user's own does."""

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

APP = "speech-studio"
# In the home: the private files through which its processes find each other.
RUN_FOLDER = "run"


def default_home() -> Path:
    """The studio's home, unless a program names another."""
    if given := os.environ.get("STUDIO_HOME"):
        return Path(given).expanduser()
    # The launcher imports this module before any package is installed.
    import platformdirs

    return platformdirs.user_data_path(APP, False)
