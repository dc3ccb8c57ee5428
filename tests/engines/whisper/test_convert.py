"""Checkpoints convert alike, however transformers has saved them."""

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import WhisperConfig, WhisperForConditionalGeneration

from studio.engines.whisper.onnx_graphs import write


def graphs(checkpoint):
    (folder := checkpoint / "onnx").mkdir()
    write(checkpoint, folder, [[0, 1]])
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("form", ["sharded", "bfloat16", "bare", "output layer only"])
def test_every_form_of_a_checkpoint_gives_the_same_graphs(tmp_path, form):
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    sizes = {f"{part}_{key}": n for key, n in sizes.items() for part in ("encoder", "decoder")}
    model = WhisperForConditionalGeneration(WhisperConfig(d_model=16, **sizes)).bfloat16().float()
    plain, other = tmp_path / "plain", tmp_path / "other"
    model.save_pretrained(plain)
    if form == "sharded":
        model.save_pretrained(other, max_shard_size="1MB")
    elif form == "bfloat16":
        model.to(torch.bfloat16).save_pretrained(other)
    elif form == "bare":
        model.model.save_pretrained(other)
    else:
        model.config.save_pretrained(other)
        weights = load_file(plain / "model.safetensors")
        weights["proj_out.weight"] = weights.pop("model.decoder.embed_tokens.weight")
        save_file(weights, other / "model.safetensors")
    assert graphs(other) == graphs(plain)
