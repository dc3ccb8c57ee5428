"""Random Voxtral checkpoints in the published layout, and transformers run on them."""

import base64
import json

import numpy as np
import torch
from safetensors.torch import save_file
from transformers import (
    VoxtralRealtimeConfig,
    VoxtralRealtimeFeatureExtractor,
    VoxtralRealtimeForConditionalGeneration,
)

from studio.engines.voxtral.stream import TokenStream

BOS, EOS, PAD, WORD = 1, 2, 32, 33
N_SPECIAL = 40
PIECES = [bytes([byte]) for byte in range(256)] + [f" w{n}".encode() for n in range(216)]
STEP, LOOKAHEAD, LEAD_IN = 1280, 40, 4
ROPE = {"rope_type": "default", "rope_theta": 1e6}

# As in the published model, the heads are together wider than the layer. The windows are short, so
# that a second of audio wraps both caches.
TINY = {
    "audio_config": {
        "hidden_size": 48,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "head_dim": 16,
        "sliding_window": 22,
        "rope_parameters": ROPE,
    },
    "text_config": {
        "vocab_size": N_SPECIAL + len(PIECES),
        "hidden_size": 48,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 16,
        "sliding_window": 12,
        "rope_parameters": ROPE,
    },
}
# Without these the audio hardly counts, and the model writes one token for ever.
_GAINS = {"embed_tokens": 0.5, "embedder": 4.0, "o_proj": 0.3, "projector": 2.0}
REAL_SIZE = {"audio_config": {"rope_parameters": ROPE}}


def random_model(sizes, seed=0):
    """Every norm and bias is random too, so that leaving one out shows."""
    torch.manual_seed(seed)
    config = VoxtralRealtimeConfig(**json.loads(json.dumps(sizes)))
    model = VoxtralRealtimeForConditionalGeneration(config).eval().requires_grad_(False)
    for name, weight in model.named_parameters():
        if name.endswith("bias"):
            weight.normal_(0, 0.1)
        elif weight.dim() == 1:
            weight.normal_(1, 0.1)
        else:
            gain = next((gain for part, gain in _GAINS.items() if part in name), 1.0)
            weight.normal_(0, gain * weight[0].numel() ** -0.5)
            if "embedder" in name or "projector.linear_2" in name:
                weight -= weight.mean(1, keepdim=True)
        weight.copy_(weight.bfloat16())
    # transformers stops at the end token, which this keeps from ever being chosen.
    model.get_input_embeddings().weight[EOS] = 0
    return model


def save(model, folder, lead_in=LEAD_IN):
    weights = {}
    for name, weight in model.state_dict().items():
        if "lm_head" not in name:
            name = name.removeprefix("model.").replace("language_model.model.", "language_model.")
            weights[name.replace("language_model.", "language_model.model.")] = weight.bfloat16()
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    model.config.save_pretrained(folder)
    features = VoxtralRealtimeFeatureExtractor().to_dict()
    (folder / "processor_config.json").write_text(json.dumps({"feature_extractor": features}))
    write_tekken(folder / "tekken.json", model.config.text_config.vocab_size, lead_in)
    return folder


def write_tekken(path, vocab_size, lead_in):
    names = {BOS: "<s>", EOS: "</s>", PAD: "[STREAMING_PAD]", WORD: "[STREAMING_WORD]"}
    pieces = PIECES + [f" x{n}".encode() for n in range(vocab_size)]
    tekken = {
        "config": {"default_vocab_size": vocab_size, "default_num_special_tokens": N_SPECIAL},
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(piece).decode()}
            for rank, piece in enumerate(pieces)
        ],
        "special_tokens": [
            {"rank": rank, "token_str": names.get(rank, f"<SPECIAL_{rank}>"), "is_control": True}
            for rank in range(N_SPECIAL)
        ],
        # This delay is not the model's, so reading it from here fails the tests.
        "audio": {"transcription_delay_ms": 960, "streaming_n_left_pad_tokens": lead_in},
    }
    path.write_text(json.dumps(tekken))
    return path


def babble(n_samples, seed=0):
    """Noise and tones that change every 40 ms, so that each step hears something new."""
    random = np.random.default_rng(seed)
    pitch, level = np.repeat(random.random((2, n_samples // 640 + 1)), 640, axis=1)[:, :n_samples]
    tone = np.sin(np.cumsum(0.03 + pitch**2))
    return (level**3 * (0.5 * tone + 0.02 * random.standard_normal(n_samples))).astype(np.float32)


def features(model, samples, center=True):
    made = VoxtralRealtimeFeatureExtractor()(
        samples, sampling_rate=16000, center=center, return_tensors="pt"
    )
    return made.input_features.to(model.device, model.dtype)


def _generate(model, input_features, lead_in, delay, **options):
    prompt = torch.tensor([[BOS] + [PAD] * (lead_in + delay)], device=model.device)
    output = model.generate(
        input_ids=prompt,
        attention_mask=torch.ones_like(prompt),
        input_features=input_features,
        num_delay_tokens=delay,
        do_sample=False,
        pad_token_id=11,
        output_logits=True,
        return_dict_in_generate=True,
        **options,
    )
    return output.sequences[0, prompt.shape[1] :].tolist(), torch.cat(output.logits).float()


def reference_offline(model, samples, lead_in, delay, **options):
    """Tokens and logits for a recording, padded as Mistral's tokenizer pads it."""
    right = -len(samples) % STEP + (delay + 1 + 10) * STEP
    padded = np.pad(samples, (lead_in * STEP, right))
    return _generate(model, features(model, padded), lead_in, delay, **options)


def reference_stream(model, samples, lead_in, delay, **options):
    """The same through the streaming interface, in its processor's chunks. No tail is added."""
    padded = np.pad(samples, (lead_in * STEP, 0))
    first = (lead_in + delay + 1) * STEP

    def chunks():
        yield features(model, padded[: first + LOOKAHEAD])
        for start in range(first, len(padded) - STEP - LOOKAHEAD + 1, STEP):
            # The extractor drops a chunk's last frame, which alone reads these zeros.
            chunk = np.pad(padded[start - 200 : start + STEP + LOOKAHEAD], (0, 160))
            yield features(model, chunk, center=False)

    return _generate(model, chunks(), lead_in, delay, **options)


def reference_forced(model, samples, lead_in, delay, tokens):
    """Logits for each of a stream's tokens in one pass, with no cache."""
    before = torch.tensor([[BOS] + [PAD] * (lead_in + delay) + tokens[:-1]], device=model.device)
    padded = np.pad(samples, (lead_in * STEP, (delay + 2) * STEP))
    heard = features(model, padded)[..., : 8 * before.shape[1]]
    output = model(input_ids=before, input_features=heard, num_delay_tokens=delay, use_cache=False)
    return output.logits[0, lead_in + delay :].float()


def forced_logits(engine, samples, delay, tokens):
    """Our logits for each of `tokens`, when those are what came before."""
    upcoming, logits = iter(tokens), []
    with engine.stepper(delay) as stepper:

        def choose(window, token):
            logits.append(engine.on_device(lambda: stepper.logits(window, token).float().clone()))
            return next(upcoming, PAD) if len(logits) > delay + 1 else PAD

        stream = TokenStream(choose, engine.network.framing, engine.tekken, delay)
        list(stream.push(samples))
        list(stream.drain())
    return torch.cat(logits[delay + 1 :][: len(tokens)])


def relative_error(got, wanted):
    return float((got - wanted).norm() / wanted.norm())
