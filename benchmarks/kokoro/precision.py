"""The error of low precision in Kokoro's vocoder, with its real weights and a real input."""

import json
from pathlib import Path
from unittest.mock import patch

import torch

from studio.engines.base import Call
from studio.engines.kokoro.acoustics import AcousticFeatures
from studio.engines.kokoro.decoder import Decoder
from studio.engines.kokoro.network import Network
from studio.engines.kokoro.phonemes import Phonemiser
from studio.engines.kokoro.styles import Styles
from studio.runtime.compute import Compute

_TEXT = "She sells six thick sheets, and then she stops."


def record(folder: Path) -> dict[str, torch.Tensor]:
    """A sentence's acoustic features, and the vocoder's input for it."""
    phonemiser = Phonemiser(json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"])
    tokens = phonemiser.tokens(phonemiser.phonemes(_TEXT, "a"))
    style = Styles(folder / "voices").blend({"af_heart": 1}, len(tokens) - 2)
    network = Network(folder / "onnx/model.onnx", Compute())
    acoustics, _ = network.predict(tokens, style, 1, Call())
    with patch.object(Decoder, "generate", autospec=True, side_effect=Decoder.generate) as spy:
        network.decode(acoustics, style, Call())
    values = {"style": style, **vars(acoustics), "input": spy.call_args.args[1].numpy()}
    return {name: torch.tensor(value) for name, value in values.items()}


def sound(folder: Path, case: dict[str, torch.Tensor], compute: Compute) -> torch.Tensor:
    """Decode with the recorded vocoder input in place of the earlier layers' output."""
    generate, real = Decoder.generate, case["input"].to(compute.device)

    def with_real_input(decoder, x, branches, norms):
        x[: len(real)] = real
        return generate(decoder, x, branches, norms)

    acoustics = AcousticFeatures(*(case[name].numpy() for name in ("features", "pitch", "energy")))
    network = Network(folder / "onnx/model.onnx", compute)
    with patch.object(Decoder, "generate", with_real_input):
        # The second run is a replay, where graphs are on.
        takes = [network.decode(acoustics, case["style"].numpy(), Call()) for _ in range(2)]
    print(network.describe())
    return torch.tensor(takes[-1])


def compare(folder: Path, kit: Path, compute: Compute) -> torch.Tensor:
    case = torch.load(kit / "case.pt")
    exact = sound(folder, case, Compute(compute.device, threads=compute.threads, fused=False))
    fast = sound(folder, case, compute)
    below_db = 20 * (exact.norm() / (fast - exact).norm()).log10()
    print(f"The generator's error is {below_db:.1f} dB below its speech", flush=True)
    return torch.stack([exact, fast])
