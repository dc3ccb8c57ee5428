"""Qwen2.5-Omni, from transformers' classes."""

import json
import sys
from pathlib import Path

import torch
from transformers import Qwen2_5OmniConfig, Qwen2_5OmniForConditionalGeneration

from tests.omni.checkpoints import parts

TOKENS = {
    "audio_token": (151646, "<|AUDIO|>"),
    "audio_bos_token": (151647, "<|audio_bos|>"),
    "audio_eos_token": (151648, "<|audio_eos|>"),
    "vision_bos_token": (151652, "<|vision_bos|>"),
    "vision_eos_token": (151653, "<|vision_eos|>"),
    "image_token": (151655, "<|IMAGE|>"),
    "video_token": (151656, "<|VIDEO|>"),
}
SPEAKERS = {"Chelsie": 151872, "Ethan": 151870}
CODEC_END = 8294


def stack(**more):
    rope = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [16, 24, 24]}
    return parts.STACK | {"rope_parameters": rope, **more}


def write(folder):
    torch.manual_seed(0)
    parts.write_omni_processor(
        folder, TOKENS, processor_class="Qwen2_5OmniProcessor", patch_size=14, chunk_length=300
    )
    vision = {"depth": 2, "fullatt_block_indexes": [1], "tokens_per_second": 25}
    thinker = {
        "audio_config": dict(parts.AUDIO_ENCODER),
        "vision_config": parts.VISION_ENCODER | vision,
        "text_config": stack(tie_word_embeddings=False),
        "vision_start_token_id": 151652,
        "vision_end_token_id": 151653,
        "vision_token_id": 151654,
        "bos_token_id": parts.IM_START,
        "eos_token_id": parts.IM_END,
        "pad_token_id": parts.FIRST_SPECIAL,
    }
    dit = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 1, "emb_dim": 32}
    dit |= {"look_ahead_layers": [1], "look_backward_layers": [0], "enc_channels": [16] * 4 + [48]}
    config = Qwen2_5OmniConfig(
        thinker_config=thinker,
        talker_config=stack(embedding_size=parts.WIDTH),
        token2wav_config={"dit_config": dit, "bigvgan_config": {"upsample_initial_channel": 128}},
    )
    model = parts.randomise(Qwen2_5OmniForConditionalGeneration(config))
    parts.favour_ending(model.thinker.lm_head.weight)
    model.talker.codec_head.weight[CODEC_END] *= 2.5
    model.thinker.bfloat16()
    model.talker.bfloat16()
    model.save_pretrained(folder)
    # The server crashes unless its vocoder is declared to be in float32.
    written = json.loads((folder / "config.json").read_text())
    written["token2wav_config"]["dit_config"]["dtype"] = "float32"
    parts.write_json(folder / "config.json", written)
    speakers = {
        name: {"bos_token": token, "cond": torch.randn(1, 192), "ref_mel": torch.randn(1, 400, 80)}
        for name, token in SPEAKERS.items()
    }
    torch.save(speakers, folder / "spk_dict.pt")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
