"""Qwen3-Omni, from transformers' classes."""

import sys
from pathlib import Path

import torch
from transformers import Qwen3OmniMoeConfig, Qwen3OmniMoeForConditionalGeneration

from tests.omni.checkpoints import parts
from tests.omni.checkpoints.parts import STACK

TOKENS = {
    "audio_token": (151675, "<|audio_pad|>"),
    "audio_bos_token": (151669, "<|audio_start|>"),
    "audio_eos_token": (151670, "<|audio_end|>"),
    "vision_bos_token": (151652, "<|vision_start|>"),
    "vision_eos_token": (151653, "<|vision_end|>"),
    "image_token": (151655, "<|image_pad|>"),
    "video_token": (151656, "<|video_pad|>"),
}
MEDIA = {
    "audio_token_id": 151675,
    "audio_start_token_id": 151669,
    "audio_end_token_id": 151670,
    "vision_start_token_id": 151652,
    "vision_end_token_id": 151653,
    "position_id_per_seconds": 13,
    "seconds_per_chunk": 2,
}
CODES = {
    "codec_pad_id": 2148,
    "codec_bos_id": 2149,
    "codec_eos_token_id": 2150,
    "codec_nothink_id": 2155,
    "codec_think_bos_id": 2156,
    "codec_think_eos_id": 2157,
}


def experts(**more):
    rope = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [24, 20, 20]}
    return STACK | {
        "num_experts": 4,
        "num_experts_per_tok": 2,
        "moe_intermediate_size": 64,
        "head_dim": 128,
        "max_position_embeddings": 65536,
        "rope_parameters": rope | {"interleaved": True, "mrope_interleaved": True},
        **more,
    }


def write(folder):
    torch.manual_seed(0)
    parts.write_omni_processor(
        folder, TOKENS, processor_class="Qwen3OmniMoeProcessor", patch_size=16
    )
    vision = {"depth": 3, "deepstack_visual_indexes": [0, 1, 2], "image_size": 768}
    thinker = {
        "audio_config": parts.AUDIO_ENCODER | {"downsample_hidden_size": 8},
        "vision_config": parts.VISION_ENCODER | vision | {"apply_vit_abs_pos_embed": True},
        "text_config": experts(vocab_size=152064, shared_expert_intermediate_size=0),
    }
    talker = {
        "text_config": experts(shared_expert_intermediate_size=64, norm_topk_prob=True),
        "code_predictor_config": STACK | {"num_hidden_layers": 1, "num_code_groups": 16},
        "num_code_groups": 16,
        "thinker_hidden_size": parts.WIDTH,
        "accept_hidden_layer": 1,
        "speaker_id": {"chelsie": 2301, "ethan": 2302, "aiden": 2303},
        "spatial_merge_size": 2,
    }
    vocoder = {"hidden_size": 32, "intermediate_size": 32, "decoder_dim": 32}
    vocoder |= {"num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2}
    config = Qwen3OmniMoeConfig(
        thinker_config=thinker | MEDIA,
        talker_config=talker | MEDIA | CODES,
        code2wav_config=vocoder,
    )
    model = parts.randomise(Qwen3OmniMoeForConditionalGeneration(config))
    parts.favour_ending(model.thinker.lm_head.weight)
    model.talker.codec_head.weight[CODES["codec_eos_token_id"]] *= 2.5
    # Keeps the waveform inside the clamp.
    model.code2wav.decoder[-1].conv.weight *= 0.02
    model.bfloat16().save_pretrained(folder)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
