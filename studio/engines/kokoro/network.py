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
from studio.engines.kokoro import cuda_lstm, tiling, weights
from studio.engines.kokoro.acoustics import AcousticFeatures, Prediction
from studio.engines.kokoro.batched_decoder import BatchedDecoder, DecoderInput, Filter
from studio.engines.kokoro.batched_predictor import BatchedPredictor, PredictorInput
from studio.engines.kokoro.batching import Batcher, PoolReservation, Work, max_frames
from studio.engines.kokoro.cuda_resblocks import CudaResBlocks
from studio.engines.kokoro.decoder import Decoder
from studio.engines.kokoro.low_rank import LowRank
from studio.engines.kokoro.pipeline import Pipeline
from studio.engines.kokoro.predictor import LSTM, ProsodyPredictor, plain_lstm
from studio.engines.kokoro.resblocks import PlainResBlocks, ResBlock, ResBlocks
from studio.engines.kokoro.styles import TIMBRE
from studio.engines.kokoro.tiled import TiledResBlocks
from studio.runtime import cpu
from studio.runtime.compute import Compute
from studio.runtime.runtime import Runtime
from studio.switches import is_off

T = TypeVar("T")
R = TypeVar("R")

# Outside the vocoder, further threads on one sentence mostly wait for each other.
_THREADS_PER_SENTENCE = 4
# Batches queued on the GPU, so that it stays busy while callers hold the GIL.
_DECODER_DEPTH = 3
_ADVICE = "Close other programs that use the GPU, or set STUDIO_DEVICE=cpu."


class Network:
    """Thread-safe. Concurrent calls are batched on a GPU, and run in parallel on a CPU."""

    def __init__(self, path: Path, compute: Compute, *, batched: bool | None = None) -> None:
        self.path, self._compute = path, compute
        batched = compute.device != "cpu" if batched is None else batched
        self._frames = max_frames(compute) if batched else 0
        self._runtime = runtime = Runtime(replace(compute, attention=("torch",)))
        # Apple's backend cannot be used from two threads at once, and Intel's is untried.
        fast = compute.fused and runtime.device.type in ("cuda", "cpu")
        # Whether a long text can go through pipelines of its own.
        self.has_bulk_path = batched and fast and not is_off("KOKORO_PIPELINE")
        self._filter_on_device = fast and not is_off("KOKORO_GPU_FILTERS")
        self._nvrtc = fast and runtime.device.type == "cuda" and not torch.version.hip
        self._lstm_kernel = (
            self._nvrtc
            and torch.cuda.get_device_capability(runtime.device) >= cuda_lstm.MIN_CAPABILITY
            and not is_off("KOKORO_LSTM_KERNEL")
        )
        self._half_failed = False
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
            stored, decoder = weights.read(path)
            predictor = ProsodyPredictor(stored, runtime.device, self._place_lstm)
            self._predictor = BatchedPredictor(predictor, runtime, self._frames)
            del stored
            self._decoder = self._new_decoder(decoder)
        self._thread = ThreadPoolExecutor(1, initializer=runtime.enter_thread)
        reserved = PoolReservation(runtime, self._frames).before
        self._decode, self._predict = (
            partial(reserved, self._decoded),
            partial(reserved, self._predictor),
        )
        # Decoding has priority. Meanwhile predictor inputs queue up, and a large batch of them
        # costs little more than a small one.
        self._batcher = Batcher(self._thread, self._decode, self._predict) if batched else None
        self._bulk_predict = Pipeline(
            ThreadPoolExecutor(1, initializer=self._enter_own_stream),
            self._predictor.in_bulk,
            self._predictor.first_batch_size,
            depth=1,
        )
        self._bulk_decode = Pipeline[DecoderInput, Samples](
            self._thread,
            partial(reserved, lambda parts: self._working_decoder().in_bulk(parts)),
            lambda parts: self._decoder.first_batch_size(parts),
            _DECODER_DEPTH,
        )

    def describe(self) -> dict[str, str]:
        facts = self._runtime.describe()
        kernels = f"{self._kernels}, LSTM" if self._lstm_kernel else self._kernels
        own = {"dtype": str(self._dtype).removeprefix("torch."), "kernels": kernels}
        return {key: facts[key] for key in facts if key not in ("attention", "sampler")} | own

    def memory_guard(self) -> AbstractContextManager[None]:
        return self._runtime.memory_guard("Kokoro", _ADVICE)

    def release_memory(self) -> None:
        self._thread.submit(self._runtime.release_memory).result()

    def predict(
        self, tokens: list[int], style: Samples, speed: float, call: Call, *, bulk: bool = False
    ) -> Prediction:
        """`bulk` trades latency for throughput, and needs `has_bulk_path`."""
        line = PredictorInput(tokens, style[TIMBRE:], speed)
        return self._run(self._predict, self._bulk_predict if bulk else None, line, call)

    def decode(
        self,
        acoustics: AcousticFeatures,
        style: Samples,
        call: Call,
        biases: Mapping[str, Samples] | None = None,
        low_rank: LowRank | None = None,
        filter: Filter | None = None,
        *,
        bulk: bool = False,
    ) -> Samples:
        """`biases` replace those of the model's AdaIN projections."""
        part = DecoderInput(acoustics, style[:TIMBRE], biases or {}, low_rank, filter)
        run = partial(self._run, self._decode, self._bulk_decode if bulk else None, part, call)
        half, samples = self._dtype == torch.float16, run()
        # Some cards, such as the GTX 16 series, give NaNs from float16 convolutions.
        if half and not np.isfinite(samples).all():
            self._half_failed = True
            return run()
        return samples

    def _run(self, work: Work[T, R], pipeline: Pipeline[T, R] | None, item: T, call: Call) -> R:
        call.check()
        with self.memory_guard():
            if pipeline:
                return pipeline(item, call)
            if self._batcher:
                return self._batcher(work, item)
            self._calls.current = call
            cpu.use_threads(min(_THREADS_PER_SENTENCE, self._compute.threads))
            with torch.inference_mode():
                (result,) = work([item])
            return result

    def _enter_own_stream(self) -> None:
        """The predictor's LSTMs leave most of a GPU idle, so they run beside the decoder."""
        self._runtime.enter_thread()
        if self._runtime.device.type == "cuda":
            stream = torch.cuda.Stream(priority=-1)
            stream.wait_stream(torch.cuda.default_stream())
            torch.cuda.set_stream(stream)

    def _decoded(self, parts: list[DecoderInput]) -> Iterator[Samples]:
        return self._working_decoder()(parts)

    def _working_decoder(self) -> BatchedDecoder:
        if self._half_failed and self._dtype == torch.float16:
            self._runtime.note("Half precision gave invalid audio on this GPU. Using float32.")
            self._dtype = torch.float32
            self._decoder = self._new_decoder(weights.read(self.path)[1])
        return self._decoder

    def _place_lstm(self, lstm: torch.nn.LSTM) -> LSTM:
        if self._lstm_kernel:
            try:
                return cuda_lstm.CudaLSTM(lstm, self._runtime.device)
            except (OSError, RuntimeError) as error:
                self._lstm_kernel = False
                self._runtime.note(f"The LSTM kernel is off, which is slower: {error!s:.200}")
        return plain_lstm(lstm, self._runtime.device)

    def _new_decoder(self, stored: weights.Weights) -> BatchedDecoder:
        runtime = self._runtime
        # On a CPU, activations stay in float32 and only large matrix multiplications do not.
        between = torch.float32 if runtime.device.type == "cpu" else self._dtype
        decoder = Decoder(
            stored, runtime.device, between, self._dtype, partial(self._new_resblocks, between)
        )
        return BatchedDecoder(decoder, runtime, self._frames, self._filter_on_device)

    def _new_resblocks(self, dtype: torch.dtype, resblocks: dict[str, ResBlock]) -> ResBlocks:
        runtime = self._runtime
        if self._tiling:
            self._kernels, make_layer = self._tiling.result()
            return TiledResBlocks(resblocks, make_layer, self._compute.threads, self._check)
        if self._nvrtc and dtype == torch.float16 and not is_off("KOKORO_VOCODER_KERNEL"):
            try:
                self._kernels = "nvrtc"
                return CudaResBlocks(resblocks, runtime.device)
            except (OSError, RuntimeError) as error:
                runtime.note(f"The fused kernel is off, which is slower: {error!s:.200}")
        self._kernels = "torch"
        return PlainResBlocks(resblocks, runtime.device, dtype)

    def _check(self) -> None:
        self._calls.current.check()
