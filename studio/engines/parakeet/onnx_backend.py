"""Parakeet's network on a CPU, in int8, through ONNX Runtime. This module does not import torch."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Samples
from studio.engines.base import EngineSpec
from studio.engines.parakeet.boosting import Trie
from studio.engines.parakeet.checkpoint import SUBSAMPLING, Checkpoint
from studio.engines.parakeet.features import count_frames, log_mel
from studio.engines.parakeet.tokens import Token, Vocabulary
from studio.engines.protocols.asr import RATE
from studio.runtime.onnx_cache import load_converted
from studio.runtime.onnx_session import Session, open_session
from studio.text.transcript import Word

Floats = NDArray[np.float32]

# Increase this whenever the graphs change.
_VERSION = 1
# Frames of features that are subsampled at a time. A whole window would need 100 MB at once.
_CHUNK = 24 * SUBSAMPLING


class OnnxBackend:
    # One window already fills the matrix kernels.
    batch_size = 1

    def __init__(self, spec: EngineSpec) -> None:
        self._checkpoint, threads = Checkpoint(spec.folder), spec.compute.threads
        self._vocabulary = Vocabulary(spec.folder, self._checkpoint.blank)
        # A second window uses the cores that the first leaves idle in its serial steps.
        self.parallel = min(2, threads)

        def convert(folder: Path) -> None:
            from studio.engines.parakeet.onnx_graphs import write

            write(spec.folder, folder)

        def load(folder: Path) -> list[Session]:
            # A decoding step is too short to gain from threads.
            counts = {"subsampling": threads, "encoder": threads, "predictor": 1, "joint": 1}
            return [open_session(folder / f"{name}.onnx", n) for name, n in counts.items()]

        sessions = load_converted(spec.model, spec.folder, spec.cache_dir, _VERSION, convert, load)
        self._subsampling, self._encoder, self._predictor, self._joint = sessions

    def describe(self) -> dict[str, str]:
        return {"device": "cpu", "dtype": "int8", "notes": "ONNX Runtime"}

    def decode(self, windows: Sequence[Samples], terms: Sequence[str] = ()) -> list[list[Word]]:
        trie = self._vocabulary.trie(terms)
        return [
            self._vocabulary.words(self._greedy(self.encode(window), trie), len(window) / RATE)
            if count_frames(window)
            else []
            for window in windows
        ]

    def encode(self, window: Samples) -> Floats:
        """The joint network's inputs, as [frames, width]."""
        features, parts = log_mel(window, self._checkpoint.n_mels), []
        for start in range(0, len(features), _CHUNK):
            # A frame depends on the features of the one before, so chunks overlap by one frame.
            overlap = 1 if start else 0
            chunk = features[start - overlap * SUBSAMPLING : start + _CHUNK]
            parts.append(self._subsampling.run(None, {"features": chunk})[0][overlap:])
        encoded: Floats = self._encoder.run(None, {"subsampled": np.concatenate(parts)})[0]
        return encoded

    def _greedy(self, encoded: Floats, trie: Trie | None) -> Iterator[Token]:
        checkpoint, blank = self._checkpoint, self._checkpoint.blank
        state = np.zeros((2 * checkpoint.predictor_layers, checkpoint.predictor_width), np.float32)
        prediction, state = self._predict(blank, state)
        frame = tokens_on_frame = trie_state = 0
        while frame < len(encoded):
            inputs = {"encoded": encoded[frame : frame + 1], "prediction": prediction}
            (joint,) = self._joint.run(None, inputs)[0]
            logits, duration = joint[: blank + 1], checkpoint.durations[joint[blank + 1 :].argmax()]
            token = int(logits.argmax())
            if token != blank:
                if trie:
                    token, trie_state = trie.choose(trie_state, logits)
                odds = np.exp(logits - logits.max())
                yield Token(token, frame, duration, float(odds[token] / odds.sum()))
                prediction, state = self._predict(token, state)
                tokens_on_frame += 1
            if token == blank or duration or tokens_on_frame == checkpoint.max_tokens_per_frame:
                frame, tokens_on_frame = frame + max(1, duration), 0

    def _predict(self, token: int, state: Floats) -> list[Floats]:
        inputs = {"token": np.array([token], np.int64), "state": state}
        results: list[Floats] = self._predictor.run(None, inputs)
        return results
