"""Ming-flash-omni: the thinker at the top, and the talker with its VAE and preset voice below."""

import sys
from pathlib import Path

import soundfile
import torch
from safetensors.torch import save_file
from torch import nn
from transformers import AutoTokenizer, Qwen2Config, Qwen2Model
from transformers.models.qwen3_vl_moe import Qwen3VLMoeVisionConfig, Qwen3VLMoeVisionModel
from vllm_omni.model_executor.models.common.ming.aggregator import Aggregator
from vllm_omni.model_executor.models.common.ming.audio_vae import AudioVAE, AudioVAEConfig
from vllm_omni.model_executor.models.ming_flash_omni.audio_encoder import WhisperAudioEncoder
from vllm_omni.model_executor.models.ming_flash_omni.talker_module import CFM, DiT

from tests.omni.checkpoints import parts
from tests.omni.checkpoints.parts import WIDTH

# Each media token, under the configuration's name for it.
MEDIA = {
    "image_patch_token": "<imagePatch>",
    "image_start_token": "<image>",
    "image_end_token": "</image>",
    "video_patch_token": "<framePatch>",
    "video_start_token": "<video>",
    "video_end_token": "</video>",
    "audio_patch_token": "<audioPatch>",
    "audio_start_token": "<audio>",
    "audio_end_token": "</audio>",
}
OTHERS = ["<IMAGE>", "<VIDEO>", "<AUDIO>", "<|vision_start|>", "<|vision_pad|>", "<|vision_end|>"]
IDS = {text: index for index, text in enumerate([*MEDIA.values(), *OTHERS], parts.IM_END + 1)}
VOCABULARY, N_EXPERTS, LATENT, HOP, RATE = 151680, 8, 8, 882, 44100
# The server leaves the media's placeholders, such as <IMAGE>, to the template.
TEMPLATE = (
    "{% for message in messages %}<role>{{ message.role | upper }}</role>"
    "{% for content in message.content %}"
    "{{ content.text if content.type == 'text' else '<%s>' % (content.type | upper) }}{% endfor %}"
    "<|im_end|>{% endfor %}<role>ASSISTANT</role>"
)


def save(folder, config, weights):
    folder.mkdir(exist_ok=True)
    parts.write_json(folder / "config.json", config | {"dtype": "bfloat16"})
    weights = {name: weight.bfloat16().contiguous().clone() for name, weight in weights.items()}
    save_file(weights, folder / "model.safetensors")


def write_tokenizer(folder):
    folder.mkdir(parents=True, exist_ok=True)
    parts.write_tokenizer(folder, {index: text for text, index in IDS.items()})
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)


def language_model():
    """The server's classes for it cannot be built outside a worker, so these are its shapes."""
    mlp = {"gate_proj": (64, WIDTH), "up_proj": (64, WIDTH), "down_proj": (WIDTH, 64)}
    layer = {"attention.query_key_value": (3 * WIDTH, WIDTH), "attention.dense": (WIDTH, WIDTH)}
    for norm in ("attention.q_norm", "attention.k_norm", "input_layernorm"):
        layer[norm] = (WIDTH,)
    layer["post_attention_layernorm"] = (WIDTH,)
    for expert in ("shared_experts", *(f"experts.{index}" for index in range(N_EXPERTS))):
        layer |= {f"mlp.{expert}.{name}": shape for name, shape in mlp.items()}
    gates = ["mlp.gate", "mlp.image_gate", "mlp.audio_gate"]
    layer |= dict.fromkeys(gates, (N_EXPERTS, WIDTH))
    shapes = {f"model.layers.{n}.{name}": shape for n in (0, 1) for name, shape in layer.items()}
    shapes |= {"model.norm": (WIDTH,), "lm_head": (VOCABULARY, WIDTH)}
    shapes["model.word_embeddings"] = (VOCABULARY, WIDTH)
    weights = {
        f"model.{name}.weight": torch.randn(shape) / shape[1] ** 0.5
        if shape[1:]
        else torch.ones(shape)
        for name, shape in shapes.items()
    }
    for name in (f"model.model.layers.{n}.{gate}.expert_bias" for n in (0, 1) for gate in gates):
        weights[name] = torch.zeros(N_EXPERTS)
    parts.favour_ending(weights["model.lm_head.weight"])
    return weights


def write_thinker(folder):
    write_tokenizer(folder)
    vision = parts.VISION_ENCODER | {"depth": 3, "deepstack_visual_indexes": [0, 1, 2]}
    audio = {"n_mels": 128, "n_ctx": 15000, "n_state": 64, "n_head": 1, "n_layer": 1}
    towers = {
        "vision": Qwen3VLMoeVisionModel(Qwen3VLMoeVisionConfig(**vision)),
        "audio": WhisperAudioEncoder(**audio),
        "linear_proj": nn.Sequential(nn.Linear(WIDTH, WIDTH)),
        "linear_proj_audio": nn.Sequential(nn.Conv1d(64, WIDTH, 3)),
    }
    text = parts.STACK | {
        "vocab_size": VOCABULARY,
        "max_position_embeddings": 32768,
        "use_bias": False,
        "num_experts": N_EXPERTS,
        "n_group": 2,
        "topk_group": 1,
        "moe_intermediate_size": 64,
        "router_type": "MultiRouter",
        "rope_scaling": {"type": "video_rope", "mrope_section": [8, 12, 12]},
        "pad_token_id": parts.FIRST_SPECIAL,
        "eos_token_id": parts.IM_END,
    }
    config = {
        "model_type": "bailingmm_moe_v2_lite",
        "architectures": ["BailingMM2NativeForConditionalGeneration"],
        "llm_config": text | {name: IDS[token] for name, token in MEDIA.items()},
        "vision_config": vision,
        "audio_config": {"whisper_encoder_config": audio},
    }
    save(folder, config, language_model() | parts.randomise(nn.ModuleDict(towers)).state_dict())
    processor = {
        "processor_class": "MingFlashOmniProcessor",
        "feature_extractor_type": "MingWhisperFeatureExtractor",
        "image_processor_type": "Qwen2VLImageProcessor",
        "video_processor_type": "Qwen2VLVideoProcessor",
        "min_pixels": 4096,
        "max_pixels": 1_048_576,
        "patch_size": 16,
    }
    parts.write_json(folder / "preprocessor_config.json", processor)


def write_talker(folder):
    write_tokenizer(folder / "llm")
    text = Qwen2Config(**parts.STACK, vocab_size=VOCABULARY)
    text.save_pretrained(folder / "llm")
    blocks = {"in_channels": LATENT, "hidden_size": 32, "depth": 1, "num_heads": 1}
    flow = blocks | {"llm_cond_dim": WIDTH}
    talker = {
        "model": Qwen2Model(text),
        "cfm": CFM(DiT(**flow)),
        "aggregator": Aggregator(llm_input_dim=WIDTH, **blocks),
        "stop_head": nn.Linear(WIDTH, 2),
        "spk_head": nn.Linear(192, WIDTH),
    }
    weights = parts.randomise(nn.ModuleDict(talker)).state_dict()
    # It stops as soon as the server lets it, after about a dozen steps.
    weights["stop_head.bias"][1] = 10
    config = {"flowmodel": flow, "aggregator": blocks, "latent_dim": LATENT, "steps": 5}
    save(folder, config | {"model_type": "ming_flash_omni_talker"}, weights)

    backbone = parts.STACK | {"hidden_size": 32, "num_hidden_layers": 4, "vocab_size": 1}
    vae = {
        "sample_rate": RATE,
        "enc_kwargs": {"backbone": backbone, "latent_dim": LATENT, "input_dim": HOP},
        "dec_kwargs": {"backbone": backbone, "latent_dim": LATENT, "output_dim": HOP},
    }
    weights = parts.randomise(AudioVAE(AudioVAEConfig(**vae))).state_dict()
    # Louder than what the server trims as silence.
    weights["decoder.head.out.bias"] += 1.5
    save(folder / "vae", vae, weights)

    (folder / "data").mkdir()
    soundfile.write(folder / "data" / "preset.wav", 0.1 * torch.randn(RATE).numpy(), RATE)
    preset = {"prompt_wav_path": "data/preset.wav", "prompt_text": "Hello."}
    parts.write_json(folder / "data" / "voice_name.json", {"DB30": preset})


if __name__ == "__main__":
    torch.manual_seed(0)
    write_thinker(Path(sys.argv[1]))
    write_talker(Path(sys.argv[1]) / "talker")
