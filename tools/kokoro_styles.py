"""Rebuild assets/kokoro/styles.npz: python -m tools.kokoro_styles FOLDER

FOLDER holds Kokoro's voices/*.bin, from the model's repository or the npm package kokoro-js.
Every voice that the card offers without a file of its own is averaged into the asset.
"""

import sys
import tomllib
from itertools import pairwise
from pathlib import Path

import numpy as np

from studio.engines.kokoro.styles import BAND_EDGES, BUNDLED, WIDTH
from studio.paths import MODELS


def averaged(path: Path) -> np.ndarray:
    styles = np.fromfile(path, "<f4").reshape(-1, WIDTH)
    return np.array([styles[a:b].mean(axis=0) for a, b in pairwise(BAND_EDGES)], np.float16)


if __name__ == "__main__":
    card = tomllib.loads((MODELS / "kokoro.toml").read_text("utf-8"))
    names = [voice["id"] for voice in card["voices"] if "file" not in voice]
    np.savez_compressed(BUNDLED, **{n: averaged(Path(sys.argv[1], f"{n}.bin")) for n in names})
