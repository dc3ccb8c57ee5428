"""What Parakeet's network does, wherever it runs: windows of audio in, timed words out."""

from collections.abc import Sequence
from typing import Protocol

from studio.audio.clip import Samples
from studio.engines.base import EngineSpec
from studio.text.transcript import Word

# The model drops stretches of speech from longer windows.
MAX_WINDOW_S = 30.0


class Backend(Protocol):
    """Made by `load_backend(spec)`. Several threads may call it at once."""

    # How many windows of a file are worth decoding together.
    batch_size: int
    # How many such batches are worth running at once, each from its own thread.
    parallel: int

    def describe(self) -> dict[str, str]: ...

    def decode(self, windows: Sequence[Samples], terms: Sequence[str] = ()) -> list[list[Word]]:
        """The words of each window of 16 kHz samples, timed from the window's first sample.

        Windows may differ in length, up to `MAX_WINDOW_S`, and do not affect each other. Do not
        pad them: features are normalised over the whole window. Each word has a leading space,
        its punctuation and a probability. Decoding favours `terms`, the user's names and phrases.
        """


def load_backend(spec: EngineSpec) -> Backend:
    """ONNX Runtime on a CPU, unless the card's option `backend` is "torch". Torch elsewhere."""
    if spec.compute.device != "cpu" or spec.options.get("backend") == "torch":
        from studio.engines.parakeet.torch_backend import TorchBackend

        return TorchBackend(spec)
    from studio.engines.parakeet.onnx_backend import OnnxBackend

    return OnnxBackend(spec)
