"""What 8 bits cost on trained weights: a chat model through the decoder that Qwen3-TTS uses.

`python -m benchmarks.qwen3_tts.perplexity FOLDER`, where FOLDER holds SmolLM2. The text is from
Python's language reference, which comes with Python.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics

import torch
from tokenizers import Tokenizer
from torch.nn import functional

from studio.hardware.probe import usable_cores
from studio.runtime.compute import Compute
from studio.runtime.decoder import Decoder
from studio.runtime.int8 import EightBitDecoder, EightBitLinear
from studio.runtime.layer import Shape
from studio.runtime.runtime import Runtime

TOPICS = ("objects", "naming", "exceptions", "calls", "import", "types", "assignment", "try")


@dataclass(frozen=True)
class Cost:
    n_tokens: int
    exact: float
    rounded: float
    # Kullback-Leibler, in nats a token.
    divergence: float
    same_first_choice: float


@torch.inference_mode()
def measure(folder: Path, texts: list[str], length: int) -> Cost:
    """Every product is in 8 bits, the last one's included."""
    runtime = Runtime(Compute(threads=usable_cores()))
    shape = Shape.from_config(json.loads((folder / "config.json").read_text()))
    weights = runtime.weights(folder).under("model")
    table, tokenizer = (
        weights["embed_tokens.weight"],
        Tokenizer.from_file(f"{folder}/tokenizer.json"),
    )
    plain, head = Decoder(runtime, shape, weights), EightBitLinear(table)
    small = EightBitDecoder(shape, weights, usable_cores())
    rows = []
    for text in texts:
        tokens = torch.tensor(tokenizer.encode(" ".join(text.split())).ids[: length + 1])
        x, wanted = table[tokens[None, :-1]], tokens[1:, None]
        exact = functional.linear(plain(x, plain.new_cache(1, length))[0], table).log_softmax(1)
        rounded = head(small(x, small.new_cache(1, length))[0]).log_softmax(1)
        columns = [-scores.gather(1, wanted)[:, 0] for scores in (exact, rounded)]
        columns += [(exact.exp() * (exact - rounded)).sum(1), exact.argmax(1) == rounded.argmax(1)]
        rows.append(torch.stack(columns, dim=1))
    means = torch.cat(rows).mean(0)
    return Cost(sum(map(len, rows)), *means[:2].exp().tolist(), *means[2:].tolist())


if __name__ == "__main__":
    cost = measure(Path(sys.argv[1]), [topics[name] for name in TOPICS], 512)
    print(f"{cost}: perplexity {cost.rounded / cost.exact - 1:+.2%}")
