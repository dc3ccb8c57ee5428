"""A cloned voice's adapted parameters: how they are stored, and how they are applied."""

import threading
import zipfile
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from studio.audio.clip import Samples
from studio.engines.kokoro.acoustics import RATE, AcousticFeatures
from studio.engines.kokoro.low_rank import LowRank
from studio.engines.kokoro.packed_audio import Packing
from studio.engines.kokoro.post_filter import PostFilter
from studio.engines.kokoro.styles import TIMBRE
from studio.errors import StorageError
from studio.files import atomic_write
from studio.runtime.transfer import to_device

_FILE = "likeness-1.npz"
_BIAS = "fc.bias"
_POST_FILTER_PREFIX = "shading/"
_LOW_RANK_PREFIX = "low_rank/"
_PEAK = 0.98
# A long text's sentences all ask at once, and each would otherwise read a copy of its own.
_READING = threading.Lock()


@dataclass(frozen=True, eq=False)
class AdaptedVoice:
    """The field names, but for the last two, are keys in stored clones and must not change."""

    # The id prefix of the stock voices that supply the prosody style.
    family: str
    timbre: Samples
    # Replacements for the biases of the decoder's AdaIN projections.
    biases: dict[str, Samples]
    speed: float
    # The median pitch of the stock family and of the speaker, and the ratio of their pitch ranges.
    family_hz: float
    speaker_hz: float
    pitch_range: float
    # The equaliser: frequencies, and the natural log of the power gain at each.
    eq_hz: Samples
    eq_gain: Samples
    # None during enrolment, and in stored clones that were made without one.
    post_filter: PostFilter | None = None
    # The decoder's LoRA updates. None if the clone was trained without them.
    low_rank: LowRank | None = None

    def style(self, stock: Samples) -> Samples:
        return np.concatenate([self.timbre, stock[TIMBRE:]])

    def shift_pitch(self, acoustics: AcousticFeatures) -> AcousticFeatures:
        """Map the pitch contour to the speaker's median and range. Silence stays at 0 Hz."""
        above = np.clip(np.log(np.maximum(acoustics.pitch, 1) / self.family_hz), -0.4, 0.6)
        factor = self.speaker_hz / self.family_hz * np.exp((self.pitch_range - 1) * above)
        return replace(acoustics, pitch=(acoustics.pitch * factor).astype(np.float32))

    def equalise(self, samples: Samples) -> Samples:
        return self._equalise([torch.from_numpy(samples)])[0].numpy()

    def filter(self, utterances: list[Tensor]) -> list[Tensor]:
        """Equalise, post-filter and limit each, on their device and without waiting for it."""
        utterances = self._equalise(utterances)
        if self.post_filter:
            utterances = self.post_filter.apply(utterances)
        peaks = torch.stack(torch._foreach_norm(utterances, torch.inf))
        return list(torch._foreach_mul(utterances, (_PEAK / peaks.clamp_min(_PEAK)).unbind()))

    def _equalise(self, utterances: list[Tensor]) -> list[Tensor]:
        packing, device = Packing(utterances), utterances[0].device
        knots, levels = to_device(np.array([self.eq_hz, self.eq_gain / 2], np.float32), device)
        hz = torch.fft.rfftfreq(packing.size, 1 / RATE, device=device)
        spectrum = torch.fft.rfft(packing.pack(utterances))
        return packing.unpack(torch.fft.irfft(spectrum.mul_(_interp(hz, knots, levels).exp_())))

    def save(self, folder: Path) -> None:
        values = {name: value for name, value in vars(self).items() if value is not None}
        for name, prefix, dtype in (
            ("post_filter", _POST_FILTER_PREFIX, np.float32),
            ("low_rank", _LOW_RANK_PREFIX, np.float16),
        ):
            if part := values.pop(name, None):
                values |= {prefix + key: array.astype(dtype) for key, array in vars(part).items()}
        with atomic_write(folder / _FILE) as path, path.open("wb") as file:
            np.savez(file, **values.pop("biases"), **values)

    @staticmethod
    def load(folder: Path) -> "AdaptedVoice":
        """Gives the same object while the file is unchanged, so a GPU keeps its weights loaded."""
        try:
            status = (folder / _FILE).stat()
            with _READING:
                return _read(folder / _FILE, (status.st_ino, status.st_mtime_ns, status.st_size))
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise StorageError(
                f"Kokoro's data for this cloned voice is missing or damaged in {folder}. "
                "Refine the voice to learn it again from its recording."
            ) from error


def _interp(x: Tensor, knots: Tensor, values: Tensor) -> Tensor:
    """As `numpy.interp`."""
    below = torch.bucketize(x, knots[1:-1], out_int32=True)
    share = ((x - knots[below]) / knots.diff()[below]).clamp_(0, 1)
    return torch.addcmul(values[below], share, values.diff()[below])


@lru_cache(8)
def _read(path: Path, version: tuple[int, ...]) -> AdaptedVoice:
    with np.load(path) as archive:
        stored = {name: archive[name] for name in archive.files}
    biases = {name: stored.pop(name) for name in list(stored) if name.endswith(_BIAS)}
    post_filter, low_rank = (
        {
            name.removeprefix(prefix): stored.pop(name).astype(np.float32)
            for name in list(stored)
            if name.startswith(prefix)
        }
        for prefix in (_POST_FILTER_PREFIX, _LOW_RANK_PREFIX)
    )
    return AdaptedVoice(
        biases=biases,
        post_filter=PostFilter(**post_filter) if post_filter else None,
        low_rank=LowRank(**low_rank) if low_rank else None,
        **{name: array if array.ndim else array.item() for name, array in stored.items()},
    )
