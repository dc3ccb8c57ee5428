"""transformers' Parakeet as the two graphs that onnx-asr loads, in float32 and in int8.

onnx-asr's own graphs come from NeMo's export of the .nemo archive. These have the same inputs,
outputs and weights.
"""

import json
import sys
import tempfile
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from tokenizers import Tokenizer
from transformers import ParakeetForTDT


class Encoder(torch.nn.Module):
    """For one window at a time, which needs no padding masks."""

    def __init__(self, model: ParakeetForTDT) -> None:
        super().__init__()
        self.model = model

    def forward(self, features, length):
        encoded = self.model.get_audio_features(features[:, :, : length[0]].transpose(1, 2))
        return encoded.pooler_output.transpose(1, 2), (length + 7) // 8


class DecoderJoint(torch.nn.Module):
    def __init__(self, model: ParakeetForTDT) -> None:
        super().__init__()
        self.decoder, self.joint = model.decoder, model.joint

    def forward(self, encoded, targets, target_length, hidden, cell):
        x, (hidden, cell) = self.decoder.lstm(self.decoder.embedding(targets), (hidden, cell))
        logits = self.joint(self.decoder.decoder_projector(x), encoded.transpose(1, 2))
        return logits, target_length, hidden, cell


def export(module, inputs: dict, outputs: list[str], path: Path, axes: dict) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        traced = f"{scratch}/model.onnx"
        names = {"input_names": list(inputs), "output_names": outputs, "dynamic_axes": axes}
        torch.onnx.export(module.eval(), tuple(inputs.values()), traced, dynamo=False, **names)
        model = onnx.load(traced)
    onnx.save(model, path, save_as_external_data=True, location=f"{path.name}.data")
    # Quantised convolutions are slower than float32 ones, and without a reduced range, x86
    # without VNNI overflows.
    quantize_dynamic(
        path,
        path.with_suffix(".int8.onnx"),
        op_types_to_quantize=["MatMul", "LSTM"],
        per_channel=True,
        reduce_range=True,
    )


@torch.no_grad()
def main(checkpoint: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    model = ParakeetForTDT.from_pretrained(checkpoint, attn_implementation="eager")
    width, blank = model.config.decoder_hidden_size, model.config.blank_token_id
    inputs = {
        "encoder_outputs": torch.zeros(1, width, 1),
        "targets": torch.tensor([[blank]]),
        "target_length": torch.tensor([1]),
        **{f"input_states_{n}": torch.zeros(2, 1, width) for n in (1, 2)},
    }
    outputs = ["outputs", "prednet_lengths", "output_states_1", "output_states_2"]
    export(DecoderJoint(model), inputs, outputs, folder / "decoder_joint-model.onnx", {})
    inputs = {"audio_signal": torch.randn(1, 128, 101), "length": torch.tensor([100])}
    axes = {"audio_signal": {2: "frames"}, "outputs": {2: "encoded"}}
    outputs = ["outputs", "encoded_lengths"]
    export(Encoder(model), inputs, outputs, folder / "encoder-model.onnx", axes)
    tokenizer = Tokenizer.from_file(str(checkpoint / "tokenizer.json"))
    lines = [f"{tokenizer.id_to_token(n)} {n}\n" for n in range(blank)]
    (folder / "vocab.txt").write_text("".join(lines) + f"<blk> {blank}\n", encoding="utf-8")
    config = {"model_type": "nemo-conformer-tdt", "features_size": 128, "subsampling_factor": 8}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
