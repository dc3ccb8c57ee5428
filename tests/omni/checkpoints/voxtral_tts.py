"""Voxtral TTS: a Mistral, with the server's own acoustic transformer and codec."""

import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import torch
from transformers import MistralConfig, MistralModel
from vllm_omni.model_executor.models.voxtral_tts import (
    voxtral_tts_audio_generation as generation,
)
from vllm_omni.model_executor.models.voxtral_tts import voxtral_tts_audio_tokenizer as tokenizer

from tests.omni.checkpoints import mistral, parts
from tests.omni.checkpoints.parts import WIDTH

CARD = Path(__file__).parents[3] / "models" / "voxtral-tts.toml"
VOICE_FRAMES, END_OF_AUDIO = 6, 1
SMALL = {"head_dim": 16, "hidden_dim": 32, "n_heads": 2, "n_kv_heads": 2}
CODEBOOKS = {"semantic_codebook_size": 62, "acoustic_codebook_size": 21}
AUDIO_MODEL = CODEBOOKS | {
    "n_acoustic_codebook": 36,
    "audio_encoding_args": {"sampling_rate": 24000},
    "acoustic_transformer_args": SMALL
    | {"input_dim": WIDTH, "dim": WIDTH, "n_layers": 1, "n_decoding_steps": 2},
}
CODEC = SMALL | CODEBOOKS | {"dim": 32, "semantic_dim": 8}
CODEC |= {f"{side}_transformer_lengths_str": "1,1,1,1" for side in ("encoder", "decoder")}


def codec_weights(text):
    """As published, without the encoder that cloning would need."""
    audio = {"codec_args": CODEC, "audio_model_args": AUDIO_MODEL}
    config = SimpleNamespace(audio_config=audio, text_config=text)
    vllm_config = SimpleNamespace(model_config=SimpleNamespace(hf_config=config))
    codec = parts.randomise(tokenizer.VoxtralTTSAudioTokenizer(vllm_config=vllm_config))
    codec.quantizer.semantic_codebook.embedding_sum.normal_()
    own = codec.state_dict()
    own["output_proj.conv.parametrizations.weight.original0"] *= 0.1
    embeddings = own.pop("audio_token_embedding.embeddings.weight")
    return {"mm_audio_embeddings.audio_codebook_embeddings.embeddings.weight": embeddings / 6} | {
        f"audio_tokenizer.{name}": weight
        for name, weight in own.items()
        if not name.startswith(("input_proj.", "encoder_blocks."))
    }


def write(folder):
    torch.manual_seed(0)
    text = MistralConfig(**parts.STACK, vocab_size=mistral.VOCABULARY, head_dim=WIDTH)
    model = parts.randomise(MistralModel(text))
    acoustic = parts.randomise(generation.FlowMatchingAudioTransformer(AUDIO_MODEL))
    acoustic.semantic_codebook_output.weight[END_OF_AUDIO] *= 0.8
    weights = mistral.converted(model, text) | codec_weights(text)
    weights["mm_audio_embeddings.tok_embeddings.weight"] = model.embed_tokens.weight
    weights |= acoustic.state_dict(prefix="acoustic_transformer.")

    voices = [voice["id"] for voice in tomllib.loads(CARD.read_text("utf-8"))["voices"]]
    (folder / "voice_embedding").mkdir()
    for voice in voices:
        embedding = torch.randn(VOICE_FRAMES, WIDTH).bfloat16()
        torch.save(embedding, folder / "voice_embedding" / f"{voice}.pt")
    codec = CODEC | {"voice": {voice: index for index, voice in enumerate(voices)}}
    params = mistral.sizes(text) | {
        "model_type": "voxtral_tts",
        "multimodal": {"audio_model_args": AUDIO_MODEL, "audio_tokenizer_args": codec},
    }
    audio = {"sampling_rate": 24000, "voice_num_audio_tokens": dict.fromkeys(voices, VOICE_FRAMES)}
    mistral.write(folder, params, weights, audio)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
