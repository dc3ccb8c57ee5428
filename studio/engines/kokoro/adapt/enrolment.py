"""Enrol a voice: synthesise its transcript in a stock voice, align the two, and fit the decoder."""

from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

from studio.audio import quality
from studio.audio.clip import Audio, Samples
from studio.audio.resample import resample
from studio.engines.base import Call, Progress
from studio.engines.kokoro.acoustics import RATE, AcousticFeatures
from studio.engines.kokoro.adapt import analysis, target
from studio.engines.kokoro.adapt.fitting import Fitting
from studio.engines.kokoro.adapted_voice import AdaptedVoice
from studio.engines.kokoro.network import Network
from studio.engines.kokoro.post_filter import PostFilter
from studio.engines.kokoro.styles import TIMBRE
from studio.errors import BadInput, StudioError
from studio.runtime.compute import Compute

_HIGHER_VOICES_HZ = 160
_MIN_VOICED_HOPS = 20
_TOP_HZ = (3000, 11500)
# The speech level of the stock voices, in dBFS.
_SPEECH_DB = -22
# One sentence gives a noisy estimate of speaking rate and pitch range, so both ratios are shrunk
# towards 1 by this exponent.
_SHRINKAGE = 0.7


def enrol(
    reference: Audio,
    count: int,
    read_as: Callable[[str], tuple[AcousticFeatures, Samples]],
    network: Network,
    spread: Samples,
    compute: Compute,
    call: Call,
) -> Generator[Progress, None, AdaptedVoice]:
    """Fit for `count` steps.

    `read_as(family)` returns the transcript's acoustic features in that family of stock voices, and
    their style vector. `spread` is the standard deviation of the stock voices' timbre.
    """
    yield Progress(0.02, "Aligning the words")
    audio = resample(reference, RATE)
    recording = target.padded(audio.samples)
    hz = analysis.pitch(recording)
    if len(voiced := hz[hz > 0]) < _MIN_VOICED_HOPS:
        raise BadInput("The recording has no pitch, as in a whisper. Use one spoken aloud.")
    family = "af" if np.median(voiced) > _HIGHER_VOICES_HZ else "am"
    predicted, style = read_as(family)
    synthesised = network.decode(predicted, style, call)
    top_hz = float(np.clip(0.96 * quality.bandwidth_hz(audio), *_TOP_HZ))
    adaptation_target = target.prepare(recording, hz, top_hz, predicted, synthesised)
    yield Progress(0.08, "Learning the voice")
    fitting = Fitting(network.path, adaptation_target, style[:TIMBRE], spread, compute)
    for step in fitting.steps(count):
        yield Progress(0.15 + 0.78 * step / count, "Learning the voice")

    predicted_hz = predicted.pitch[predicted.pitch > analysis.LOWEST_HZ]
    pace = (~analysis.pauses(synthesised, analysis.pitch(synthesised))).sum() / (
        2 * (~adaptation_target.pauses).sum()
    )
    voice = AdaptedVoice(
        family,
        style[:TIMBRE],
        fitting.biases(),
        float(np.clip(pace, 0.8, 1.25) ** _SHRINKAGE),
        float(np.median(predicted_hz)),
        float(np.median(voiced)),
        float(np.clip(_range(voiced) / _range(predicted_hz), 0.6, 1.8) ** _SHRINKAGE),
        *_equaliser(fitting.loss.knots_hz, fitting.loss.eq.detach().cpu().numpy()),
    )
    resynthesis = voice.equalise(
        network.decode(adaptation_target.acoustics, style, call, voice.biases)
    )
    if not np.isfinite(resynthesis).all():
        raise StudioError("Learning this voice failed. Try another part of the recording.")
    post_filter = PostFilter.learn(recording, resynthesis, adaptation_target.pauses, top_hz)
    short_db = _SPEECH_DB - quality.speech_level_db(Audio(post_filter(resynthesis), RATE))
    return replace(voice, post_filter=post_filter.with_gain(short_db * np.log(10) / 10))


def _range(hz: Samples) -> float:
    return float(np.ptp(np.percentile(np.log(hz), [15, 85]))) + 1e-3


def _equaliser(knots_hz: np.ndarray, gains: Samples) -> tuple[Samples, Samples]:
    """Centre the gains on their median, and return towards it above the recording's bandwidth."""
    usual = np.median(gains)
    hz = np.append(knots_hz, 1.15 * knots_hz[-1])
    return hz.astype(np.float32), np.append(gains, min(usual, gains[-1] + 2)) - usual
