"""Open JTalk and its dictionaries. They are large, so they are installed on first use."""

import sys
from importlib.util import find_spec
from pathlib import Path

PACKAGES = ("pyopenjtalk-plus==0.4.1.post10", "sudachipy==0.7.0", "sudachidict-core==20261015")
SIZE_MB = 110
MISSING = (
    f"Japanese needs a dictionary ({SIZE_MB} MB) that is not here. Speak some Japanese with "
    "automatic downloads on, or install the package pyopenjtalk-plus beside the studio."
)


def folder(cache_dir: Path) -> Path:
    """A folder in the model's cache for each Python version, since the packages are compiled."""
    return cache_dir / f"japanese-{sys.implementation.cache_tag}"


def is_here(cache_dir: Path) -> bool:
    return folder(cache_dir).is_dir() or find_spec("pyopenjtalk") is not None
