"""Whisper on torch at the size of large-v3-turbo, with random weights, beside transformers."""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from transformers import GenerationMixin, WhisperConfig, WhisperForConditionalGeneration

from benchmarks.measure import arguments, timed_ms
from studio.engines.base import EngineSpec
from studio.engines.whisper.torch_backend import TorchBackend

START, NO_TIMESTAMPS, END = [50258, 50259, 50360], 50364, 50257
N_TOKENS = 100


def random_checkpoint(folder: Path, tiny: bool) -> WhisperForConditionalGeneration:
    width, heads, layers = (64, 2, 2) if tiny else (1280, 20, 32)
    config = WhisperConfig(
        vocab_size=51866,
        num_mel_bins=128,
        d_model=width,
        encoder_layers=layers,
        decoder_layers=4,
        encoder_attention_heads=heads,
        decoder_attention_heads=heads,
        encoder_ffn_dim=4 * width,
        decoder_ffn_dim=4 * width,
    )
    model = WhisperForConditionalGeneration(config).eval().requires_grad_(False)
    for name, weight in model.named_parameters():
        # Strong positions keep the tokens from all being the same.
        weight.copy_((weight * (50 if "decoder.embed_positions" in name else 1)).bfloat16())
    model.save_pretrained(folder)
    generation = {
        "decoder_start_token_id": START[0],
        "eos_token_id": END,
        "no_timestamps_token_id": NO_TIMESTAMPS,
        "lang_to_id": {"<|en|>": 50259, "<|de|>": 50261},
        "alignment_heads": [[2, 0], [2, 1], [3, 0], [3, 1]],
        "suppress_tokens": [END],
    }
    (folder / "generation_config.json").write_text(json.dumps(generation))
    return model


def peer_decode(model: WhisperForConditionalGeneration, features: torch.Tensor) -> torch.Tensor:
    """The generic loop, without the language and timestamp handling that Whisper's own adds."""
    prompt = torch.tensor([[*START, NO_TIMESTAMPS]] * len(features), device=model.device)
    generate = partial(GenerationMixin.generate, model)
    return generate(
        features, decoder_input_ids=prompt, min_new_tokens=N_TOKENS, max_new_tokens=N_TOKENS
    )


def main() -> None:
    compute, tiny = arguments(__doc__)
    with tempfile.TemporaryDirectory() as name:
        with torch.device(compute.device):
            peer = random_checkpoint(folder := Path(name), tiny)
        backend = TorchBackend(EngineSpec("whisper", folder, folder, compute))
    features = np.random.default_rng(0).standard_normal((8, 128, 3000), np.float32)
    on_device, prompt = torch.tensor(features, device=compute.device), [*START, NO_TIMESTAMPS]

    rows = backend.decode(backend.encode(features), [prompt] * 8, N_TOKENS)
    before = torch.tensor([prompt + row[:-1] for row in rows], device=compute.device)
    truth = peer(on_device, decoder_input_ids=before).logits[:, 3:, :END]
    peer, on_device = peer.bfloat16(), on_device.bfloat16()
    theirs = peer(on_device, decoder_input_ids=before).logits[:, 3:, :END]
    # The backend gives tokens only, so they are judged by how often float32 agrees.
    for name, tokens in (("studio", truth.new_tensor(rows)), ("transformers", theirs.argmax(-1))):
        print(f"Same token as float32, {name}: {(tokens == truth.argmax(-1)).float().mean():.1%}")
    print(f"{len({token for row in rows for token in row})} different tokens")

    for n in (1, 8):
        encoded = backend.encode(features[:n])
        parts = {
            "encode": lambda n=n: backend.encode(features[:n]),
            "language": lambda e=encoded: backend.detect_language(e),
            "decode": lambda e=encoded, n=n: backend.decode(e, [prompt] * n, N_TOKENS),
            "align": lambda e=encoded, n=n: backend.align(e, START, rows[:n], [2500] * n),
            "transformers, encode and decode": lambda n=n: peer_decode(peer, on_device[:n]),
        }
        for what, work in parts.items():
            print(f"{n} x 30 s, {N_TOKENS} tokens, {what}: {timed_ms(work, 3):.1f} ms", flush=True)
    lengths = iter(range(1, 99))
    unseen = timed_ms(lambda: backend.decode(encoded, [[1] * next(lengths) + prompt] * 8, 1))
    print(f"A prompt of a new length: {unseen:.1f} ms")
    print(backend.describe())


if __name__ == "__main__":
    main()
