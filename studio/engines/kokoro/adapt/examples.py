"""Turn transcribed recordings into training examples, and say why one cannot be used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from studio.audio import quality
from studio.audio.clip import Audio, Samples
from studio.audio.resample import resample
from studio.engines.kokoro.acoustics import FRAMES_PER_S, RATE, AcousticFeatures
from studio.engines.kokoro.adapt import analysis, target
from studio.engines.kokoro.adapt.target import AdaptationTarget

_HIGHER_VOICES_HZ = 160
_MIN_VOICED_HOPS = 20
_TOP_HZ = (3000, 11500)
# The limits of the speaking rate, relative to the stock voices'. Beyond them words are missing.
_RATES = (0.5, 1.8)
# The limits of the mean mismatch: over a clip's speech, and over any two seconds of it.
_MAX_MISMATCH, _MAX_LOCAL_MISMATCH = 0.17, 0.24


@dataclass(frozen=True)
class StockVoices:
    """The engine's steps. `style` takes a family of stock voices, such as "af", and a length."""

    phonemes: Callable[[str], str]
    style: Callable[[str, int], Samples]
    predict: Callable[[str, Samples], AcousticFeatures]
    decode: Callable[[AcousticFeatures, Samples], Samples]


@dataclass(frozen=True, eq=False)
class Recording:
    phonemes: str
    seconds: float
    # Padded as `target.padded` does, with the pitch of each hop.
    samples: Samples
    hz: Samples
    top_hz: float

    @classmethod
    def of(cls, audio: Audio, phonemes: str) -> "Recording":
        audio = resample(audio, RATE)
        samples = target.padded(audio.samples)
        top_hz = float(np.clip(0.96 * quality.bandwidth_hz(audio), *_TOP_HZ))
        return cls(phonemes, audio.seconds, samples, analysis.pitch(samples), top_hz)

    @property
    def voiced_hz(self) -> Samples:
        return self.hz[self.hz > 0]

    @property
    def whispered(self) -> bool:
        return len(self.voiced_hz) < _MIN_VOICED_HOPS


@dataclass(frozen=True, eq=False)
class Example:
    """A recording, aligned with the stock voices' reading of its transcript."""

    recording: Recording
    target: AdaptationTarget
    style: Samples
    # Of the stock reading: each hop's pitch, and whether each frame lies in a pause.
    predicted_hz: Samples
    predicted_pauses: NDArray[np.bool_]

    @property
    def aligns_badly(self) -> bool:
        speech = ~self.target.pauses
        mismatch = self.target.mismatch[speech.repeat(2)]
        rate = (~self.predicted_pauses).sum() / speech.sum()
        return bool(
            not _RATES[0] < rate < _RATES[1]
            or mismatch.mean() > _MAX_MISMATCH
            or uniform_filter1d(mismatch, 4 * FRAMES_PER_S).max() > _MAX_LOCAL_MISMATCH
        )


def family_for(recordings: Sequence[Recording]) -> str:
    voiced = np.concatenate([recording.voiced_hz for recording in recordings])
    return "af" if np.median(voiced) > _HIGHER_VOICES_HZ else "am"


def align(recording: Recording, family: str, top_hz: float, stock: StockVoices) -> Example:
    style = stock.style(family, len(recording.phonemes))
    predicted = stock.predict(recording.phonemes, style)
    synthesised = stock.decode(predicted, style)
    return Example(
        recording,
        target.prepare(recording.samples, recording.hz, top_hz, predicted, synthesised),
        style,
        predicted.pitch,
        analysis.pauses(synthesised, analysis.pitch(synthesised))[::2],
    )
