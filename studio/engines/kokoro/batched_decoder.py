"""Run the decoder on packed batches: acoustic features in, samples out."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
import torch
from torch import Tensor

from studio.audio.clip import Samples
from studio.engines.kokoro import source
from studio.engines.kokoro.acoustics import FRAME, AcousticFeatures
from studio.engines.kokoro.adain import PackedBatch
from studio.engines.kokoro.batching import Buckets, GraphPerShape, batches, bucket_size
from studio.engines.kokoro.decoder import Decoder
from studio.engines.kokoro.layers import Adapter
from studio.engines.kokoro.low_rank import SLOTS, LowRank, Slots, Updates
from studio.runtime.runtime import Runtime
from studio.runtime.transfer import HostCopy, to_device

_MAX_PARTS = 32
# Filters utterances' audio, each as if it were alone.
Filter = Callable[[list[Tensor]], list[Tensor]]


@dataclass(frozen=True, eq=False)
class DecoderInput:
    acoustics: AcousticFeatures
    timbre: Samples
    # A clone's replacements for AdaIN biases, by names such as `encode/norm1/fc.bias`.
    biases: Mapping[str, Samples]
    low_rank: LowRank | None = None
    filter: Filter | None = None


class BatchedDecoder:
    def __init__(
        self, decoder: Decoder, runtime: Runtime, max_frames: int, filter_on_device: bool
    ) -> None:
        """Batches are padded to bucket sizes. If `max_frames` is 0, pass one input at a time."""
        self._decoder, self._max_frames = decoder, max_frames
        self._filter_on_device = filter_on_device
        # Batches with low-rank updates have graphs of their own.
        self._buckets = {adapted: Buckets(max_frames) for adapted in (False, True)}
        self._render = GraphPerShape(runtime, self._decode)
        self._render_adapted = GraphPerShape(runtime, self._decode_adapted)
        self._device = runtime.device
        self._stock = {
            f"{name}/fc.bias": bias.numpy()
            for name, bias in decoder.projections.split(decoder.projections.bias.cpu()).items()
        }

    def __call__(self, parts: list[DecoderInput]) -> Iterator[Samples]:
        started = (self._start(batch, reuse=False) for batch in self._batches(parts))
        # On CUDA, queue every batch before returning a result. Callers answer a result with new
        # text, whose G2P holds the GIL and would leave the GPU idle.
        return chain.from_iterable(list(started) if self._device.type == "cuda" else started)

    def in_bulk(self, parts: list[DecoderInput]) -> Iterator[Samples]:
        """Queue one batch, in a shape that has been used before if possible."""
        return self._start(parts, reuse=True)

    def first_batch_size(self, parts: list[DecoderInput]) -> int:
        return len(next(self._batches(parts)))

    def _batches(self, parts: list[DecoderInput]) -> Iterator[list[DecoderInput]]:
        sizes = (part.acoustics.n_frames + PackedBatch.GAP for part in parts)
        for batch in batches(parts, sizes, _MAX_PARTS, self._max_frames):
            first, clones = 0, set[LowRank | None]()
            for index, part in enumerate(batch):
                clones.add(part.low_rank)
                if len(clones - {None}) > SLOTS:
                    yield batch[first:index]
                    first, clones = index, {part.low_rank}
            yield batch[first:]

    def _start(self, parts: list[DecoderInput], reuse: bool) -> Iterator[Samples]:
        began, clones = time.perf_counter(), [part.low_rank for part in parts]
        ends = np.cumsum([part.acoustics.n_frames + PackedBatch.GAP for part in parts]).tolist()
        places = [slice(start, end - PackedBatch.GAP) for start, end in pairwise([0, *ends])]
        buckets = self._buckets[any(clones)]
        own = bucket_size(max(64, ends[-1]))
        length, new = places[-1].stop, True
        if self._max_frames:
            length, new = buckets.choose(own, len(parts), reuse)
        audio = self._run([*_pack(parts, places, length), self._adain_params(parts)], clones)
        edges = [edge * FRAME for place in places for edge in (place.start, place.stop)]
        utterances = list(audio.tensor_split(edges)[1::2])
        if self._filter_on_device:
            utterances = _filtered(parts, utterances)
        output, lengths = HostCopy(torch.cat(utterances)), list(map(len, utterances))

        def results() -> Iterator[Samples]:
            arrived = list(torch.split(output.wait()[0], lengths))
            if not new:
                buckets.record(own, length, time.perf_counter() - began)
            for samples in arrived if self._filter_on_device else _filtered(parts, arrived):
                yield samples.numpy()

        return results()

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
        table = projections.table(to_device(timbres, self._device))
        # A clone's parts share one mapping.
        distinct = {id(part.biases): part.biases for part in parts if part.biases}
        if distinct:
            stock, *learnt = (
                np.concatenate(
                    [own.get(name, bias) for name, bias in self._stock.items()], dtype="f4"
                )
                for own in (self._stock, *distinct.values())
            )
            changes = to_device(np.stack([stock, *learnt]) - stock, self._device)
            rows = {key: row for row, key in enumerate(distinct, 1)}
            chosen = np.array([rows.get(id(part.biases), 0) for part in parts])
            table[: len(parts)] += changes[to_device(chosen, self._device)]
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


def _pack(parts: list[DecoderInput], places: list[slice], length: int) -> list[Tensor]:
    """Each frame's segment id and text features, then each hop's pitch, energy and phase."""
    segment_ids = np.full(length, -1)
    features = np.zeros((length, parts[0].acoustics.features.shape[1]), np.float32)
    curves = np.zeros((3, 2 * length), np.float32)
    for number, (part, place) in enumerate(zip(parts, places, strict=True)):
        own, hops = part.acoustics, slice(2 * place.start, 2 * place.stop)
        segment_ids[place], features[place] = number, own.features
        curves[:, hops] = own.pitch, own.energy, source.phase_cycles(own.pitch)
    return list(map(torch.from_numpy, (segment_ids, features, curves)))


def _filtered(parts: list[DecoderInput], utterances: list[Tensor]) -> list[Tensor]:
    """Run each clone's filter once, on all of its own utterances."""
    done: dict[int, Tensor] = {}
    for apply in {part.filter for part in parts if part.filter}:
        own = [index for index, part in enumerate(parts) if part.filter == apply]
        done.update(zip(own, apply([utterances[index] for index in own]), strict=True))
    return [done.get(index, samples) for index, samples in enumerate(utterances)]
