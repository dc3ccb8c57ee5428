"""A cloned voice's adapted parameters: how they are stored, and how they are applied."""

import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from studio.audio.clip import Samples
from studio.engines.kokoro.acoustics import RATE, AcousticFeatures
from studio.engines.kokoro.post_filter import PostFilter
from studio.engines.kokoro.styles import TIMBRE
from studio.errors import StorageError
from studio.files import atomic_write

_FILE = "likeness-1.npz"
_BIAS = "fc.bias"
_POST_FILTER_PREFIX = "shading/"
_PEAK = 0.98


@dataclass(frozen=True, eq=False)
class AdaptedVoice:
    """The field names, but for `post_filter`, are keys in stored clones and must not change."""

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

    def style(self, stock: Samples) -> Samples:
        return np.concatenate([self.timbre, stock[TIMBRE:]])

    def shift_pitch(self, acoustics: AcousticFeatures) -> AcousticFeatures:
        """Map the pitch contour to the speaker's median and range. Silence stays at 0 Hz."""
        above = np.clip(np.log(np.maximum(acoustics.pitch, 1) / self.family_hz), -0.4, 0.6)
        factor = self.speaker_hz / self.family_hz * np.exp((self.pitch_range - 1) * above)
        return replace(acoustics, pitch=(acoustics.pitch * factor).astype(np.float32))

    def equalise(self, samples: Samples) -> Samples:
        size = 1 << (len(samples) + RATE // 20).bit_length()
        gain = np.exp(np.interp(np.fft.rfftfreq(size, 1 / RATE), self.eq_hz, self.eq_gain) / 2)
        return np.fft.irfft(np.fft.rfft(samples, size) * gain)[: len(samples)].astype(np.float32)

    def filter(self, samples: Samples) -> Samples:
        filtered = (
            self.post_filter(self.equalise(samples)) if self.post_filter else self.equalise(samples)
        )
        return np.asarray(filtered * _PEAK / max(_PEAK, np.abs(filtered).max()), np.float32)

    def save(self, folder: Path) -> None:
        values = dict(vars(self))
        if post_filter := values.pop("post_filter"):
            values |= {
                _POST_FILTER_PREFIX + name: array for name, array in vars(post_filter).items()
            }
        with atomic_write(folder / _FILE) as path, path.open("wb") as file:
            np.savez(file, **values.pop("biases"), **values)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            with np.load(folder / _FILE) as archive:
                stored = {name: archive[name] for name in archive.files}
            biases = {name: stored.pop(name) for name in list(stored) if name.endswith(_BIAS)}
            filter_keys = [name for name in stored if name.startswith(_POST_FILTER_PREFIX)]
            parts = {
                name.removeprefix(_POST_FILTER_PREFIX): stored.pop(name) for name in filter_keys
            }
            rest = {name: array if array.ndim else array.item() for name, array in stored.items()}
            return cls(biases=biases, post_filter=PostFilter(**parts) if parts else None, **rest)
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise StorageError(
                f"Kokoro's data for this cloned voice is missing or damaged in {folder}. "
                "Refine the voice to learn it again from its recording."
            ) from error
