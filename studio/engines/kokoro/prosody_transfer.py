"""Prosody transfer: speak a recording's words in a Kokoro voice, with its timing, stress and F0."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.signal import butter, sosfiltfilt

from studio.audio import quality
from studio.audio.clip import Audio, Samples
from studio.audio.edges import fade
from studio.audio.resample import resample
from studio.context import Notice
from studio.engines.base import Call, Phrase, Progress
from studio.engines.kokoro.acoustics import FRAME, HOP, MAX_PHONEMES, RATE, AcousticFeatures
from studio.engines.kokoro.adapt import analysis, target
from studio.errors import BadInput

# Of the hops within 10 dB of the peak, most are voiced in normal speech and few in a whisper.
_LOUD, _MIN_VOICED = 2.3, 0.2
# The limits of pitch below and above the voice's median, in octaves.
_LOWEST, _HIGHEST = -0.8, 1.2
# Stress is log power smoothed over about a syllable. Finer detail comes from the target voice.
_SYLLABLE_HOPS = 5
_SOFTEST, _LOUDEST = -3.0, 2.0
_MAX_GAIN = 1.6
_PEAK = 0.98
_HIGH_PASS = butter(4, 50, "highpass", fs=RATE, output="sos")
# The fraction of the progress bar that analysis takes.
_ANALYSIS_PROGRESS = 0.03


@dataclass(frozen=True)
class Voice:
    """The engine's steps for one voice. `predict` also returns the style that `decode` takes."""

    read: Callable[[str], str]
    predict: Callable[[str], tuple[AcousticFeatures, Samples]]
    # Alignment uses a clone's stock voices, whose audio is cleaner than the clone's own.
    decode_stock: Callable[[AcousticFeatures, Samples], Samples]
    decode: Callable[[AcousticFeatures, Samples], Samples]


@dataclass(frozen=True, eq=False)
class _Measured:
    hz: Samples
    energy: Samples

    @property
    def loud(self) -> NDArray[np.bool_]:
        return np.asarray(self.energy >= np.percentile(self.energy, 97) - _LOUD)

    @property
    def whispered(self) -> bool:
        return bool((self.hz[self.loud] > 0).mean() < _MIN_VOICED)


def perform(
    phrases: Sequence[Phrase], voice: Voice, call: Call
) -> Iterator[Audio | Notice | Progress]:
    """Pitch and energy are relative to the whole clip's medians, which keeps emphasis."""
    measured = []
    for number, phrase in enumerate(phrases):
        yield Progress(_ANALYSIS_PROGRESS * number / len(phrases), "Analysing the pitch")
        recording = _preprocessed(phrase)
        measured.append(_Measured(analysis.pitch(recording), analysis.energy(recording)))
    if not (aloud := [one for one in measured if not one.whispered]):
        raise BadInput("The clip has no pitch to follow, as in a whisper. Say it aloud.")
    usual_hz = float(np.median(np.concatenate([one.hz[one.hz > 0] for one in aloud])))
    usual_energy = float(np.median(np.concatenate([one.energy[one.hz > 0] for one in aloud])))
    for number, (phrase, one) in enumerate(zip(phrases, measured, strict=True)):
        yield Progress(
            _ANALYSIS_PROGRESS + (1 - _ANALYSIS_PROGRESS) * number / len(phrases), "Performing"
        )
        call.check()
        recording, hz = _preprocessed(phrase), one.hz
        if one.whispered:
            yield Notice(
                "no_pitch",
                f"“{phrase.text[:60]}” has no pitch to follow, so it is said on one note.",
            )
            hz = np.where(one.loud, np.float32(usual_hz), np.float32(0))
        speech = _synthesise(phrase, recording, hz, usual_hz, voice)
        speech = _stressed(speech, one.energy - usual_energy, hz > 0)
        speech = speech[target.LEAD_FRAMES * FRAME :][: round(phrase.audio.seconds * RATE)]
        yield fade(Audio(speech, RATE))


def _preprocessed(phrase: Phrase) -> Samples:
    samples = resample(phrase.audio, RATE).samples
    samples = sosfiltfilt(_HIGH_PASS, samples, padlen=min(len(samples) - 1, RATE // 20))
    return target.padded(samples.astype(np.float32))


def _synthesise(
    phrase: Phrase, recording: Samples, hz: Samples, usual_hz: float, voice: Voice
) -> Samples:
    phonemes, quoted = voice.read(phrase.text), f"“{phrase.text[:60]}”"
    if not any(map(str.isalpha, phonemes)):
        raise BadInput(f"Kokoro cannot read {quoted}. Write it out in words.")
    if len(phonemes) > min(MAX_PHONEMES, len(recording) // FRAME):
        raise BadInput(f"The clip is too short for {quoted}. Give only the words that it says.")
    predicted, style = voice.predict(phonemes)
    top_hz = max(3000, 0.96 * quality.bandwidth_hz(Audio(recording, RATE)))
    acoustics, own = target.align_to_recording(
        recording, hz, top_hz, predicted, voice.decode_stock(predicted, style)
    )
    octaves = np.log2(np.maximum(acoustics.pitch, 1) / usual_hz).clip(_LOWEST, _HIGHEST)
    predicted_hz = predicted.pitch[predicted.pitch > analysis.LOWEST_HZ]
    voice_hz = np.median(predicted_hz) if len(predicted_hz) else usual_hz
    pitch = np.where(acoustics.pitch > 0, voice_hz * 2**octaves, 0)
    # Add only the smoothed stress, since the raw energy would carry noise and reverberation.
    stress = _by_syllable(acoustics.energy - own, hz > 0).clip(_SOFTEST, _LOUDEST)
    energy = np.where(own > target.MIN_ENERGY, gaussian_filter1d(own, 0.7) + stress, own)
    transferred = replace(
        acoustics, pitch=pitch.astype(np.float32), energy=energy.astype(np.float32)
    )
    return voice.decode(transferred, style)


def _stressed(speech: Samples, wanted: Samples, voiced: NDArray[np.bool_]) -> Samples:
    """The decoder flattens loudness, so a gain gives each syllable its `wanted` energy."""
    energy = analysis.energy(speech)
    shortfall = _by_syllable(wanted - energy + np.median(energy[voiced]), voiced)
    gain = np.exp(shortfall.clip(-_MAX_GAIN, _MAX_GAIN) / 2)
    speech = speech * np.interp(np.arange(len(speech)) / HOP - 0.5, np.arange(len(gain)), gain)
    return np.asarray(speech * _PEAK / max(_PEAK, np.abs(speech).max()), np.float32)


def _by_syllable(values: Samples, voiced: NDArray[np.bool_]) -> Samples:
    """A Gaussian moving average over the voiced hops. It falls to 0 far from any of them."""
    weights = gaussian_filter1d(voiced.astype(np.float32), _SYLLABLE_HOPS)
    return np.asarray(
        gaussian_filter1d(np.where(voiced, values, 0), _SYLLABLE_HOPS) / (weights + 0.05)
    )
