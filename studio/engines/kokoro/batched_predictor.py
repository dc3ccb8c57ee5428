"""Run the prosody predictor on packed batches: phoneme tokens in, acoustic features out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from studio.audio.clip import Samples
from studio.engines.kokoro.acoustics import AcousticFeatures, Prediction
from studio.engines.kokoro.adain import PackedBatch
from studio.engines.kokoro.batching import GraphPerShape, batches, bucket_size
from studio.engines.kokoro.predictor import ProsodyPredictor
from studio.runtime.runtime import Runtime
from studio.runtime.transfer import HostCopy

_MAX_LINES = 128
# This many tokens need as much memory as one decoder frame.
_TOKENS_PER_FRAME = 2.7
# An LSTM's step takes about as long for this many rows as for one.
_ROWS = 32


@dataclass(frozen=True, eq=False)
class PredictorInput:
    tokens: list[int]
    prosody_style: Samples
    speed: float


class BatchedPredictor:
    def __init__(self, predictor: ProsodyPredictor, runtime: Runtime, max_frames: int) -> None:
        """Batches are padded to bucket sizes. If `max_frames` is 0, pass one input at a time."""
        self._encode, self._pitch_and_energy = (
            GraphPerShape(runtime, predictor.encode),
            GraphPerShape(runtime, predictor.pitch_and_energy),
        )
        self._room = int(_TOKENS_PER_FRAME * max_frames)

    def __call__(self, lines: list[PredictorInput]) -> Iterator[Prediction]:
        for batch in self._batches(lines):
            yield from self._predict(batch, eager=False)

    def in_bulk(self, lines: list[PredictorInput]) -> list[Prediction]:
        """Predict one batch without CUDA graphs, and so with less padding.

        A long text's batches have too many shapes to repay a graph for each. Also, all graphs
        share their memory, so none may run beside the decoder's.
        """
        return self._predict(lines, eager=True)

    def first_batch_size(self, lines: list[PredictorInput]) -> int:
        return len(next(self._batches(lines)))

    def _batches(self, lines: list[PredictorInput]) -> Iterator[list[PredictorInput]]:
        # Slower speech has more frames per token.
        sizes = (len(line.tokens) / min(1, line.speed) for line in lines)
        return batches(lines, sizes, _MAX_LINES, self._room)

    def _predict(self, lines: list[PredictorInput], eager: bool) -> list[Prediction]:
        encode = self._encode.eagerly if eager else self._encode
        pitch_and_energy = self._pitch_and_energy.eagerly if eager else self._pitch_and_energy
        spare = lines[:1] * (_MAX_LINES - len(lines) if len(lines) > 1 and not eager else 0)
        prosody_styles = torch.from_numpy(np.stack([line.prosody_style for line in lines + spare]))
        speeds = torch.tensor([line.speed for line in lines + spare], dtype=torch.float32)
        tokens, segment_ids, places = self._pack([line.tokens for line in lines], eager)
        text_features, prosody, frames = encode(tokens, segment_ids, prosody_styles, speeds)
        features, counts = (tensor.numpy() for tensor in HostCopy(text_features, frames).wait())
        durations = [counts[place].copy() for place in places]
        sources = [np.arange(p.start, p.stop).repeat(counts[p]) for p in places]
        index, segment_ids, places = self._pack(sources, eager)
        curves = HostCopy(pitch_and_energy(prosody[index], segment_ids, prosody_styles))
        spread = [features[source] for source in sources]
        pitch, energy = curves.wait()[0].numpy()
        hops = [slice(2 * place.start, 2 * place.stop) for place in places]
        return [
            (AcousticFeatures(own, pitch[place], energy[place]), token_frames)
            for own, place, token_frames in zip(spread, hops, durations, strict=True)
        ]

    def _pack(
        self, sequences: list[list[int]] | list[NDArray[np.int64]], eager: bool
    ) -> tuple[Tensor, Tensor, list[slice]]:
        """Pack sequences into rows, first-fit decreasing.

        Returns the values, the segment ids, and each sequence's slice of the flattened rows.
        """
        sizes = [len(sequence) + PackedBatch.GAP for sequence in sequences]
        width = max(*sizes, sum(sizes) // _ROWS)
        if self._room:
            width = -(-width // 32) * 32 if eager else bucket_size(max(width, 64))
        filled: list[int] = []
        places = {}
        for n in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
            row = next(
                (r for r, used in enumerate(filled) if used + sizes[n] <= width), len(filled)
            )
            if row == len(filled):
                filled.append(0)
            start = row * width + filled[row]
            places[n] = slice(start, start + len(sequences[n]))
            filled[row] += sizes[n]
        values = torch.zeros(
            len(filled) if eager else bucket_size(len(filled)), width, dtype=torch.int64
        )
        segment_ids = values - 1
        flat_values, flat_ids = values.numpy().ravel(), segment_ids.numpy().ravel()
        for n, place in places.items():
            flat_values[place], flat_ids[place] = sequences[n], n
        return values, segment_ids, [places[n] for n in range(len(sizes))]
