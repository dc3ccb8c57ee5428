"""A 45 MB kit for a GPU machine that cannot download Kokoro: `benchmarks.kokoro.kit KIT TEXT`.

It holds the published graph with its generator's weights in float16, and only the spread of each
other large weight. It also holds the text's sentences, and the real input of the generator for one.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from studio.engines.kokoro.acoustics import MAX_PHONEMES
from studio.engines.kokoro.styles import Styles, band

_SMALL = 4096
# Random weights would make nonsense of these, and the work depends on the pace.
_FRAMES_PER_TOKEN, _PITCH_HZ = 2.2, 180


def pack(folder: Path, kit: Path, text: str) -> None:
    from benchmarks.kokoro.precision import record
    from studio.text.pieces import prepare

    kit.mkdir(parents=True, exist_ok=True)
    model, real = onnx.load(folder / "onnx/model.onnx"), {}
    for index, tensor in enumerate(model.graph.initializer):
        if (values := numpy_helper.to_array(tensor)).size > _SMALL:
            kept = "generator" in tensor.name
            real[str(index)] = values.astype(np.float16) if kept else values.std()
            tensor.ClearField("raw_data")
    onnx.save(model, kit / "graph.onnx")
    np.savez_compressed(kit / "weights.npz", **real)
    shutil.copy(folder / "tokenizer.json", kit)
    pieces = prepare(text, language="en", max_chars=300, normalise=True, dictionary=[])
    (kit / "sentences.json").write_text(json.dumps([piece.spoken for piece in pieces]), "utf-8")
    torch.save(record(folder), kit / "case.pt")


def unpack(kit: Path, folder: Path) -> None:
    """A model's folder of the real size, with random weights where the kit has none."""
    model, random = onnx.load(kit / "graph.onnx"), np.random.default_rng(0)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    with np.load(kit / "weights.npz") as real:
        for index in real.files:
            tensor, values = model.graph.initializer[int(index)], real[index]
            if not values.ndim:
                values = values * random.standard_normal(tuple(tensor.dims), np.float32)
            tensor.raw_data = values.astype(np.float32).tobytes()

    def fill(name: str, values: np.ndarray | float) -> None:
        shape = tuple(stored[name].dims)
        stored[name].raw_data = np.broadcast_to(values, shape).astype(np.float32).tobytes()

    (weight,) = (n.input[1] for n in model.graph.node if "duration_proj/linear_layer/M" in n.name)
    fill(weight, 0.005 * random.standard_normal(tuple(stored[weight].dims)))
    fill("encoder.predictor.duration_proj.linear_layer.bias", duration_bias())
    fill("encoder.predictor.F0_proj.bias", _PITCH_HZ)
    # Silent throughout, so that each comma is a place to cut, as it nearly always is.
    fill("encoder.predictor.N_proj.bias", -9)
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "onnx/model.onnx")
    shutil.copy(kit / "tokenizer.json", folder)
    (folder / "voices").mkdir(exist_ok=True)
    for voice, bands in Styles(folder).bundled.items():
        bands[[band(n + 1) for n in range(MAX_PHONEMES)]].tofile(folder / f"voices/{voice}.bin")


def duration_bias() -> float:
    """A duration is the sum of 50 sigmoids. This bias makes it `_FRAMES_PER_TOKEN`."""
    return float(np.log(_FRAMES_PER_TOKEN / (50 - _FRAMES_PER_TOKEN)))


if __name__ == "__main__":
    from studio.settings import load_settings
    from studio.tasks.studio import Studio

    with Studio(load_settings()) as studio:
        studio.models.require(card := studio.models.card("kokoro"))
        pack(
            studio.models.weights.folder(card),
            Path(sys.argv[1]).resolve(),
            Path(sys.argv[2]).read_text("utf-8"),
        )
