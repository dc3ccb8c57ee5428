"""The sizes and special tokens in a checkpoint's configuration."""

import json
from pathlib import Path

import numpy as np


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        config, generation = (
            json.loads((folder / name).read_text(encoding="utf-8"))
            for name in ("config.json", "generation_config.json")
        )
        self.n_mels: int = config["num_mel_bins"]
        self.layers: int = config["decoder_layers"]
        self.heads: int = config["decoder_attention_heads"]
        self.head_size: int = config["d_model"] // self.heads
        self.max_positions: int = config["max_target_positions"]
        self.start: int = generation["decoder_start_token_id"]
        self.end: int = generation["eos_token_id"]
        self.no_timestamps: int = generation["no_timestamps_token_id"]
        self.no_speech = self.no_timestamps - 1
        self.languages: dict[str, int] = {
            name[2:-2]: token for name, token in generation.get("lang_to_id", {}).items()
        }
        # The layers and heads whose cross-attention follows the speech in time.
        self.alignment_heads: list[list[int]] = generation.get("alignment_heads") or [
            [layer, head]
            for layer in range(self.layers // 2, self.layers)
            for head in range(self.heads)
        ]
        # Added to the logits, so that only text tokens and the end token can be chosen.
        self.suppress = np.zeros(config["vocab_size"], np.float32)
        self.suppress[self.end + 1 :] = -np.inf
        self.suppress[generation.get("suppress_tokens") or []] = -np.inf
