"""Parakeet's network on a GPU of any make, through the shared runtime."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np
import torch

from studio.audio.clip import Samples
from studio.engines.base import EngineSpec
from studio.engines.parakeet.boosting import Trie
from studio.engines.parakeet.checkpoint import SUBSAMPLING, Checkpoint
from studio.engines.parakeet.features import HOP, count_frames
from studio.engines.parakeet.tokens import Token, Vocabulary
from studio.engines.parakeet.torch_decoder import BatchDecoder, Transducer
from studio.engines.parakeet.torch_encoder import Encoder
from studio.engines.protocols.asr import RATE
from studio.runtime.device_thread import DeviceThread
from studio.runtime.runtime import Runtime
from studio.runtime.weights import Weights
from studio.text.transcript import Word

# Batches are padded to a multiple of 32 encoder frames, since libraries plan anew for each shape.
_PAD_FRAMES = 32 * SUBSAMPLING
# A card with this much memory is also fast enough that a large batch does not hold up a microphone.
_LARGE_CARD_MB = 15_000


def _batch_size(runtime: Runtime, limit_mb: int) -> int:
    if runtime.device.type != "cuda":
        return 4
    memory_mb = limit_mb or torch.cuda.get_device_properties(runtime.device).total_memory // 2**20
    return 32 if memory_mb >= _LARGE_CARD_MB else 4


class TorchBackend:
    # The device does one thing at a time, but meanwhile a batch's tokens can be turned into words.
    parallel = 2

    def __init__(self, spec: EngineSpec) -> None:
        self._runtime = runtime = Runtime(spec.compute)
        self.batch_size = _batch_size(runtime, spec.compute.memory_mb)
        checkpoint = Checkpoint(spec.folder)
        self._vocabulary = Vocabulary(spec.folder, checkpoint.blank)
        self._on_device = DeviceThread(runtime, spec.model, "Unload other models and try again.")
        self._encoder = self._on_device(Encoder, runtime.weights(spec.folder), checkpoint)
        # These networks are small, and 16-bit logits would often tie.
        exact = Weights(spec.folder, runtime.device, torch.float32)
        transducer = self._on_device(Transducer, exact, checkpoint)
        self._decoder = lru_cache(4)(partial(BatchDecoder, runtime, transducer))
        if runtime.device.type != "cpu":
            # Kernels are loaded and graphs recorded now, and not at a microphone's first word.
            for rows in (1, 2):
                self.decode([np.zeros(RATE, np.float32)] * rows)

    def describe(self) -> dict[str, str]:
        # The optional attention kernels take no bias, which relative positions need.
        return self._runtime.describe() | {"attention": "torch"}

    def decode(self, windows: Sequence[Samples], terms: Sequence[str] = ()) -> list[list[Word]]:
        trie = self._vocabulary.trie(terms)
        results: list[list[Word]] = [[] for _ in windows]
        usable = [n for n, window in enumerate(windows) if count_frames(window)]
        for first in range(0, len(usable), self.batch_size):
            rows = usable[first : first + self.batch_size]
            decoded = self._on_device(self._decode, [windows[n] for n in rows], trie)
            for n, tokens in zip(rows, decoded, strict=True):
                results[n] = self._vocabulary.words(tokens, len(windows[n]) / RATE)
        return results

    def _decode(self, windows: list[Samples], trie: Trie | None) -> list[list[Token]]:
        device, lengths = self._runtime.device, [len(window) for window in windows]
        n_frames = math.ceil(max(lengths) // HOP / _PAD_FRAMES) * _PAD_FRAMES
        # The last frame of features reaches into the samples that make no whole frame.
        samples = torch.zeros(len(windows), (n_frames + 1) * HOP - 1, device=device)
        for row, window in zip(samples, windows, strict=True):
            row[: len(window)] = torch.from_numpy(np.require(window, np.float32, ["C", "W"]))
        encoded = self._encoder(samples, torch.tensor(lengths, device=device))
        # Graphs are recorded for one row and for a full batch, whose spare rows cost little.
        padded = self._runtime.graphs and len(windows) > 1
        return self._decoder(self.batch_size if padded else len(windows), trie)(*encoded)
