"""Whisper's network on a GPU of any make, through the shared runtime."""

import json
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from studio.engines.base import EngineSpec
from studio.engines.device_thread import DeviceThread
from studio.engines.whisper.alignment import likeness, token_starts
from studio.engines.whisper.backend import Encoded
from studio.engines.whisper.torch_network import Network
from studio.runtime.graphs import Graphed
from studio.runtime.runtime import Runtime
from studio.runtime.sampler import Draws

_POSITION_S = 0.02
# Steps between looks at the tokens, each of which waits for the device.
_BURST = 4
# One for a microphone and one for a file.
_KEPT_WRITERS = 2


class _Writer:
    """A batch being decoded. Its tensors stay in place, so its step is one graph."""

    def __init__(self, network: Network, audio: Tensor, suppress: Tensor) -> None:
        rows = audio.shape[2]
        self._network, self._suppress = network, suppress
        self.audio = torch.empty_like(audio)
        self._cache = network.new_cache(rows, network.max_positions)
        self._tokens = torch.zeros(rows, 1, dtype=torch.int64, device=audio.device)
        self._draws = Draws.empty(rows, network.vocabulary, audio.device)
        self._graph = Graphed(network.runtime, self._step)

    def start(self, audio: Tensor, prompts: Sequence[Sequence[int]]) -> None:
        tokens = torch.tensor(prompts, device=audio.device)
        self.audio.copy_(audio)
        self._cache.lengths.zero_()
        self._network.decode(tokens[:, :-1], self.audio, self._cache)
        self._tokens.copy_(tokens[:, -1:])

    def write(self, n_steps: int) -> list[list[int]]:
        return torch.stack([self._graph().clone() for _ in range(n_steps)], dim=1).tolist()

    def _step(self) -> Tensor:
        network = self._network
        logits = network.logits(network.decode(self._tokens, self.audio, self._cache)[:, 0])
        tokens = network.runtime.sample(logits, self._draws, self._suppress)
        self._tokens.copy_(tokens[:, None])
        return tokens


class TorchBackend:
    batch_size = 8
    # The device does one thing at a time, but one batch's features can be made meanwhile.
    parallel = 2

    def __init__(self, spec: EngineSpec) -> None:
        self._runtime = runtime = Runtime(spec.compute)
        # A graph is recorded for one length.
        self.short_input = not runtime.graphs
        advice = "Unload other models, or choose a smaller Whisper."
        self._on_device = DeviceThread(runtime, spec.model, advice)
        self._network = network = self._on_device(Network, runtime, spec.folder)
        config = json.loads((spec.folder / "generation_config.json").read_text(encoding="utf-8"))
        self._start, self._end = config["decoder_start_token_id"], config["eos_token_id"]
        self._no_timestamps = config["no_timestamps_token_id"]
        self._languages = {name[2:-2]: i for name, i in config.get("lang_to_id", {}).items()}
        upper_half = range(network.layers // 2, network.layers)
        self._alignment_heads = config.get("alignment_heads") or [
            (layer, head) for layer in upper_half for head in range(network.heads)
        ]
        suppress = torch.arange(network.vocabulary) > self._end
        suppress[config.get("suppress_tokens") or []] = True
        self._suppress = suppress.to(runtime.device)
        self._writers: list[_Writer] = []

    def describe(self) -> dict[str, str]:
        return self._runtime.describe()

    def encode(self, features: NDArray[np.float32]) -> Encoded:
        # A row fills a GPU, and between rows a microphone gets its turn.
        rows = [self._on_device(self._encode, row[None]) for row in features]
        return self._on_device(torch.cat, rows, 2)

    def detect_language(self, encoded: Encoded) -> list[dict[str, float]]:
        rows = self._on_device(self._detect_language, encoded)
        return [dict(zip(self._languages, row, strict=True)) for row in rows]

    def decode(
        self, encoded: Encoded, prompts: Sequence[Sequence[int]], max_tokens: int
    ) -> list[list[int]]:
        limit = min(max_tokens, self._network.max_positions - len(prompts[0]))
        writer = self._on_device(self._writer, encoded)
        self._on_device(writer.start, encoded, prompts)
        rows: list[list[int]] = [[] for _ in prompts]
        while len(rows[0]) < limit and not all(self._end in row for row in rows):
            burst = self._on_device(writer.write, min(_BURST, limit - len(rows[0])))
            rows = [row + more for row, more in zip(rows, burst, strict=True)]
        self._on_device(self._keep, writer)
        return [row[: row.index(self._end)] if self._end in row else row for row in rows]

    def align(
        self,
        encoded: Encoded,
        start: Sequence[int],
        tokens: Sequence[Sequence[int]],
        n_frames: Sequence[int],
    ) -> list[NDArray[np.float64]]:
        times: list[NDArray[np.float64]] = []
        for n, (row, heard) in enumerate(zip(tokens, n_frames, strict=True)):
            text = [*start, self._no_timestamps, *row, self._end]
            found = self._on_device(self._likeness, encoded[:, :, n : n + 1], text, heard // 2)
            # A token is written while the one before it is read.
            times.append(token_starts(found[len(start) : -1]).astype(np.float64) * _POSITION_S)
        return times

    def _encode(self, features: NDArray[np.float32]) -> Tensor:
        runtime = self._runtime
        return self._network.encode(torch.from_numpy(features).to(runtime.device, runtime.dtype))

    def _detect_language(self, audio: Tensor) -> list[list[float]]:
        network, rows = self._network, audio.shape[2]
        tokens = torch.full((rows, 1), self._start, device=audio.device)
        logits = network.logits(network.decode(tokens, audio, network.new_cache(rows, 1))[:, 0])
        return logits[:, list(self._languages.values())].float().softmax(1).tolist()

    def _writer(self, audio: Tensor) -> _Writer:
        for writer in self._writers:
            if writer.audio.shape == audio.shape:
                self._writers.remove(writer)
                return writer
        return _Writer(self._network, audio, self._suppress)

    def _keep(self, writer: _Writer) -> None:
        self._writers = [*self._writers, writer][-_KEPT_WRITERS:]

    def _likeness(self, audio: Tensor, text: list[int], n_positions: int) -> NDArray[np.float32]:
        queries: dict[int, Tensor] = {}
        tokens, cache = (
            torch.tensor([text], device=audio.device),
            self._network.new_cache(1, len(text)),
        )
        self._network.decode(tokens, audio, cache, queries.__setitem__)
        heads, heard = self._alignment_heads, slice(max(1, n_positions))
        q = torch.stack([queries[layer][0, :, head] for layer, head in heads])
        k = torch.stack([audio[layer, 0, 0, heard, head] for layer, head in heads])
        return likeness(q, k).cpu().numpy()
