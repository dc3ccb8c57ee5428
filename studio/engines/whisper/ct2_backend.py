"""Whisper's network on a CPU, in 8-bit integers, through CTranslate2."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from studio.engines.base import EngineSpec
from studio.engines.whisper.backend import Encoded
from studio.engines.whisper.convert import converted
from studio.engines.whisper.vocabulary import Vocabulary

_THREADS_PER_BATCH = 4
_POSITIONS = 448
_POSITION_S = 0.02


def _prefer_avx512() -> None:
    """CTranslate2 has AVX-512 kernels but never picks them. They save about a sixth of the time."""
    cpu = Path("/proc/cpuinfo")
    flags = set(cpu.read_text(encoding="utf-8").split()) if cpu.is_file() else set()
    if flags >= {"avx512f", "avx512cd", "avx512vl", "avx512bw", "avx512dq"}:
        os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")


class Ct2Backend:
    batch_size = 4
    short_input = True

    def __init__(self, spec: EngineSpec, vocabulary: Vocabulary) -> None:
        _prefer_avx512()
        self.parallel = max(1, min(4, spec.compute.threads // _THREADS_PER_BATCH))
        self._threads = max(1, spec.compute.threads // self.parallel)
        folder = converted(spec)
        try:
            self._model = self._open(folder)
        except (RuntimeError, ValueError):
            # The conversion is only a cache, so a damaged one is made again.
            shutil.rmtree(folder)
            self._model = self._open(converted(spec))
        self._end = vocabulary.end
        config = json.loads((spec.folder / "config.json").read_text(encoding="utf-8"))
        # -1 stands for the checkpoint's own list.
        self._suppress = [-1, *range(self._end + 1, config["vocab_size"])]

    def _open(self, folder: Path) -> Any:
        return ctranslate2.models.Whisper(
            str(folder),
            compute_type="int8",
            inter_threads=self.parallel,
            intra_threads=self._threads,
        )

    def describe(self) -> dict[str, str]:
        return {"device": "cpu", "dtype": self._model.compute_type, "notes": "CTranslate2"}

    def encode(self, features: NDArray[np.float32]) -> Encoded:
        return self._model.encode(ctranslate2.StorageView.from_array(features))

    def detect_language(self, encoded: Encoded) -> list[dict[str, float]]:
        rows = self._model.detect_language(encoded)
        return [{token[2:-2]: probability for token, probability in row} for row in rows]

    def decode(
        self,
        encoded: Encoded,
        prompts: Sequence[Sequence[int]],
        max_tokens: int,
    ) -> list[list[int]]:
        # CTranslate2 hands back the settled text as if it were new, and counts it in the limit.
        n_forced = next(n for n, token in enumerate(reversed(prompts[0])) if token > self._end)
        n_start = len(prompts[0]) - n_forced
        limit = n_forced + max_tokens
        results = self._model.generate(
            encoded,
            [list(prompt) for prompt in prompts],
            beam_size=1,
            # It stops at half of `max_length`, or where the prompt and the text fill it.
            max_length=min(_POSITIONS, max(2 * limit, n_start + limit)),
            suppress_blank=False,
            suppress_tokens=self._suppress,
        )
        return [result.sequences_ids[0][n_forced:limit] for result in results]

    def align(
        self,
        encoded: Encoded,
        start: Sequence[int],
        tokens: Sequence[Sequence[int]],
        n_frames: Sequence[int],
    ) -> list[NDArray[np.float64]]:
        rows = [list(row) for row in tokens]
        results = self._model.align(encoded, list(start), rows, list(n_frames))
        times = []
        for row, result in zip(rows, results, strict=True):
            token_at, position = np.array(result.alignments or [(0, 0)]).T
            firsts = np.searchsorted(token_at, np.arange(len(row) + 1))
            times.append(position[np.minimum(firsts, len(position) - 1)] * _POSITION_S)
        return times
