"""Whisper's network on a GPU of any make, through the shared runtime."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from studio.engines.base import EngineSpec
from studio.engines.whisper.alignment import SMOOTHING, token_starts
from studio.engines.whisper.backend import Decoded, Encoded
from studio.engines.whisper.checkpoint import Checkpoint
from studio.engines.whisper.torch_network import Network
from studio.runtime.device_thread import DeviceThread
from studio.runtime.graphs import Graphed
from studio.runtime.runtime import Runtime

# Decoder steps between checks for the end token, since each check waits for the device.
_BURST = 4
# Decoder states kept for reuse: one for a microphone, and one for each running batch of a file.
_KEPT_STATES = 3


class _DecoderState:
    """A batch being decoded. Its tensors stay in place, so a step is one CUDA graph."""

    def __init__(self, network: Network, checkpoint: Checkpoint, cross_kv: Tensor) -> None:
        rows, self._heads = cross_kv.shape[2], checkpoint.alignment_heads
        self._network, self._checkpoint = network, checkpoint
        self._suppress = torch.from_numpy(checkpoint.suppress).to(cross_kv.device)
        self.cross_kv = torch.empty_like(cross_kv)
        self._cache = network.new_cache(rows, checkpoint.max_positions)
        self._queries = {n: torch.zeros_like(self._cache.entries[0, 0]) for n, _ in self._heads}
        self._tokens = torch.zeros(rows, 1, dtype=torch.int64, device=cross_kv.device)
        self._graph = Graphed(network.runtime, self._step)

    def start(self, cross_kv: Tensor, prompts: Sequence[Sequence[int]], first: int) -> list[float]:
        """Prefill the prompts, and return each row's no-speech probability."""
        network, tokens = self._network, torch.tensor(prompts, device=cross_kv.device)
        self.cross_kv.copy_(cross_kv)
        self._cache.lengths.zero_()
        hidden = network.decode(tokens[:, :-1], self.cross_kv, self._cache, self._queries)
        self._tokens.copy_(tokens[:, -1:])
        probabilities = network.logits(hidden[:, first].contiguous()).float().softmax(1)
        return probabilities[:, self._checkpoint.no_speech].tolist()

    def generate(self, n_steps: int) -> NDArray[np.float32]:
        """Tokens and their log probabilities, as [2, rows, steps]."""
        return torch.stack([self._graph().clone() for _ in range(n_steps)], dim=2).cpu().numpy()

    def _step(self) -> Tensor:
        hidden = self._network.decode(self._tokens, self.cross_kv, self._cache, self._queries)
        logits = self._network.logits(hidden[:, 0]).float() + self._suppress
        logprobs, tokens = logits.log_softmax(1).max(1)
        self._tokens.copy_(tokens[:, None])
        return torch.stack([tokens.float(), logprobs])

    def alignment_matrix(self, row: int, text: slice, n_positions: int) -> NDArray[np.float32]:
        """`alignment.alignment_matrix`, computed on the device."""
        q = torch.stack([self._queries[n][row, text, head] for n, head in self._heads])
        k = torch.stack([self.cross_kv[n, 0, row, :n_positions, head] for n, head in self._heads])
        weights: Tensor = (q.float() @ k.float().mT * q.shape[-1] ** -0.5).softmax(-1)
        spread, mean = torch.std_mean(weights, dim=1, correction=0, keepdim=True)
        weights, reach = (weights - mean) / spread.clamp(min=1e-12), SMOOTHING // 2
        padded = torch.nn.functional.pad(weights, (reach, reach), mode="replicate")
        return padded.unfold(-1, SMOOTHING, 1).sort().values[..., reach].mean(0).cpu().numpy()


class TorchBackend:
    batch_size = 8
    # The device does one thing at a time, but one batch's features can be made meanwhile.
    parallel = 2

    def __init__(self, spec: EngineSpec, checkpoint: Checkpoint) -> None:
        self._runtime = runtime = Runtime(spec.compute)
        # A CUDA graph is recorded for one input length.
        self.short_input = not runtime.graphs
        advice = "Unload other models, or choose a smaller Whisper."
        self._on_device = DeviceThread(runtime, spec.model, advice)
        self._network = self._on_device(Network, runtime, spec.folder)
        self._checkpoint = checkpoint
        self._kept: list[_DecoderState] = []

    def describe(self) -> dict[str, str]:
        return self._runtime.describe()

    def encode(self, features: NDArray[np.float32]) -> Encoded:
        # One window saturates a GPU. Not batching lets live audio run between windows.
        return self._on_device(self._encode, features)

    def detect_language(
        self, encoded: Encoded, positions: NDArray[np.int64]
    ) -> NDArray[np.float32]:
        return self._on_device(self._detect_language, encoded, positions)

    def decode(
        self,
        encoded: Sequence[Encoded],
        prompts: Sequence[Sequence[int]],
        max_tokens: int,
        n_positions: Sequence[int],
    ) -> list[Decoded]:
        checkpoint, prompt = self._checkpoint, prompts[0]
        limit = min(max_tokens, checkpoint.max_positions - len(prompt))
        first = prompt.index(checkpoint.start)
        state, no_speech = self._on_device(self._start, encoded, prompts, first)
        generated = np.zeros((2, len(prompts), 0), np.float32)
        # One step past the limit gives the time at which the last token ends.
        while (n := generated.shape[2]) <= limit and not (generated[0] == checkpoint.end).any(
            1
        ).all():
            burst = self._on_device(state.generate, min(_BURST, limit + 1 - n))
            generated = np.concatenate([generated, burst], axis=2)
        results = []
        for row, (tokens, logprobs) in enumerate(generated[:, :, :limit].swapaxes(0, 1)):
            n = [*tokens, checkpoint.end].index(checkpoint.end)
            text = slice(first, len(prompt) + n)
            found = self._on_device(state.alignment_matrix, row, text, n_positions[row])
            # A token's attention is that of the step whose input is the token before it.
            starts = token_starts(found[prompt.index(checkpoint.no_timestamps) - first :])
            new = tokens[:n].astype(int).tolist()
            results.append(Decoded(new, logprobs[:n].tolist(), no_speech[row], starts))
        self._on_device(self._keep, state)
        return results

    def _encode(self, features: NDArray[np.float32]) -> Tensor:
        on_device = torch.from_numpy(features).to(self._runtime.device, self._runtime.dtype)
        return self._network.encode(on_device[None])[0]

    def _detect_language(self, states: Tensor, positions: NDArray[np.int64]) -> NDArray[np.float32]:
        network, rows = self._network, len(positions)
        cross_kv = network.cross_kv(states[torch.from_numpy(positions).to(states.device)])
        tokens = torch.full((rows, 1), self._checkpoint.start, device=cross_kv.device)
        logits = network.logits(network.decode(tokens, cross_kv, network.new_cache(rows, 1))[:, 0])
        return logits[:, list(self._checkpoint.languages.values())].float().cpu().numpy()

    def _start(
        self, states: Sequence[Tensor], prompts: Sequence[Sequence[int]], first: int
    ) -> tuple[_DecoderState, list[float]]:
        cross_kv = self._network.cross_kv(torch.stack(list(states)))
        state = next((kept for kept in self._kept if kept.cross_kv.shape == cross_kv.shape), None)
        self._kept = [kept for kept in self._kept if kept is not state]
        state = state or _DecoderState(self._network, self._checkpoint, cross_kv)
        return state, state.start(cross_kv, prompts, first)

    def _keep(self, state: _DecoderState) -> None:
        self._kept = [*self._kept, state][-_KEPT_STATES:]
