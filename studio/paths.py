"""Where the read-only data that ships with the studio lives."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the data inside the package; a checkout keeps it alongside.
IN_CHECKOUT = not (_PACKAGE / "_data").is_dir()
DATA = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "_data"
MODELS, PRESETS, ASSETS = DATA / "models", DATA / "presets", DATA / "assets"

# How messages spell the studio's own command.
COMMAND = "python launch.py" if IN_CHECKOUT else "speech-studio"
