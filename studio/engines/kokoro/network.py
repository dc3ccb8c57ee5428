"""Kokoro's prosody predictor and decoder, loaded on the chosen device."""

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from studio.audio.clip import Samples
from studio.engines.base import Call
from studio.engines.kokoro import tiling, weights
from studio.engines.kokoro.acoustics import AcousticFeatures, Prediction
from studio.engines.kokoro.batched_decoder import BatchedDecoder, DecoderInput
from studio.engines.kokoro.batched_predictor import BatchedPredictor, PredictorInput
from studio.engines.kokoro.batching import Batcher, Work, max_frames
from studio.engines.kokoro.decoder import Decoder
from studio.engines.kokoro.low_rank import LowRank
from studio.engines.kokoro.resblocks import FusedResBlocks, PlainResBlocks, ResBlock, ResBlocks
from studio.engines.kokoro.styles import TIMBRE
from studio.engines.kokoro.tiled import TiledResBlocks
from studio.runtime import cpu
from studio.runtime.compute import Compute
from studio.runtime.runtime import Runtime

T = TypeVar("T")
R = TypeVar("R")

# Outside the vocoder, further threads on one sentence mostly wait for each other.
_THREADS_PER_SENTENCE = 4
_ADVICE = "Close other programs that use the GPU, or set STUDIO_DEVICE=cpu."


class Network:
    """Thread-safe. Concurrent calls are batched on a GPU, and run in parallel on a CPU."""

    def __init__(self, path: Path, compute: Compute, *, batched: bool | None = None) -> None:
        self.path, self._compute = path, compute
        batched = compute.device != "cpu" if batched is None else batched
        self._frames = max_frames(compute) if batched else 0
        self._runtime = runtime = Runtime(replace(compute, attention=("torch",)))
        self._calls = threading.local()
        # The decoder fits float16's range, and bfloat16 has three fewer bits of precision.
        self._dtype = torch.float32 if compute.dtype == "float32" else torch.float16
        if compute.device == "cpu":
            self._dtype = torch.bfloat16 if compute.mixed and cpu.has_bfloat16() else torch.float32
        # cuDNN would otherwise run the predictor's LSTMs in TF32, with a 10-bit mantissa.
        torch.backends.cudnn.allow_tf32 = False
        # A CPU's kernel compiles while the weights load.
        with ThreadPoolExecutor(1) as aside, self.memory_guard():
            tiled = compute.fused and not batched
            self._tiling = aside.submit(tiling.choose, self._dtype, runtime.note) if tiled else None
            predictor, decoder = weights.read(path)
            self._predictor = BatchedPredictor(predictor, runtime, self._frames)
            del predictor
            self._decoder = self._new_decoder(decoder)
        # Decoding has priority. Meanwhile predictor inputs queue up, and a large batch of them
        # costs little more than a small one.
        kinds = self._decoded, self._predictor
        self._batcher = Batcher(runtime, self._frames, *kinds) if batched else None

    def describe(self) -> dict[str, str]:
        facts = self._runtime.describe()
        own = {"dtype": str(self._dtype).removeprefix("torch."), "kernels": self._kernels}
        return {key: facts[key] for key in facts if key not in ("attention", "sampler")} | own

    def memory_guard(self) -> AbstractContextManager[None]:
        return self._runtime.memory_guard("Kokoro", _ADVICE)

    def predict(self, tokens: list[int], style: Samples, speed: float, call: Call) -> Prediction:
        return self._run(self._predictor, PredictorInput(tokens, style[TIMBRE:], speed), call)

    def decode(
        self,
        acoustics: AcousticFeatures,
        style: Samples,
        call: Call,
        biases: Mapping[str, Samples] | None = None,
        low_rank: LowRank | None = None,
    ) -> Samples:
        """`biases` replace those of the model's AdaIN projections."""
        part = DecoderInput(acoustics, style[:TIMBRE], biases or {}, low_rank)
        return self._run(self._decoded, part, call)

    def _run(self, work: Work[T, R], item: T, call: Call) -> R:
        call.check()
        with self.memory_guard():
            if self._batcher:
                return self._batcher(work, item)
            self._calls.current = call
            cpu.use_threads(min(_THREADS_PER_SENTENCE, self._compute.threads))
            with torch.inference_mode():
                (result,) = work([item])
            return result

    def _decoded(self, parts: list[DecoderInput]) -> Iterator[Samples]:
        for index, samples in enumerate(self._decoder(parts)):
            # Some cards, such as the GTX 16 series, give NaNs from float16 convolutions.
            if self._dtype == torch.float16 and not np.isfinite(samples).all():
                self._runtime.note("Half precision gave invalid audio on this GPU. Using float32.")
                self._dtype = torch.float32
                self._decoder = self._new_decoder(weights.read(self.path)[1])
                yield from self._decoder(parts[index:])
                return
            yield samples

    def _new_decoder(self, stored: weights.Weights) -> BatchedDecoder:
        runtime = self._runtime
        # On a CPU, activations stay in float32 and only large matrix multiplications do not.
        between = torch.float32 if runtime.device.type == "cpu" else self._dtype
        decoder = Decoder(
            stored, runtime.device, between, self._dtype, partial(self._new_resblocks, between)
        )
        return BatchedDecoder(decoder, runtime, self._frames)

    def _new_resblocks(self, dtype: torch.dtype, resblocks: dict[str, ResBlock]) -> ResBlocks:
        runtime = self._runtime
        if self._tiling:
            self._kernels, make_layer = self._tiling.result()
            return TiledResBlocks(resblocks, make_layer, self._compute.threads, self._check)
        nvidia = runtime.device.type == "cuda" and not torch.version.hip
        if self._compute.fused and nvidia and dtype == torch.float16:
            try:
                self._kernels = "nvrtc"
                return FusedResBlocks(resblocks, runtime.device)
            except RuntimeError as error:
                runtime.note(f"The fused kernel is off, which is slower: {error!s:.200}")
        self._kernels = "torch"
        return PlainResBlocks(resblocks, runtime.device, dtype)

    def _check(self) -> None:
        self._calls.current.check()
