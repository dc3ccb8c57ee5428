"""Has the makers' package write random checkpoints in the published layout.

Run it where `qwen_tts` imports: see tests/environments/qwen_tts.py.
"""

import importlib.machinery
import importlib.util
import json
import sys
import types

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

SPEAKERS = {
    "serena": 3066, "vivian": 3065, "uncle_fu": 3010, "ryan": 3061, "aiden": 2861,
    "ono_anna": 2873, "sohee": 2864, "eric": 2875, "dylan": 2878,
}  # fmt: skip
DIALECTS = {"eric": "sichuan_dialect", "dylan": "beijing_dialect"}
LANGUAGES = {
    "english": 2050, "chinese": 2055, "german": 2053, "italian": 2070, "portuguese": 2071,
    "spanish": 2054, "japanese": 2058, "korean": 2064, "french": 2061, "russian": 2069,
    "beijing_dialect": 2074, "sichuan_dialect": 2062,
}  # fmt: skip
CODES = {
    "codec_pad_id": 2148, "codec_bos_id": 2149, "codec_eos_token_id": 2150, "codec_think_id": 2154,
    "codec_nothink_id": 2155, "codec_think_bos_id": 2156, "codec_think_eos_id": 2157,
}  # fmt: skip
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<tts_pad>", "<tts_bos>", "<tts_eos>"]


def import_makers():
    """Import `qwen_tts` without the packages that only its file reader and 25 Hz codec use."""
    import transformers  # noqa: F401  It must look for optional packages before the stand-ins exist.

    stand_ins = ["sox", "torchaudio", "torchaudio.compliance", "torchaudio.compliance.kaldi"]
    for package, parts in (("librosa", ["librosa.filters"]), ("soundfile", [])):
        if package not in sys.modules and importlib.util.find_spec(package) is None:
            stand_ins += [package, *parts]
    for name in stand_ins:
        module = sys.modules[name] = types.ModuleType(name)
        module.__spec__, module.mel = importlib.machinery.ModuleSpec(name, None), None
    import qwen_tts

    return qwen_tts


def stack(layers, hidden, inner, heads, kv_heads, head_dim):
    return {
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "intermediate_size": inner,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "head_dim": head_dim,
    }


def shapes(size, real):
    """The talker, predictor, speaker encoder, codec decoder and codec encoder."""
    if real:
        hidden = 2048 if size == "1b7" else 1024
        text = {"text_vocab_size": 151936, "text_hidden_size": 2048}
        return (
            stack(28, hidden, 3 * hidden, 16, 8, 128) | text,
            stack(5, 1024, 3072, 16, 8, 128),
            {"enc_dim": hidden},
            stack(8, 512, 1024, 16, 16, 64) | {"codebook_dim": 512},
            {},
        )
    hidden = 48 if size == "1b7" else 32
    narrow = {"codebook_dim": 16, "vector_quantization_hidden_dimension": 16}
    return (
        stack(2, hidden, 80, 4, 2, 16) | {"text_vocab_size": 700, "text_hidden_size": 40},
        stack(2, 32, 56, 4, 2, 16),
        {"enc_dim": hidden, "enc_channels": [16, 16, 16, 16, 48], "enc_attention_channels": 8},
        stack(2, 24, 40, 2, 2, 16)
        | {"codebook_dim": 32, "latent_dim": 20, "decoder_dim": 64, "sliding_window": 6},
        stack(2, 32, 40, 2, 2, 16) | narrow | {"num_filters": 4, "upsample_groups": 32},
    )


@torch.no_grad()
def randomise(model):
    """A fresh model has empty codebooks and unit norms, behind which a mistake would not show."""
    for name, tensor in model.state_dict().items():
        if name.endswith("cluster_usage"):
            tensor.uniform_(0.5, 2)
        elif name.endswith(("scale", "gamma")):
            tensor.uniform_(0.3, 1)
        elif "norm.weight" in name:
            tensor.normal_(1, 0.2)
        elif tensor.ndim == 1:
            tensor.normal_(0, 0.1)
        elif "embed" in name:
            tensor.normal_(0, 0.3)
        else:
            tensor.normal_(0, tensor[0].numel() ** -0.5)


def write_tokenizer(folder, corpus):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=690, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator([*corpus, *["assistant", "user"] * 100], trainer)
    tokenizer.model.save(str(folder))
    ids = {token: tokenizer.get_vocab_size() + index for index, token in enumerate(SPECIAL)}
    added = {number: {"content": token, "special": True} for token, number in ids.items()}
    config = {"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": added}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return {f"{token.strip('<|>')}_token_id": ids[token] for token in SPECIAL[1:]}


def write(folder, kind, size, corpus, *, real=False, device="cpu"):
    """Small models end a take now and then. Real-size ones never do, so that they can be timed."""
    import_makers()
    from qwen_tts.core import Qwen3TTSTokenizerV2Config, Qwen3TTSTokenizerV2Model
    from qwen_tts.core.models import Qwen3TTSConfig, Qwen3TTSForConditionalGeneration
    from transformers import EncodecFeatureExtractor

    torch.manual_seed(0)
    folder.mkdir(parents=True, exist_ok=True)
    talker, predictor, speaker, decoder, encoder = shapes(size, real)
    speakers = SPEAKERS if kind == "custom_voice" else {}
    shared = {"rope_theta": 1_000_000, "num_code_groups": 16}
    sections = [24, 20, 20] if real else [4, 2, 2]
    talker |= shared | CODES
    talker |= {
        "code_predictor_config": predictor | shared,
        "rope_scaling": {"rope_type": "default", "interleaved": True, "mrope_section": sections},
        "codec_language_id": LANGUAGES,
        "spk_id": speakers,
        "spk_is_dialect": {name: DIALECTS.get(name, False) for name in speakers},
    }
    ids = write_tokenizer(folder, corpus)
    config = Qwen3TTSConfig(talker, speaker, "qwen3_tts_tokenizer_12hz", size, kind, **ids)
    with torch.device(device):
        model = Qwen3TTSForConditionalGeneration(config)
        codec = Qwen3TTSTokenizerV2Model(Qwen3TTSTokenizerV2Config(encoder, decoder))
    randomise(model)
    randomise(codec)
    with torch.no_grad():
        model.talker.codec_head.weight[CODES["codec_eos_token_id"]] *= 0 if real else 2.5
        # Keeps the waveform inside the clamp, where errors show.
        codec.decoder.decoder[-1].conv.weight *= 0.004
    for module in model.modules():
        # Nothing is tied, and transformers 5 cannot save the makers' form of this list.
        module._tied_weights_keys = None
    (model.bfloat16() if real else model).save_pretrained(folder)
    codec.save_pretrained(folder / "speech_tokenizer")
    EncodecFeatureExtractor().save_pretrained(folder / "speech_tokenizer")

    written = json.loads((folder / "config.json").read_text())
    written["speaker_encoder_config"] = speaker
    # As published, whichever transformers did the writing.
    for part, given in (
        (written["talker_config"], talker),
        (written["talker_config"]["code_predictor_config"], {}),
    ):
        part.pop("rope_parameters", None)
        part |= shared | {"rope_scaling": given.get("rope_scaling")}
    (folder / "config.json").write_text(json.dumps(written))
    sampling = {"do_sample": True, "temperature": 0.9, "top_k": 50, "repetition_penalty": 1.05}
    (folder / "generation_config.json").write_text(json.dumps(sampling))
