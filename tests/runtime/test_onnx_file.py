"""Reading ONNX files that the `onnx` package wrote."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from studio.runtime.onnx_file import Node, OnnxFile

WEIGHT = np.arange(600, dtype=np.float32).reshape(2, 300)


@pytest.fixture
def path(tmp_path):
    tensors = [
        numpy_helper.from_array(WEIGHT, "raw"),
        numpy_helper.from_array(WEIGHT.astype(np.float16), "half"),
        helper.make_tensor("listed", TensorProto.FLOAT, WEIGHT.shape, WEIGHT.ravel().tolist()),
        numpy_helper.from_array(WEIGHT.astype(np.int32), "integers"),
    ]
    node = helper.make_node("Gemm", ["x", "raw"], ["y"], "/première/Gemm", alpha=0.5)
    model = helper.make_model(helper.make_graph([node], "graph", [], [], tensors))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    return tmp_path / "model.onnx"


def test_it_reads_the_nodes_and_every_encoding_of_a_float_weight(path):
    with path.open("rb") as file:
        graph = OnnxFile(file)
        assert graph.nodes == [Node("/première/Gemm", "Gemm", ["x", "raw"])]
        assert "raw" in graph and "x" not in graph
        for name in ("raw", "half", "listed"):
            np.testing.assert_array_equal(graph.weight(name), WEIGHT, strict=True)
        with pytest.raises(ValueError, match="integers is not stored in the file as float32"):
            graph.weight("integers")


@pytest.mark.parametrize("damage", [lambda data: data[:5000], lambda data: b"<html>Not found"])
def test_a_damaged_file_is_refused(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with path.open("rb") as file, pytest.raises(ValueError, match=r"cut short|not an ONNX file"):
        OnnxFile(file)
