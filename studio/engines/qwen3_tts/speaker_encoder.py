"""The ECAPA-TDNN speaker encoder. It runs once per voice, on the CPU."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from studio.audio.features import mel_filters
from studio.runtime.weights import Weights

_N_FFT, _HOP = 1024, 256


def speaker_embedding(
    samples: Tensor, rate: int, config: Mapping[str, Any], net: Weights
) -> Tensor:
    # The published configurations omit values that equal the reference implementation's defaults.
    dilations = config.get("enc_dilations", [1, 2, 3, 4, 1])
    mels = _log_mels(samples, rate, config.get("mel_dim", 128))
    x = _conv(net, "blocks.0.conv", mels, dilations[0]).relu()
    stages = []
    for index, dilation in enumerate(dilations[1:-1], start=1):
        x = x + _block(
            net.under(f"blocks.{index}"), x, dilation, config.get("enc_res2net_scale", 8)
        )
        stages.append(x)
    x = _conv(net, "mfa.conv", torch.cat(stages), dilations[-1]).relu()
    overall = _moments(x, torch.tensor(1 / x.shape[1])).expand(-1, x.shape[1])
    scores = _conv(net, "asp.tdnn.conv", torch.cat([x, overall])).relu().tanh()
    return _conv(net, "fc", _moments(x, _conv(net, "asp.conv", scores).softmax(1)))[:, 0]


def _log_mels(samples: Tensor, rate: int, n_mels: int) -> Tensor:
    margin = (_N_FFT - _HOP) // 2
    padded = functional.pad(samples[None], (margin, margin), mode="reflect")[0]
    window = torch.hann_window(_N_FFT)
    spectrum = torch.stft(padded, _N_FFT, _HOP, window=window, center=False, return_complex=True)
    filters = torch.from_numpy(mel_filters(n_mels, _N_FFT, rate))
    return (filters @ (spectrum.abs().square() + 1e-9).sqrt()).clamp(min=1e-5).log()


def _conv(net: Weights, name: str, x: Tensor, dilation: int = 1) -> Tensor:
    weight = net[f"{name}.weight"]
    margin = (weight.shape[2] - 1) * dilation // 2
    x = functional.pad(x, (margin, margin), mode="reflect")
    return functional.conv1d(x, weight, net[f"{name}.bias"], dilation=dilation)


def _block(net: Weights, x: Tensor, dilation: int, n_bands: int) -> Tensor:
    bands = list(_conv(net, "tdnn1.conv", x).relu().chunk(n_bands))
    for index in range(1, n_bands):
        band = bands[index] + bands[index - 1] if index > 1 else bands[index]
        bands[index] = _conv(net, f"res2net_block.blocks.{index - 1}.conv", band, dilation).relu()
    x = _conv(net, "tdnn2.conv", torch.cat(bands)).relu()
    summary = _conv(net, "se_block.conv1", x.mean(1, keepdim=True)).relu()
    return x * _conv(net, "se_block.conv2", summary).sigmoid()


def _moments(x: Tensor, shares: Tensor) -> Tensor:
    """Statistics pooling: each channel's weighted mean, then its deviation, as one column."""
    mean = (shares * x).sum(1, keepdim=True)
    variance = (shares * (x - mean).square()).sum(1, keepdim=True)
    return torch.cat([mean, variance.clamp(min=1e-12).sqrt()])
