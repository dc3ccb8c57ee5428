"""The chat engine at the size of Qwen3 1.7B, with random weights, beside transformers."""

import tempfile
from pathlib import Path

import torch
from transformers import Qwen3ForCausalLM

from benchmarks.measure import arguments, compare, timed_ms
from studio.engines.base import Call, EngineSpec
from studio.engines.chat import Engine
from studio.engines.protocols.chat import ChatRequest, Turn
from studio.runtime.sampler import Sampling
from tests.engines.chat.checkpoint import QWEN3_1_7B, TINY, random_checkpoint

N_TOKENS = 64


def main() -> None:
    compute, tiny = arguments(__doc__)
    with tempfile.TemporaryDirectory() as name:
        with torch.device(compute.device):
            exact = random_checkpoint(TINY if tiny else QWEN3_1_7B, folder := Path(name))
        peer = Qwen3ForCausalLM.from_pretrained(folder, dtype=torch.bfloat16).to(compute.device)
        engine = Engine(EngineSpec("chat", folder, folder, compute))
    engine.runtime.wait()
    engine.runtime.activate()
    generator = engine.generator

    # The cache grows at 512, midway through the forced tokens.
    text = torch.randint(256, (1, 544), device=compute.device)
    tokens = text[0].tolist()
    engine.on_device(generator.start, [0], Sampling())
    engine.on_device(generator.read, tokens[:-N_TOKENS])
    ours = [engine.on_device(generator.logits, token).clone() for token in tokens[-N_TOKENS:]]
    with torch.inference_mode():
        compare(torch.cat(ours), *(model(text).logits[0, -N_TOKENS:] for model in (peer, exact)))

    questions = (f"{n} " + "word " * (12 + n % 7) for n in range(99))

    def answer(n_tokens: int) -> None:
        request = ChatRequest((Turn("user", next(questions)),), max_tokens=n_tokens, seed=0)
        # The last output says that the limit was reached, so no answer ended early.
        assert f"{n_tokens} tokens" in list(engine.chat(request, Call()))[-1].message

    def peer_answer(n_tokens: int) -> None:
        peer.generate(
            text[:, :100], do_sample=True, min_new_tokens=n_tokens, max_new_tokens=n_tokens
        )

    for what, work in (("studio", answer), ("transformers", peer_answer)):
        first, whole = (timed_ms(lambda n=n, work=work: work(n), 3) for n in (1, N_TOKENS + 1))
        print(f"{what}: first token {first:.1f} ms, then {(whole - first) / N_TOKENS:.2f} ms each")
    print(engine.describe())


if __name__ == "__main__":
    main()
