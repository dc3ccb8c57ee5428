"""The shared ONNX builder and the cache of converted checkpoints."""

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from studio.errors import ModelUnavailable
from studio.runtime.onnx_cache import load_converted
from studio.runtime.onnx_graph import Graph
from studio.runtime.onnx_session import open_session
from studio.runtime.onnx_weights import Arrays


def write_linear(path, weight, levels=127):
    graph = Graph(path)
    x = graph.quantise(graph.input("x", 2))
    graph.output("y", graph.int8_linear(x, weight, levels=levels))
    graph.save()


@pytest.mark.parametrize(("levels", "full_range"), [(127, True), (63, False)])
def test_an_int8_layer_keeps_quiet_rows_and_does_not_overflow(tmp_path, levels, full_range):
    rng = np.random.default_rng(0)
    weight, x = rng.standard_normal((2, 40, 64), np.float32)
    weight[0], x[0], x[1], x[2] = 1, 1000, x[1] / 1000, 0
    write_linear(tmp_path / "linear.onnx", weight, levels)
    session = open_session(tmp_path / "linear.onnx", 1, full_range_int8=full_range)
    got, wanted = session.run(None, {"x": x})[0], x @ weight.T
    assert (np.linalg.norm(got - wanted, axis=1) <= 0.03 * np.linalg.norm(wanted, axis=1)).all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_shards_of_any_precision_are_read_as_float32(tmp_path, dtype):
    for n, name in enumerate("ab"):
        save_file(
            {name: torch.full((2,), n + 0.5, dtype=dtype)}, tmp_path / f"model-{n}.safetensors"
        )
    arrays = Arrays(tmp_path)
    assert {name: one.tolist() for name, one in arrays.items()} == {"a": [0.5] * 2, "b": [1.5] * 2}
    assert arrays["a"].dtype == np.float32


class Converter:
    def __init__(self, folder):
        self.folder, self.cache, self.count = folder, folder / "cache", 0
        (folder / "config.json").write_text("{}")
        save_file({"weight": torch.eye(64)}, folder / "model.safetensors")

    def convert(self, folder):
        self.count += 1
        write_linear(folder / "linear.onnx", Arrays(self.folder)["weight"])

    def load(self, version=1):
        def load(folder):
            return open_session(folder / "linear.onnx", 1)

        return load_converted("tiny", self.folder, self.cache, version, self.convert, load)


def test_a_checkpoint_is_converted_once_for_each_version(tmp_path):
    converter = Converter(tmp_path)
    for version in (1, 1, 2, 2):
        converter.load(version)
        assert converter.count == version and len(list(converter.cache.glob("onnx-*"))) == 1


@pytest.mark.parametrize("name", ["linear.onnx", "linear.weights"])
def test_a_damaged_conversion_is_made_again(tmp_path, name):
    converter = Converter(tmp_path)
    converter.load()
    next(converter.cache.glob(f"*/{name}")).write_bytes(b"cut short")
    converter.load()
    assert converter.count == 2


def test_a_damaged_checkpoint_is_named_with_the_fix_and_leaves_nothing(tmp_path):
    converter = Converter(tmp_path)
    save_file({"other": torch.eye(2)}, tmp_path / "model.safetensors")
    with pytest.raises(ModelUnavailable, match=r"no tensor weight.*models remove tiny"):
        converter.load()
    assert not list(converter.cache.glob("onnx-*"))
