"""Parakeet checkpoints with random weights, in transformers' format but made without it."""

import json
import string
from itertools import product
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

DURATIONS = [0, 1, 2, 3, 4]
TINY = {"layers": 2, "width": 64, "heads": 2, "channels": 16, "predictor": 32, "blank": 80}
FULL = {"layers": 24, "width": 1024, "heads": 8, "channels": 256, "predictor": 640, "blank": 8192}
# With these biases, the tiny model writes words, blanks and several durations.
VARIED = dict.fromkeys(range(69, 80), 0.7) | {80: 2.0, 81: -1.0}


def _shapes(layers: int, width: int, heads: int, channels: int, predictor: int, blank: int) -> dict:
    biased = {
        "encoder.subsampling.linear": (width, 16 * channels),
        **{f"encoder.subsampling.layers.{n}": (channels, 1, 3, 3) for n in (0, 2, 5)},
        **{f"encoder.subsampling.layers.{n}": (channels, channels, 1, 1) for n in (3, 6)},
        "encoder_projector": (predictor, width),
        "decoder.decoder_projector": (predictor, predictor),
        "joint.head": (blank + 1 + len(DURATIONS), predictor),
    }
    shapes = {"decoder.embedding.weight": (blank + 1, predictor)}
    for name in ("ih_l0", "hh_l0", "ih_l1", "hh_l1"):
        shapes[f"decoder.lstm.weight_{name}"] = (4 * predictor, predictor)
        shapes[f"decoder.lstm.bias_{name}"] = (4 * predictor,)
    norms = ("feed_forward1", "self_att", "conv", "feed_forward2", "out")
    projections = ("q", "k", "v", "o", "relative_k")
    layer = {
        **{f"feed_forward{n}.linear1.weight": (4 * width, width) for n in (1, 2)},
        **{f"feed_forward{n}.linear2.weight": (width, 4 * width) for n in (1, 2)},
        **{f"self_attn.{name}_proj.weight": (width, width) for name in projections},
        **{f"self_attn.bias_{name}": (heads, width // heads) for name in "uv"},
        "conv.pointwise_conv1.weight": (2 * width, width, 1),
        "conv.depthwise_conv.weight": (width, 1, 9),
        "conv.pointwise_conv2.weight": (width, width, 1),
        "conv.norm.running_mean": (width,),
        "conv.norm.running_var": (width,),
    }
    for prefix in (f"encoder.layers.{n}" for n in range(layers)):
        shapes |= {f"{prefix}.{name}": shape for name, shape in layer.items()}
        biased |= {
            f"{prefix}.{name}": (width,) for name in ("conv.norm", *map("norm_{}".format, norms))
        }
    for name, shape in biased.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes


def _tokenizer(blank: int) -> Tokenizer:
    """Single characters, then pairs of letters that start a word, then triples of which half do."""
    letters = string.ascii_lowercase
    longer = ["▁" + "".join(pair) for pair in product(letters, repeat=2)]
    longer += (start + "".join(p) for p in product(letters, repeat=3) for start in ("▁", ""))
    pieces = ["<unk>", "<|nospeech|>", *"▁.,¿'", *string.digits, *string.ascii_letters]
    pieces += longer[: blank - len(pieces)]
    tokenizer = Tokenizer(models.BPE({p: n for n, p in enumerate(pieces)}, [], unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return tokenizer


def write(folder: Path, size: dict[str, int], favoured: dict[int, float], gain: float = 1) -> Path:
    """`favoured` is added to the joint network's biases, which sets the rate of tokens.

    `gain` scales the prediction network's weights. Without it, a deep model repeats one token.
    """
    generator, weights = torch.Generator().manual_seed(0), {}
    for name, shape in _shapes(**size).items():
        values = torch.randn(shape, generator=generator)
        if len(shape) > 1:
            weights[name] = values * (1 if "embedding" in name else values[0].numel() ** -0.5)
        else:
            weights[name] = values / 10 + (1 if name.endswith(("weight", "var")) else 0)
    for name in ("lstm.weight_ih_l0", "lstm.weight_ih_l1", "decoder_projector.weight"):
        weights[f"decoder.{name}"] *= gain
    for index, bonus in favoured.items():
        weights["joint.head.bias"][index] += bonus
    encoder = {
        "model_type": "parakeet_encoder",
        "num_mel_bins": 128,
        "num_hidden_layers": size["layers"],
        "hidden_size": size["width"],
        "intermediate_size": 4 * size["width"],
        "num_attention_heads": size["heads"],
        "subsampling_conv_channels": size["channels"],
        "subsampling_factor": 8,
        **dict.fromkeys(("attention_bias", "convolution_bias", "scale_input"), False),
    }
    config = {
        "model_type": "parakeet_tdt",
        "encoder_config": encoder,
        "num_decoder_layers": 2,
        "decoder_hidden_size": size["predictor"],
        "blank_token_id": size["blank"],
        "vocab_size": size["blank"] + 1,
        "durations": DURATIONS,
        "max_symbols_per_step": 10,
    }
    folder.mkdir(parents=True, exist_ok=True)
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    _tokenizer(size["blank"]).save(str(folder / "tokenizer.json"))
    return folder
