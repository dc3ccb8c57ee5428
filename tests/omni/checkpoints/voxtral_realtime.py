"""Voxtral Realtime in both published formats: transformers' for our engine, Mistral's for vLLM."""

import sys
from pathlib import Path

from tests.engines.voxtral import checkpoint
from tests.omni.checkpoints import mistral

LEAD_IN = 32
_EMBEDDINGS = "mm_streams_embeddings.embedding_module."


def write(folder):
    wide = {"hidden_size": 128, "head_dim": 64}
    sizes = {
        "audio_config": checkpoint.TINY["audio_config"] | wide | {"sliding_window": 750},
        "text_config": checkpoint.TINY["text_config"] | wide | {"sliding_window": 8192},
    }
    model = checkpoint.random_model(sizes)
    config, parts = model.config, model.model
    embeddings = model.get_input_embeddings().weight
    # Only whole words are chosen. Random bytes are not UTF-8, which each decoder mends differently.
    embeddings[: mistral.N_SPECIAL + 256] /= 4
    checkpoint.save(model, folder, LEAD_IN)

    encoder = f"{_EMBEDDINGS}whisper_encoder."
    weights = mistral.converted(parts.language_model, config.text_config)
    weights |= mistral.converted(parts.audio_tower, config.audio_config, f"{encoder}transformer.")
    weights[f"{_EMBEDDINGS}tok_embeddings.weight"] = embeddings
    for index in (0, 1):
        convolution = getattr(parts.audio_tower.embedder, f"conv{index + 1}")
        for name, weight in convolution.state_dict().items():
            weights[f"{encoder}conv_layers.{index}.conv.{name}"] = weight
        linear = getattr(parts.multi_modal_projector, f"linear_{index + 1}")
        weights[f"{_EMBEDDINGS}audio_language_projection.{2 * index}.weight"] = linear.weight

    encoder_args = mistral.sizes(config.audio_config) | {
        "causal": True,
        "pos_embed": "rope",
        "sliding_window": config.audio_config.sliding_window,
        "audio_encoding_args": mistral.MEL | {"sampling_rate": 16000, "global_log_mel_max": 1.5},
    }
    whisper = {"encoder_args": encoder_args, "downsample_args": {"downsample_factor": 4}}
    params = mistral.sizes(config.text_config) | {
        "sliding_window": config.text_config.sliding_window,
        "max_position_embeddings": 16384,
        "ada_rms_norm_t_cond": True,
        "ada_rms_norm_t_cond_dim": 32,
        "multimodal": {"whisper_model_args": whisper},
    }
    audio = {
        "sampling_rate": 16000,
        "transcription_format": "streaming",
        "transcription_delay_ms": 80 * config.default_num_delay_tokens,
        "streaming_look_ahead_ms": 2.5,
        "streaming_look_back_ms": 52.5,
        "streaming_n_left_pad_tokens": LEAD_IN,
    }
    mistral.write(folder, params, weights, audio)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
