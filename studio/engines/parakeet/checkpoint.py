"""What a checkpoint's configuration says, and the parts of the network that both backends share."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from studio.errors import ModelUnavailable

# The encoder gives one frame for this many frames of features.
SUBSAMPLING = 8
FRAME_S = 0.08
# The longest window that the cached position projections cover, in encoder frames.
MAX_FRAMES = 384
# The depthwise and the pointwise convolution of each separable stage of the subsampling.
SEPARABLE_LAYERS = ((2, 3), (5, 6))

_BATCH_NORM_EPS = 1e-5
_REQUIRED = {
    "attention_bias": False,
    "convolution_bias": False,
    "scale_input": False,
    "subsampling_factor": SUBSAMPLING,
}


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        encoder = config.get("encoder_config", {})
        if "durations" not in config or any(encoder.get(k) != v for k, v in _REQUIRED.items()):
            raise ModelUnavailable(
                f"{folder} holds a network that the parakeet engine cannot run. It needs a TDT "
                "checkpoint in transformers' format, with the layout of parakeet-tdt-0.6b-v3."
            )
        self.n_mels: int = encoder["num_mel_bins"]
        self.layers: int = encoder["num_hidden_layers"]
        self.width: int = encoder["hidden_size"]
        self.heads: int = encoder["num_attention_heads"]
        self.head_size = self.width // self.heads
        self.predictor_layers: int = config["num_decoder_layers"]
        self.predictor_width: int = config["decoder_hidden_size"]
        # The last token. The joint network's logits for the durations follow it.
        self.blank: int = config["blank_token_id"]
        self.durations: list[int] = config["durations"]
        # Decoding moves on by a frame after this many tokens on one, so that it always ends.
        self.max_tokens_per_frame: int = config["max_symbols_per_step"]

    def relative_positions(self) -> NDArray[np.float32]:
        """Interleaved sines and cosines, for the distances `MAX_FRAMES - 1` to `-MAX_FRAMES`."""
        distances = np.arange(MAX_FRAMES - 1, -MAX_FRAMES - 1, -1)
        angles = distances[:, None] * 10000.0 ** -(np.arange(0, self.width, 2) / self.width)
        table = np.stack([np.sin(angles), np.cos(angles)], axis=-1)
        return table.reshape(len(distances), -1).astype(np.float32)


def depthwise_with_norm(read: Callable[[str], Any], layer: str) -> tuple[Any, Any]:
    """The weight and bias of a layer's depthwise convolution, with its batch norm folded in.

    `read` gives a tensor by name, from numpy or from torch.
    """
    gain, bias, mean, variance = (
        read(f"{layer}.conv.norm.{part}")
        for part in ("weight", "bias", "running_mean", "running_var")
    )
    scale = gain / (variance + _BATCH_NORM_EPS) ** 0.5
    return read(f"{layer}.conv.depthwise_conv.weight") * scale[:, None, None], bias - mean * scale
