"""Whisper's network on a CPU, quantised to int8, through ONNX Runtime."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from studio.engines.base import EngineSpec
from studio.engines.whisper.alignment import alignment_matrix, softmax, token_starts
from studio.engines.whisper.backend import Decoded, Encoded
from studio.engines.whisper.checkpoint import Checkpoint
from studio.engines.whisper.convert import Sessions, open_sessions

Floats = NDArray[np.float32]


class _DecoderState:
    """A batch being decoded: the KV caches of cross-attention and of self-attention."""

    def __init__(self, graphs: Sessions, checkpoint: Checkpoint, states: Floats) -> None:
        self._decoder, self._length = graphs.decoder, 0
        names = [f"{part}{n}" for n in range(checkpoint.layers) for part in ("keys", "values")]
        cross = [f"{kind}_{name}" for name in names for kind in ("audio", "scale")]
        self._cross = dict(zip(cross, graphs.cross.run(cross, {"states": states}), strict=True))
        empty = np.zeros((len(states), checkpoint.heads, 0, checkpoint.head_size), np.float32)
        self._past = dict.fromkeys(names, empty)
        self._outputs = ["logits", "cross_attention", *(f"all_{name}" for name in names)]

    def step(self, tokens: NDArray[np.int64], wanted: Sequence[int]) -> tuple[Floats, Floats]:
        """Append tokens [rows, n]. Return the logits at `wanted`, and the cross-attention."""
        positions = self._length + np.arange(tokens.shape[1])
        self._length += len(positions)
        mask = np.where(np.arange(self._length) > positions[:, None], -np.inf, 0).astype(np.float32)
        shared = {"positions": positions, "mask": mask, "wanted": np.array(wanted)}
        own = {"tokens": tokens, **self._cross, **self._past}
        if len(positions) == 1:
            logits, attention, *text = self._run(shared | own)
        else:
            # The int8 attention operator takes several rows or several tokens, but not both.
            rows = ({name: x[n : n + 1] for name, x in own.items()} for n in range(len(tokens)))
            results = [self._run(shared | row) for row in rows]
            logits, attention, *text = map(np.concatenate, zip(*results, strict=True))
        self._past = dict(zip(self._past, text, strict=True))
        return logits, attention

    def _run(self, given: dict[str, Any]) -> list[Floats]:
        binding = self._decoder.io_binding()
        for name in self._outputs:
            binding.bind_output(name)
        for name, array in given.items():
            binding.bind_cpu_input(name, array)
            if name.startswith("audio"):
                at = array.ctypes.data
                binding.bind_output(f"same_{name}", "cpu", 0, np.int8, array.shape, at)
        self._decoder.run_with_iobinding(binding)
        return [result.numpy() for result in binding.get_outputs()[: len(self._outputs)]]

    def drop(self, row: int) -> None:
        """Remove a finished row. The last row takes its place, so no other has to move."""
        for arrays in (self._cross, self._past):
            for name, array in arrays.items():
                array[row] = array[-1]
                arrays[name] = array[:-1]


class OnnxBackend:
    batch_size = 6
    short_input = True

    def __init__(self, spec: EngineSpec, checkpoint: Checkpoint) -> None:
        self._checkpoint, threads = checkpoint, spec.compute.threads
        # Encoding is compute-bound and decoding is memory-bound, so two batches overlap well.
        self.parallel = min(2, threads)
        self._graphs = open_sessions(spec, checkpoint)

    def describe(self) -> dict[str, str]:
        return {"device": "cpu", "dtype": "int8", "notes": "ONNX Runtime"}

    def encode(self, features: Floats) -> Encoded:
        return self._graphs.encoder.run(None, {"features": features[None]})[0]

    def detect_language(self, encoded: Encoded, positions: NDArray[np.int64]) -> Floats:
        state = _DecoderState(self._graphs, self._checkpoint, encoded[positions])
        logits, _ = state.step(np.full((len(positions), 1), self._checkpoint.start), [0])
        return logits[:, 0, list(self._checkpoint.languages.values())]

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
        state = _DecoderState(self._graphs, checkpoint, np.stack(encoded))
        logits, attention = state.step(np.array(prompts), [first, len(prompt) - 1])
        no_speech = softmax(logits[:, 0])[:, checkpoint.no_speech].tolist()
        attention = attention[:, :, first:]
        tokens: list[list[int]] = [[] for _ in prompts]
        chosen: list[list[float]] = [[] for _ in prompts]
        attended: list[list[Floats]] = [[] for _ in prompts]
        rows = list(range(len(prompts)))
        while rows:
            probabilities = softmax(logits[:, -1] + checkpoint.suppress)
            for at, row in reversed(list(enumerate(rows))):
                attended[row].append(attention[at, :, :, : n_positions[row]])
                token = int(probabilities[at].argmax())
                if token == checkpoint.end or len(tokens[row]) >= limit:
                    state.drop(at)
                    rows[at] = rows[-1]
                    rows.pop()
                else:
                    tokens[row].append(token)
                    chosen[row].append(probabilities[at, token])
            if rows:
                logits, attention = state.step(np.array([tokens[row][-1:] for row in rows]), [0])
        # A token's attention is that of the step whose input is the token before it.
        text = prompt.index(checkpoint.no_timestamps) - first
        starts = [
            token_starts(alignment_matrix(np.concatenate(row, axis=1))[text:]) for row in attended
        ]
        logprobs = [np.log(row).tolist() for row in chosen]
        return list(map(Decoded, tokens, logprobs, no_speech, starts))
