"""Run the decoder on packed batches: acoustic features in, samples out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from studio.audio.clip import Samples
from studio.engines.kokoro import source
from studio.engines.kokoro.acoustics import FRAME, AcousticFeatures
from studio.engines.kokoro.adain import PackedBatch
from studio.engines.kokoro.batching import GraphPerShape, batches, bucket_size
from studio.engines.kokoro.decoder import Decoder
from studio.engines.kokoro.layers import Adapter
from studio.engines.kokoro.low_rank import SLOTS, LowRank, Slots, Updates
from studio.runtime.runtime import Runtime
from studio.runtime.transfer import HostCopy, send

_MAX_PARTS = 32


@dataclass(frozen=True, eq=False)
class DecoderInput:
    acoustics: AcousticFeatures
    timbre: Samples
    # A clone's replacements for AdaIN biases, by names such as `encode/norm1/fc.bias`.
    biases: Mapping[str, Samples]
    low_rank: LowRank | None = None


class BatchedDecoder:
    def __init__(self, decoder: Decoder, runtime: Runtime, max_frames: int) -> None:
        """Batches are padded to bucket sizes. If `max_frames` is 0, pass one input at a time."""
        self._decoder, self._max_frames = decoder, max_frames
        self._render = GraphPerShape(runtime, self._decode)
        self._render_adapted = GraphPerShape(runtime, self._decode_adapted)
        self._device = runtime.device
        self._stock = decoder.projections.bias.cpu()

    def __call__(self, parts: list[DecoderInput]) -> Iterator[Samples]:
        packed_batches = map(self._start, self._batches(parts))
        # On CUDA, queue every batch before returning a result. Callers answer a result with new
        # text, whose G2P holds the GIL and would leave the GPU idle.
        return chain.from_iterable(
            list(packed_batches) if self._decoder.projections.bias.is_cuda else packed_batches
        )

    def _batches(self, parts: list[DecoderInput]) -> Iterator[list[DecoderInput]]:
        sizes = (part.acoustics.n_frames + PackedBatch.GAP for part in parts)
        for batch in batches(parts, sizes, _MAX_PARTS, self._max_frames):
            first = 0
            for index in range(len(batch)):
                if len({part.low_rank for part in batch[first : index + 1]} - {None}) > SLOTS:
                    yield batch[first:index]
                    first = index
            yield batch[first:]

    def _start(self, parts: list[DecoderInput]) -> Iterator[Samples]:
        starts = np.cumsum(
            [0, *(part.acoustics.n_frames + PackedBatch.GAP for part in parts)]
        ).tolist()
        length = (
            bucket_size(max(64, starts[-1])) if self._max_frames else starts[-1] - PackedBatch.GAP
        )
        segment_ids = np.full(length, -1)
        features = np.zeros((length, parts[0].acoustics.features.shape[1]), np.float32)
        curves = np.zeros((3, 2 * length), np.float32)
        places = [
            slice(at, at + p.acoustics.n_frames) for at, p in zip(starts, parts, strict=False)
        ]
        for number, (part, place) in enumerate(zip(parts, places, strict=True)):
            segment_ids[place], features[place], pitch = (
                number,
                part.acoustics.features,
                part.acoustics.pitch,
            )
            hops = slice(2 * place.start, 2 * place.stop)
            curves[:, hops] = pitch, part.acoustics.energy, source.phase_cycles(pitch)
        given = [*map(torch.from_numpy, (segment_ids, features, curves)), self._adain_params(parts)]
        output = HostCopy(self._run(given, [part.low_rank for part in parts]))
        return (output.wait()[0].numpy()[p.start * FRAME : p.stop * FRAME] for p in places)

    def _run(self, given: list[Tensor], clones: list[LowRank | None]) -> Tensor:
        if not any(clones):
            return self._render(*given)
        if self._max_frames:
            slot_ids = torch.tensor([*self._slots.load(clones), -1])[given[0]]
            return self._render_adapted(slot_ids, *given)
        # Without batching, callers run in parallel and so cannot share the slots.
        (own,) = filter(None, clones)
        down, up = map(torch.from_numpy, (own.down, own.up))
        segment_ids, features, curves, table = given
        updates = Updates(self._decoder.widths, down, up)
        return self._decode(segment_ids, features, curves, table, updates)

    @cached_property
    def _slots(self) -> Slots:
        return Slots(self._decoder.widths, self._device, self._decoder.dtype)

    def _adain_params(self, parts: list[DecoderInput]) -> Tensor:
        projections = self._decoder.projections
        timbres = np.zeros(
            (_MAX_PARTS if self._max_frames else 1, len(parts[0].timbre)), np.float32
        )
        timbres[: len(parts)] = [part.timbre for part in parts]
        table = projections.table(
            send(torch.from_numpy(timbres), projections.bias.new_empty(timbres.shape))
        )
        for row, part in enumerate(parts):
            if part.biases:
                learnt = self._stock.clone()
                for name, bias in projections.split(learnt).items():
                    if (own := part.biases.get(f"{name}/fc.bias")) is not None:
                        bias.numpy()[:] = own
                table[row] += send(learnt - self._stock, torch.empty_like(projections.bias))
        return table

    def _decode_adapted(
        self, slot_ids: Tensor, segment_ids: Tensor, features: Tensor, curves: Tensor, table: Tensor
    ) -> Tensor:
        return self._decode(segment_ids, features, curves, table, self._slots.updates(slot_ids))

    def _decode(
        self,
        segment_ids: Tensor,
        features: Tensor,
        curves: Tensor,
        table: Tensor,
        adapter: Adapter | None = None,
    ) -> Tensor:
        decoder, (pitch, energy, phase_cycles) = self._decoder, curves
        packed = PackedBatch(segment_ids, decoder.projections.split(table))
        prepared = decoder.prepare(
            features, pitch, energy, decoder.source(pitch, phase_cycles), packed
        )
        return decoder.render(prepared, packed, adapter)
