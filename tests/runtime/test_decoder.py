import json
from pathlib import Path

import pytest
import torch
import transformers
from huggingface_hub import snapshot_download

from studio.errors import ModelUnavailable
from studio.runtime.compute import Compute
from studio.runtime.decoder import Decoder
from studio.runtime.layer import Shape
from studio.runtime.runtime import Runtime
from studio.runtime.sampler import SamplerState
from tests.support import need

SMALL = {
    "hidden_size": 48,
    "intermediate_size": 80,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "vocab_size": 64,
}
FAMILIES = {
    "Qwen3": {},
    "Qwen2": {},
    "Llama": {"attention_bias": True, "mlp_bias": True},
    "Mistral": {"sliding_window": 5},
}

pytestmark = pytest.mark.usefixtures("no_cuda")


def load(folder, prefix=""):
    runtime = Runtime(Compute())
    weights = runtime.weights(folder)
    shape = Shape.from_config(json.loads((folder / "config.json").read_text()))
    return runtime, weights, Decoder(runtime, shape, weights.under(prefix) if prefix else weights)


def pair(family, folder):
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(**SMALL, **FAMILIES[family])
    theirs = getattr(transformers, f"{family}Model")(config).eval().requires_grad_(False)
    for name, tensor in theirs.named_parameters():
        tensor.normal_(1 if "norm" in name else 0, 0.2)
    theirs.save_pretrained(folder)
    runtime, _, ours = load(folder)
    return runtime, ours, lambda x: theirs(inputs_embeds=x).last_hidden_state


def test_trained_weights_give_the_greedy_tokens_of_transformers():
    try:
        files = ["*.json", "model.safetensors"]
        repo = "HuggingFaceTB/SmolLM2-135M-Instruct"
        folder = Path(snapshot_download(repo, allow_patterns=files, ignore_patterns="*/*"))
    except OSError as error:
        need(False, f"SmolLM2 cannot be downloaded: {error}")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    chat = [{"role": "user", "content": "What is the capital of France? Describe it."}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    theirs = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    ids = prompt["input_ids"]
    wanted = theirs.generate(**prompt, max_new_tokens=24, do_sample=False)[0, ids.shape[1] :]

    runtime, weights, decoder = load(folder, "model")
    table = weights["model.embed_tokens.weight"]
    cache, draws = decoder.new_cache(1, 128), SamplerState.empty(1, len(table), runtime.device)
    got = []
    for _ in wanted:
        ids = runtime.sample(decoder(table[ids], cache)[:, -1] @ table.T, draws)[None]
        got.append(int(ids))
    assert got == wanted.tolist()
    assert "Paris" in tokenizer.decode(got)


@pytest.mark.parametrize("as_under_graphs", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_rows_of_different_lengths_share_a_batch(family, as_under_graphs, tmp_path):
    runtime, ours, theirs = pair(family, tmp_path)
    runtime.graphs = as_under_graphs
    x = torch.randn(2, 14, 48)
    cache = ours.new_cache(2, 16)
    ours(x[:1, :3], cache.rows(0, 1))
    ours(x[1:, :9], cache.rows(1, 2))
    steps = [ours(torch.stack([x[0, 3 + n], x[1, 9 + n]])[:, None], cache) for n in range(5)]
    wanted = theirs(x)
    torch.testing.assert_close(
        torch.cat(steps, 1), torch.stack([wanted[0, 3:8], wanted[1, 9:]]), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("as_under_graphs", [False, True])
@pytest.mark.parametrize(("slots", "piece"), [(5, 1), (5, 4), (8, 1), (8, 4), (8, 30)])
def test_a_window_goes_on_past_its_cache(slots, piece, as_under_graphs, tmp_path):
    runtime, ours, theirs = pair("Mistral", tmp_path)
    runtime.graphs = as_under_graphs
    x, cache = torch.randn(2, 30, 48), ours.new_cache(2, slots)
    got = torch.cat([ours(part, cache) for part in x.split(piece, 1)], 1)
    torch.testing.assert_close(got, theirs(x), atol=1e-4, rtol=0)


def test_a_checkpoint_of_another_kind_is_refused(tmp_path):
    pair("Qwen3", tmp_path)
    with pytest.raises(ModelUnavailable, match=r"no tensor model\.layers\.0"):
        load(tmp_path, "model")
    with pytest.raises(ModelUnavailable, match="yarn rotary positions"):
        Shape.from_config({"rope_parameters": {"rope_type": "yarn"}})
