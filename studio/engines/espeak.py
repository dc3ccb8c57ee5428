"""Where espeak-ng finds its data."""

import os
from pathlib import Path

from piper.phonemize_espeak import ESPEAK_DATA_DIR


def enter_data_folder() -> Path:
    """Move this process, for good, to where the data has a short ASCII name, and return that name.

    espeak-ng ends the process if the path is longer than its buffer or, on Windows, is not ASCII.
    It reads more files at each change of voice.
    """
    os.chdir(ESPEAK_DATA_DIR.parent)
    return Path(ESPEAK_DATA_DIR.name)
