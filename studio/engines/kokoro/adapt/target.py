"""The training pair for adaptation: a recording, and acoustic features aligned to it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from studio.audio.clip import Samples
from studio.engines.kokoro.acoustics import FRAME, AcousticFeatures
from studio.engines.kokoro.adapt import alignment, analysis
from studio.engines.kokoro.pacing import SILENT_ENERGY

# Kokoro's utterances start and end with this much silence, which its AdaIN statistics assume.
LEAD_FRAMES, TAIL_FRAMES = 10, 16
# Predicted pitch is below this in silence, and in some voiceless sounds.
SILENT_HZ = 40
MIN_ENERGY = -9.3
_HELD_HOPS = 6


@dataclass(frozen=True, eq=False)
class AdaptationTarget:
    acoustics: AcousticFeatures
    # The padded recording, as long as `acoustics`.
    samples: Samples
    # Whether each frame lies in a pause.
    pauses: NDArray[np.bool_]
    # The recording's bandwidth.
    top_hz: float
    # For each hop: the stock voice's high-band spectral tilt, and how poorly DTW matched it.
    tilt: Samples
    mismatch: Samples

    @property
    def recorded(self) -> Samples:
        return self.samples[LEAD_FRAMES * FRAME : -(TAIL_FRAMES + 1) * FRAME]


def padded(samples: Samples) -> Samples:
    return np.pad(samples, (LEAD_FRAMES * FRAME, TAIL_FRAMES * FRAME + -len(samples) % FRAME))


def prepare(
    recording: Samples,
    hz: Samples,
    top_hz: float,
    predicted: AcousticFeatures,
    synthesised: Samples,
) -> AdaptationTarget:
    """Align `predicted`, whose audio is `synthesised`, to a recording that has been `padded`."""
    pauses = analysis.pauses(recording, hz)
    path, mismatch = alignment.align(recording, pauses, top_hz, predicted, synthesised)
    acoustics, _ = _warped(recording, hz, pauses, predicted, path)
    # Pauses get the energy of true silence, as in synthesis, and not that of the room's noise.
    resting = gaussian_filter1d((pauses & (acoustics.pitch == 0)).astype(np.float32), 1.2)
    energy = acoustics.energy + resting * (MIN_ENERGY - acoustics.energy)
    return AdaptationTarget(
        replace(acoustics, energy=energy),
        recording,
        pauses[::2],
        top_hz,
        analysis.tilt(synthesised, top_hz)[path],
        mismatch,
    )


def align_to_recording(
    recording: Samples,
    hz: Samples,
    top_hz: float,
    predicted: AcousticFeatures,
    synthesised: Samples,
) -> tuple[AcousticFeatures, Samples]:
    """The predicted text features with the recording's timing, pitch and energy.

    Also returns the predicted energy on the recording's timeline, with `MIN_ENERGY` in pauses.
    """
    pauses = analysis.pauses(recording, hz)
    path, _ = alignment.align(recording, pauses, top_hz, predicted, synthesised)
    return _warped(recording, hz, pauses, predicted, path)


def _warped(
    recording: Samples,
    hz: Samples,
    pauses: NDArray[np.bool_],
    predicted: AcousticFeatures,
    path: alignment.Indices,
) -> tuple[AcousticFeatures, Samples]:
    voiced, energy = hz > 0, analysis.energy(recording)
    # A faint s or f can be mistaken for a pause. In a real pause the DTW path stays on one hop.
    resting = pauses & (np.bincount(path)[path] >= _HELD_HOPS)
    resting |= (predicted.energy[path] < SILENT_ENERGY) & ~voiced
    hops = np.arange(len(hz))
    pitch = np.exp(np.interp(hops, hops[voiced], np.log(hz[voiced]))).astype(np.float32)
    pitch[resting | ((predicted.pitch[path] < SILENT_HZ) & ~voiced)] = 0
    energy += np.median((predicted.energy[path] - energy)[voiced])
    frames = alignment.frames(path, predicted)
    words = tuple(np.searchsorted(frames, word) for word in predicted.words)
    acoustics = AcousticFeatures(
        predicted.features[frames], pitch, np.maximum(energy, MIN_ENERGY), words
    )
    return acoustics, np.where(resting, np.float32(MIN_ENERGY), predicted.energy[path])
