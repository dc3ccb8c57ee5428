"""Greedy TDT decoding in torch, for a batch of windows at once."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from studio.engines.parakeet.boosting import Trie
from studio.engines.parakeet.checkpoint import MAX_FRAMES, Checkpoint
from studio.engines.parakeet.tokens import Token
from studio.engines.parakeet.torch_encoder import affine
from studio.runtime.graphs import Graphed
from studio.runtime.runtime import Runtime
from studio.runtime.weights import Weights

# Steps in one CUDA graph. After each run of it, the CPU waits to see whether all rows have ended.
_STEPS = 16


class Transducer:
    """The prediction and joint networks."""

    def __init__(self, weights: Weights, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self._embeddings, lstm = weights["decoder.embedding.weight"], weights.under("decoder.lstm")
        self._lstm = [
            (
                torch.cat([lstm[f"weight_ih_l{n}"], lstm[f"weight_hh_l{n}"]], dim=1),
                lstm[f"bias_ih_l{n}"] + lstm[f"bias_hh_l{n}"],
            )
            for n in range(checkpoint.predictor_layers)
        ]
        self._projection = affine(weights, "decoder.decoder_projector")
        self._head = affine(weights, "joint.head")

    def predict(self, tokens: Tensor, state: Tensor) -> Tensor:
        """The state after `tokens`: each layer's hidden and cell state, then the prediction."""
        x, parts = self._embeddings[tokens], []
        for n, layer in enumerate(self._lstm):
            gates = functional.linear(torch.cat([x, state[2 * n]], dim=1), *layer)
            input_gate, forget_gate, _, output_gate = gates.sigmoid().chunk(4, dim=1)
            candidate = gates.chunk(4, dim=1)[2].tanh()
            cell = torch.addcmul(forget_gate * state[2 * n + 1], input_gate, candidate)
            x = output_gate * cell.tanh()
            parts += [x, cell]
        return torch.stack([*parts, functional.linear(x, *self._projection)])

    def joint(self, encoded: Tensor, state: Tensor) -> Tensor:
        """The logits of the tokens, followed by those of the durations."""
        return functional.linear((encoded + state[-1]).relu_(), *self._head)


class BatchDecoder:
    """Decodes up to `rows` windows, each at its own frame, so none waits on another's blanks.

    Its tensors stay in place and its steps have no branches, so they run as a CUDA graph.
    """

    def __init__(self, runtime: Runtime, network: Transducer, rows: int, trie: Trie | None) -> None:
        self._network, self._checkpoint = network, network.checkpoint
        device, width = runtime.device, self._checkpoint.predictor_width
        self._rows = torch.arange(rows, device=device)
        self._durations = torch.tensor(self._checkpoint.durations, device=device)
        self._encoded = torch.zeros(rows, MAX_FRAMES, width, device=device)
        self._counters = torch.zeros(4, rows, dtype=torch.int64, device=device)
        self._lengths, self._frames, self._tokens_on_frame, self._trie_states = self._counters
        empty = torch.zeros(2 * self._checkpoint.predictor_layers, rows, width, device=device)
        self._initial = network.predict(torch.full_like(self._rows, self._checkpoint.blank), empty)
        self._state = self._initial.clone()
        arrays = (trie.starts, trie.tokens, trie.targets, trie.bonuses) if trie else ()
        self._trie = [torch.from_numpy(array).to(device) for array in arrays]
        self._run = Graphed(runtime, lambda: torch.stack([self._step() for _ in range(_STEPS)]))

    def __call__(self, encoded: Tensor, lengths: Tensor) -> list[list[Token]]:
        n_rows, n_frames, _ = encoded.shape
        self._encoded[:n_rows, :n_frames] = encoded
        self._counters.zero_()
        self._lengths[:n_rows] = lengths
        self._state.copy_(self._initial)
        runs = []
        while (self._frames < self._lengths).any():
            runs.append(self._run().clone())
        steps = torch.cat(runs).permute(2, 0, 1)[:n_rows].cpu().numpy()
        emitted = (row[row[:, 0] != self._checkpoint.blank] for row in steps)
        return [
            list(map(Token, *row[:, :3].T.astype(np.int64).tolist(), row[:, 3].tolist()))
            for row in emitted
        ]

    def _step(self) -> Tensor:
        """Each row's fields of a `Token`, as [4, rows]. A row that has ended gives blanks."""
        blank, frames = self._checkpoint.blank, self._frames
        encoded = self._encoded[self._rows, frames.clamp(max=MAX_FRAMES - 1)]
        joint = self._network.joint(encoded, self._state)
        logits, durations = joint[:, : blank + 1], self._durations[joint[:, blank + 1 :].argmax(1)]
        tokens = logits.argmax(1).masked_fill_(frames >= self._lengths, blank)
        emits = tokens != blank
        if self._trie:
            tokens = torch.where(emits, self._boosted(logits, emits), tokens)
        probabilities = logits.softmax(1).gather(1, tokens[:, None])[:, 0]
        result = torch.cat([torch.stack([tokens, frames, durations]), probabilities[None]])

        predicted = self._network.predict(tokens, self._state)
        torch.where(emits[:, None], predicted, self._state, out=self._state)
        self._tokens_on_frame += 1
        stays = emits & (durations == 0)
        stays &= self._tokens_on_frame < self._checkpoint.max_tokens_per_frame
        self._tokens_on_frame.masked_fill_(~stays, 0)
        frames += durations.clamp(min=1).masked_fill_(stays, 0)
        return result

    def _boosted(self, logits: Tensor, emits: Tensor) -> Tensor:
        """What `Trie.choose` does, for all rows. Only those that emit a token change state."""
        starts, arc_tokens, arc_targets, bonuses = self._trie
        states = self._trie_states
        targets = starts.expand_as(logits).scatter(1, arc_tokens[states], arc_targets[states])
        tokens = (logits + bonuses[targets])[:, :-1].argmax(1)
        torch.where(emits, targets[self._rows, tokens], states, out=states)
        return tokens
