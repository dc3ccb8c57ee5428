"""Kokoro's published graph in onnxruntime, with its intermediate values exposed as outputs."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from studio.engines.kokoro.acoustics import AcousticFeatures
from studio.runtime.onnx_session import open_session

_WATCHED = {
    "/encoder/MatMul_1_output_0": TensorProto.FLOAT,
    "/encoder/F0_proj/Conv_output_0": TensorProto.FLOAT,
    "/encoder/N_proj/Conv_output_0": TensorProto.FLOAT,
    "/encoder/Gather_output_0": TensorProto.INT64,
    "/decoder/decoder/generator/Concat_3_output_0": TensorProto.FLOAT,
}
# A clone replaces biases such as this one.
BIAS = "decode.3/norm2/fc.bias"
_STORED_BIAS = "decoder.decoder.decode.3.norm2.fc.bias"


@dataclass
class Take:
    tokens: list[int]
    style: np.ndarray
    speed: float
    biases: dict[str, np.ndarray]
    acoustics: AcousticFeatures
    durations: np.ndarray
    source: np.ndarray
    samples: np.ndarray


class Published:
    def __init__(self, path):
        model = onnx.load(path)
        model.graph.output.extend(
            helper.make_tensor_value_info(name, kind, None) for name, kind in _WATCHED.items()
        )
        (stored,) = (tensor for tensor in model.graph.initializer if tensor.name == _STORED_BIAS)
        self._bias = numpy_helper.to_array(stored)
        model.graph.input.append(
            helper.make_tensor_value_info(_STORED_BIAS, TensorProto.FLOAT, stored.dims)
        )
        self._session = open_session(model.SerializeToString(), 2)

    def say(self, tokens, style, speed=1.0, moved_bias=0.0):
        bias = self._bias + np.float32(moved_bias)
        given = {"input_ids": [tokens], "style": style[None], "speed": np.float32([speed])}
        samples, features, pitch, energy, durations, source = self._session.run(
            None, given | {_STORED_BIAS: bias}
        )
        acoustics = AcousticFeatures(features[0].T, pitch[0, 0], energy[0, 0])
        biases = {BIAS: bias} if moved_bias else {}
        return Take(tokens, style, speed, biases, acoustics, durations, source[0].T, samples[0])
