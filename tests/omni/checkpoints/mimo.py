"""MiMo-Audio: a Qwen2 with two small transformers for audio codes, and its audio tokenizer."""

import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import Qwen2Config, Qwen2ForCausalLM, Qwen2Model
from vllm_omni.model_executor.models.mimo_audio.config_mimo_audio import MiMoAudioTokenizerConfig
from vllm_omni.model_executor.models.mimo_audio.modeling_audio_tokenizer import MiMoAudioTokenizer

from tests.omni.checkpoints import parts
from tests.omni.checkpoints.parts import WIDTH

NAMES = ["sosp", "eosp", "empty", "Human", "SpeechLM", "sostm", "eostm", "eot"]
IDS = {name: index for index, name in enumerate(NAMES, 151665)}
CODEBOOKS = [1024] * 2 + [128] * 6
LOCAL = 32
TEXT = parts.STACK | {
    "vocab_size": 151680,
    "max_position_embeddings": 8192,
    "tie_word_embeddings": False,
}


def language_model():
    weights = parts.randomise(Qwen2ForCausalLM(Qwen2Config(**TEXT))).state_dict()
    head = weights["lm_head.weight"]
    parts.favour_ending(head, IDS["eostm"], gain=2.2)
    # Audio comes only at <|empty|>. A direction that every embedding shares favours that token.
    head[IDS["empty"]].normal_(0, 2 * WIDTH**-0.5)
    weights["model.embed_tokens.weight"][:, 0] = 1
    # Every spoken answer starts with audio.
    weights["model.embed_tokens.weight"][IDS["sostm"], 0] = 10
    head[:, 0], head[IDS["empty"], 0] = 0, 1.5
    local = Qwen2Config(
        vocab_size=8,
        hidden_size=LOCAL,
        intermediate_size=4 * LOCAL,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=2,
    )
    for prefix in ("local_transformer", "input_local_transformer"):
        for name, weight in parts.randomise(Qwen2Model(local)).state_dict().items():
            if "embed_tokens" not in name:
                weights[f"{prefix}.{name}"] = weight
    for index, size in enumerate(CODEBOOKS):
        for prefix in ("local_transformer_lm_heads", "speech_embeddings"):
            weights[f"{prefix}.{index}.weight"] = 0.2 * torch.randn(size + 1, LOCAL)
    weights["speech_group_downcast.weight"] = 0.05 * torch.randn(WIDTH, 4 * LOCAL)
    weights["hidden_states_downcast.weight"] = 0.1 * torch.randn(LOCAL, WIDTH)
    return {name: weight.bfloat16().contiguous() for name, weight in weights.items()}


def write_audio_tokenizer(folder):
    config = MiMoAudioTokenizerConfig(
        avg_pooler=2,
        d_model=32,
        encoder_layers=2,
        encoder_skip_layer_id=1,
        encoder_attention_heads=2,
        encoder_ffn_dim=32,
        decoder_layers=1,
        decoder_attention_heads=2,
        decoder_ffn_dim=32,
        nfft=960,
        window_size=960,
        n_mels=128,
        vocoder_dim=32,
        vocoder_intermediate_dim=32,
        vocoder_num_layers=1,
        vocoder_attention_heads=2,
        num_quantizers=20,
        codebook_size=CODEBOOKS + [128] * 12,
        scale_embedding=False,
    )
    weights = {name: w.clone() for name, w in MiMoAudioTokenizer(config).state_dict().items()}
    for name, weight in weights.items():
        if name.endswith("embed"):
            weight.normal_()
        elif name.endswith("inited"):
            weight.fill_(1)
    config.save_pretrained(folder)
    save_file(weights, folder / "model.safetensors")


def write(folder):
    torch.manual_seed(0)
    parts.write_tokenizer(folder, {index: f"<|{name}|>" for name, index in IDS.items()})
    save_file(language_model(), folder / "model.safetensors")
    config = {
        "architectures": ["MiMoAudioModel"],
        "model_type": "qwen2",
        "dtype": "bfloat16",
        "rope_theta": 640000,
        "head_dim": WIDTH,
        "hidden_act": "silu",
        "rms_norm_eps": 1e-6,
        "eos_token_id": parts.IM_END,
        "group_size": 4,
        "audio_channels": len(CODEBOOKS),
        "local_dim": LOCAL,
        "local_layers": 1,
        "local_attn_heads": 2,
        "local_ffn_dim": 4 * LOCAL,
        "input_local_layers": 1,
        "input_local_dim": LOCAL,
        "input_full_attention": True,
        "speech_vocab_size": "-".join(str(size + 1) for size in CODEBOOKS),
        "speech_zeroemb_idx": "-".join(map(str, CODEBOOKS)),
        "delay_pattern": "-".join(map(str, range(len(CODEBOOKS)))),
    }
    parts.write_json(folder / "config.json", TEXT | config)
    write_audio_tokenizer(folder / "companion")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
