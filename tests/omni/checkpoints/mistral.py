"""Mistral's own checkpoint format: `params.json`, `tekken.json` and `consolidated.safetensors`."""

import base64
import json
import re

from safetensors.torch import save_file

N_SPECIAL, VOCABULARY = 40, 512
_SPECIAL = {
    0: "<unk>", 1: "<s>", 2: "</s>", 3: "[INST]", 4: "[/INST]", 5: "[AVAILABLE_TOOLS]",
    6: "[/AVAILABLE_TOOLS]", 7: "[TOOL_RESULTS]", 8: "[/TOOL_RESULTS]", 9: "[TOOL_CALLS]",
    11: "<pad>", 14: "[PREFIX]", 15: "[MIDDLE]", 16: "[SUFFIX]",
    17: "[SYSTEM_PROMPT]", 18: "[/SYSTEM_PROMPT]", 19: "[TOOL_CONTENT]",
    24: "[AUDIO]", 25: "[BEGIN_AUDIO]", 32: "[STREAMING_PAD]", 33: "[STREAMING_WORD]",
    34: "[TRANSCRIBE]", 35: "[REPEAT_AUDIO_TEXT]", 36: "[NEXT_AUDIO_TEXT]",
}  # fmt: skip
# From transformers' names within a layer.
_NAMES = {
    r"self_attn\.([qkvo])_proj": r"attention.w\1",
    r"mlp\.gate_proj": "feed_forward.w1",
    r"mlp\.down_proj": "feed_forward.w2",
    r"mlp\.up_proj": "feed_forward.w3",
    r"input_layernorm|self_attn_layer_norm": "attention_norm",
    r"post_attention_layernorm|final_layer_norm": "ffn_norm",
    r"ada_rms_norm\.linear1": "ada_rms_norm_t_cond.0",
    r"ada_rms_norm\.linear2": "ada_rms_norm_t_cond.2",
}
MEL = {"num_mel_bins": 128, "hop_length": 160, "window_size": 400}


def converted(stack, config, prefix=""):
    """The layers and last norm of a transformers model, under Mistral's names."""
    weights = {f"{prefix}norm.weight": stack.norm.weight}
    for name, weight in stack.layers.state_dict().items():
        if re.search(r"[qk]_proj", name):
            # Mistral's RoPE rotates neighbouring channels, and transformers' the two halves.
            weight = (
                weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
            )
        for pattern, replacement in _NAMES.items():
            name = re.sub(pattern, replacement, name)
        weights[f"{prefix}layers.{name}"] = weight
    return weights


def sizes(config):
    return {
        "dim": config.hidden_size,
        "n_layers": config.num_hidden_layers,
        "head_dim": config.head_dim,
        "hidden_dim": config.intermediate_size,
        "n_heads": config.num_attention_heads,
        "n_kv_heads": config.num_key_value_heads,
        "norm_eps": config.rms_norm_eps,
        "rope_theta": 1e6,
        "vocab_size": VOCABULARY,
    }


def write(folder, params, weights, audio):
    """`audio` is the tokenizer's section of that name. Its text tokens are bytes, then words."""
    (folder / "params.json").write_text(json.dumps(params | {"tied_embeddings": True}))
    weights = {name: weight.bfloat16().contiguous().clone() for name, weight in weights.items()}
    save_file(weights, folder / "consolidated.safetensors")
    pieces = [bytes([byte]) for byte in range(256)]
    pieces += [f" w{n}".encode() for n in range(VOCABULARY - N_SPECIAL - 256)]
    tekken = {
        "config": {
            "pattern": r" ?\S+|\s+",
            "num_vocab_tokens": len(pieces),
            "default_vocab_size": VOCABULARY,
            "default_num_special_tokens": N_SPECIAL,
            "version": "v7",
        },
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(piece).decode(), "token_str": None}
            for rank, piece in enumerate(pieces)
        ],
        "special_tokens": [
            {"rank": rank, "token_str": _SPECIAL.get(rank, f"<SPECIAL_{rank}>"), "is_control": True}
            for rank in range(N_SPECIAL)
        ],
        "audio": {"frame_rate": 12.5, "audio_encoding_config": MEL, **audio},
    }
    (folder / "tekken.json").write_text(json.dumps(tekken))
