"""Save an enrolment's training state, so that the same enrolment can resume after a restart."""

import hashlib
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from studio.engines.kokoro.adapt.examples import Recording
from studio.files import atomic_write, discard

_FILE = "checkpoint.npz"


class Checkpoint:
    def __init__(self, folder: Path, recordings: Sequence[Recording], n_steps: int) -> None:
        self._path = folder / _FILE
        digest = hashlib.sha256(repr((n_steps, [r.phonemes for r in recordings])).encode())
        for recording in recordings:
            digest.update(recording.samples.tobytes())
        self._key = digest.hexdigest()

    def save(self, state: Sequence[Tensor], done: int) -> None:
        arrays = [tensor.detach().cpu().numpy() for tensor in state]
        with atomic_write(self._path) as path, path.open("wb") as file:
            np.savez(file, *arrays, key=self._key, done=done)

    @torch.no_grad()
    def restore(self, state: Sequence[Tensor]) -> int:
        """Return the steps done, or 0 if the file is missing, damaged or another enrolment's."""
        try:
            with self._path.open("rb") as file, np.load(file) as stored:
                key, done = stored["key"].item(), int(stored["done"])
                arrays = [stored[f"arr_{index}"] for index in range(len(state))]
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return 0
        if key != self._key or [a.shape for a in arrays] != [t.shape for t in state]:
            return 0
        for tensor, array in zip(state, arrays, strict=True):
            tensor.copy_(torch.from_numpy(array))
        return done

    def delete(self) -> None:
        discard(self._path)
