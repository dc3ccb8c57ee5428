"""Whisper's network on a CPU, in 8-bit integers, through ONNX Runtime."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from studio.engines.base import EngineSpec
from studio.engines.whisper.alignment import likeness, softmax, token_starts
from studio.engines.whisper.backend import Decoded, Encoded
from studio.engines.whisper.checkpoint import Checkpoint
from studio.engines.whisper.convert import Sessions, open_sessions

Floats = NDArray[np.float32]


class _Writer:
    """A batch being decoded: each layer's keys and values, of the audio and of the text so far."""

    def __init__(self, graphs: Sessions, checkpoint: Checkpoint, states: Floats) -> None:
        self._decoder, self._length = graphs.decoder, 0
        names = [f"{part}{n}" for n in range(checkpoint.layers) for part in ("keys", "values")]
        heard = [f"{kind}_{name}" for name in names for kind in ("audio", "scale")]
        self._audio = dict(zip(heard, graphs.cross.run(heard, {"states": states}), strict=True))
        empty = np.zeros((len(states), checkpoint.heads, 0, checkpoint.head_size), np.float32)
        self._text = dict.fromkeys(names, empty)
        self._outputs = ["logits", "cross_attention", *(f"all_{name}" for name in names)]

    def read(self, tokens: NDArray[np.int64], wanted: Sequence[int]) -> tuple[Floats, Floats]:
        """Append tokens [rows, n]. Return the logits after the wanted ones, and the attention."""
        places = self._length + np.arange(tokens.shape[1])
        self._length += len(places)
        mask = np.where(np.arange(self._length) > places[:, None], -np.inf, 0).astype(np.float32)
        shared = {"positions": places, "mask": mask, "wanted": np.array(wanted)}
        own = {"tokens": tokens, **self._audio, **self._text}
        if len(places) == 1:
            logits, looks, *text = self._run(shared | own)
        else:
            # The attention in 8 bits takes several rows or several tokens, but not both.
            rows = ({name: x[n : n + 1] for name, x in own.items()} for n in range(len(tokens)))
            results = [self._run(shared | row) for row in rows]
            logits, looks, *text = map(np.concatenate, zip(*results, strict=True))
        self._text = dict(zip(self._text, text, strict=True))
        return logits, looks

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
        """The last row takes this one's place, so no other has to move."""
        for arrays in (self._audio, self._text):
            for name, array in arrays.items():
                array[row] = array[-1]
                arrays[name] = array[:-1]


class OnnxBackend:
    batch_size = 6
    short_input = True

    def __init__(self, spec: EngineSpec, checkpoint: Checkpoint) -> None:
        self._checkpoint, threads = checkpoint, spec.compute.threads
        # Encoding is bound by arithmetic and decoding by memory, so they go well side by side.
        self.parallel = min(2, threads)
        self._graphs = open_sessions(spec, checkpoint)

    def describe(self) -> dict[str, str]:
        return {"device": "cpu", "dtype": "int8", "notes": "ONNX Runtime"}

    def encode(self, features: Floats) -> Encoded:
        return self._graphs.encoder.run(None, {"features": features[None]})[0]

    def detect_language(self, encoded: Encoded, places: NDArray[np.int64]) -> Floats:
        writer = _Writer(self._graphs, self._checkpoint, encoded[places])
        logits, _ = writer.read(np.full((len(places), 1), self._checkpoint.start), [0])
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
        writer = _Writer(self._graphs, checkpoint, np.stack(encoded))
        logits, looks = writer.read(np.array(prompts), [first, len(prompt) - 1])
        no_speech = softmax(logits[:, 0])[:, checkpoint.no_speech].tolist()
        looks = looks[:, :, first:]
        tokens: list[list[int]] = [[] for _ in prompts]
        chances: list[list[float]] = [[] for _ in prompts]
        seen: list[list[Floats]] = [[] for _ in prompts]
        rows = list(range(len(prompts)))
        while rows:
            odds = softmax(logits[:, -1] + checkpoint.suppress)
            for at, row in reversed(list(enumerate(rows))):
                seen[row].append(looks[at, :, :, : n_positions[row]])
                token = int(odds[at].argmax())
                if token == checkpoint.end or len(tokens[row]) >= limit:
                    writer.drop(at)
                    rows[at] = rows[-1]
                    rows.pop()
                else:
                    tokens[row].append(token)
                    chances[row].append(odds[at, token])
            if rows:
                logits, looks = writer.read(np.array([tokens[row][-1:] for row in rows]), [0])
        # A token is written while the one before it is read.
        text = prompt.index(checkpoint.no_timestamps) - first
        starts = [token_starts(likeness(np.concatenate(row, axis=1))[text:]) for row in seen]
        logprobs = [np.log(row).tolist() for row in chances]
        return list(map(Decoded, tokens, logprobs, no_speech, starts))
