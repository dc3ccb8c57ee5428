"""Complete a clone from its fitted decoder: speaking rate, pitch, equaliser and post-filter."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from studio.audio import quality
from studio.audio.clip import Audio, Samples
from studio.engines.kokoro.acoustics import RATE
from studio.engines.kokoro.adapt import analysis
from studio.engines.kokoro.adapt.examples import Example
from studio.engines.kokoro.adapt.fitting import Fitting
from studio.engines.kokoro.adapted_voice import AdaptedVoice
from studio.engines.kokoro.post_filter import PostFilter
from studio.errors import StudioError

# The speech level of the stock voices, in dBFS.
_SPEECH_DB = -22
# Little speech gives a noisy estimate of speaking rate and pitch range, so both ratios are shrunk
# towards 1, as if this many seconds of a stock voice had been measured too.
_PRIOR_S = 3


def fitted_voice(
    fitting: Fitting, examples: Sequence[Example], family: str, timbre: Samples
) -> AdaptedVoice:
    voiced = np.concatenate([one.recording.voiced_hz for one in examples])
    predicted_hz = np.concatenate([one.predicted_hz for one in examples])
    predicted_hz = predicted_hz[predicted_hz > analysis.LOWEST_HZ]
    stock_frames = sum((~one.predicted_pauses).sum() for one in examples)
    pace = stock_frames / sum((~one.target.pauses).sum() for one in examples)
    seconds = sum(one.recording.seconds for one in examples)
    trust = seconds / (seconds + _PRIOR_S)
    return AdaptedVoice(
        family,
        timbre,
        fitting.biases(),
        float(np.clip(pace, 0.8, 1.25) ** trust),
        float(np.median(predicted_hz)),
        float(np.median(voiced)),
        float(np.clip(_range(voiced) / _range(predicted_hz), 0.6, 1.8) ** trust),
        *_equaliser(fitting.loss.knots_hz, fitting.loss.eq.detach().cpu().numpy()),
        low_rank=fitting.low_rank(),
    )


def with_post_filter(
    voice: AdaptedVoice, examples: Sequence[Example], decoded: Iterable[Samples]
) -> AdaptedVoice:
    """`decoded` is the fitted decoder's audio for each example's target."""
    resynthesis = np.concatenate([voice.equalise(samples) for samples in decoded])
    if not np.isfinite(resynthesis).all():
        raise StudioError("Learning this voice failed. Try another part of the recording.")
    targets = [one.target for one in examples]
    post_filter = PostFilter.learn(
        np.concatenate([target.samples for target in targets]),
        resynthesis,
        np.concatenate([target.pauses for target in targets]),
        targets[0].top_hz,
    )
    short_db = _SPEECH_DB - quality.speech_level_db(Audio(post_filter(resynthesis), RATE))
    return replace(voice, post_filter=post_filter.with_gain(short_db * np.log(10) / 10))


def _range(hz: Samples) -> float:
    return float(np.ptp(np.percentile(np.log(hz), [15, 85]))) + 1e-3


def _equaliser(knots_hz: np.ndarray, gains: Samples) -> tuple[Samples, Samples]:
    """Centre the gains on their median, and return towards it above the recording's bandwidth."""
    usual = np.median(gains)
    hz = np.append(knots_hz, 1.15 * knots_hz[-1])
    return hz.astype(np.float32), np.append(gains, min(usual, gains[-1] + 2)) - usual
