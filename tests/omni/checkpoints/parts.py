"""What several checkpoints share: sizes, random weights and Qwen's tokenizer and processor."""

import json

import torch
from tokenizers.pre_tokenizers import ByteLevel

WIDTH = 128
# One head as wide as the published ones, whose RoPE sections the servers assume.
STACK = {
    "num_hidden_layers": 2,
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_attention_heads": 1,
    "num_key_value_heads": 1,
}
AUDIO_ENCODER = {
    "encoder_layers": 1,
    "encoder_attention_heads": 1,
    "encoder_ffn_dim": 64,
    "d_model": 64,
    "output_dim": WIDTH,
}
VISION_ENCODER = {
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_heads": 1,
    "out_hidden_size": WIDTH,
}
# The servers hard-code these ids.
FIRST_SPECIAL, IM_START, IM_END = 151643, 151644, 151645
_ROLES = {"assistant": 77091, "system": 8948, "user": 872}
_TEMPLATE = """\
{% for message in messages %}<|im_start|>{{ message.role + '\n' }}\
{% if message.content is string %}{{ message.content }}{% else %}\
{% for content in message.content %}\
{% if content.type == 'image' %}vision_bos_token image_token vision_eos_token\
{% elif content.type == 'video' %}vision_bos_token video_token vision_eos_token\
{% elif content.type == 'audio' %}audio_bos_token audio_token audio_eos_token\
{% else %}{{ content.text }}{% endif %}\
{% endfor %}{% endif %}<|im_end|>{{ '\n' }}{% endfor %}\
{% if add_generation_prompt %}<|im_start|>{{ 'assistant\n' }}{% endif %}"""


def write_json(path, value):
    path.write_text(json.dumps(value))


@torch.no_grad()
def randomise(model):
    for name, weight in model.named_parameters():
        if weight.ndim == 2 and "embed" in name:
            weight.normal_(0, 0.3)
        elif weight.ndim >= 2:
            fan_in = weight.shape[-1] if "experts" in name else weight[0].numel()
            weight.normal_(0, fan_in**-0.5)
    return model.requires_grad_(False)


def favour_ending(head, end=IM_END, gain=3.0):
    """Leave `end` the only special token that is ever chosen, and choose it now and then."""
    head[FIRST_SPECIAL:] = 0
    head[end].normal_(0, gain * WIDTH**-0.5)


def write_tokenizer(folder, specials, **named):
    """Text is read byte by byte, apart from the roles. Every other id is a word such as `w300`."""
    vocabulary = {byte: index for index, byte in enumerate(sorted(ByteLevel.alphabet()))}
    merges = ["#version: 0.2"]
    for role, index in _ROLES.items():
        for end in range(2, len(role) + 1):
            merges.append(f"{role[: end - 1]} {role[end - 1]}")
            vocabulary[role[:end]] = index if end == len(role) else len(vocabulary)
    for index in sorted(set(range(FIRST_SPECIAL)) - set(vocabulary.values())):
        vocabulary[f"Ġw{index}" + ("." if index % 9 == 0 else "")] = index
    write_json(folder / "vocab.json", vocabulary)
    (folder / "merges.txt").write_text("\n".join(merges) + "\n", "utf-8")
    specials = {FIRST_SPECIAL: "<|endoftext|>", IM_START: "<|im_start|>", **specials}
    specials[IM_END] = "<|im_end|>"
    added = {
        index: {"content": specials.get(index, f"<|unused{index}|>"), "special": True}
        for index in range(FIRST_SPECIAL, max(specials) + 1)
    }
    config = {"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": added}
    config |= {"eos_token": "<|im_end|>", "pad_token": "<|endoftext|>"}
    write_json(folder / "tokenizer_config.json", config | named | {"extra_special_tokens": named})


def write_omni_processor(folder, tokens, **settings):
    """`tokens` has the id and text of each media token, under the processor's name for it."""
    named = {name: text for name, (_, text) in tokens.items()}
    write_tokenizer(folder, dict(tokens.values()), **named)
    template = _TEMPLATE.replace("_token ", "_token")
    for name, text in named.items():
        template = template.replace(name, text)
    write_json(folder / "chat_template.json", {"chat_template": template})
    audio = {
        "feature_extractor_type": "WhisperFeatureExtractor",
        "feature_size": 128,
        "n_samples": 4_800_000,
        "nb_max_frames": 30_000,
        "return_attention_mask": True,
    }
    images = {
        "image_processor_type": "Qwen2VLImageProcessor",
        "min_pixels": 3136,
        "max_pixels": 12_845_056,
        "merge_size": 2,
        "temporal_patch_size": 2,
    }
    write_json(folder / "preprocessor_config.json", audio | images | settings)
