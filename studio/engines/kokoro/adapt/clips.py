"""Read an extended enrolment's clips, and leave out those that cannot be learnt from."""

from collections.abc import Callable, Generator, Sequence
from pathlib import Path

import numpy as np

from studio.audio import quality
from studio.audio.clip import Audio
from studio.engines.base import MAX_CLIP_S, MAX_TRAINING_S, Progress, TrainingClip
from studio.engines.kokoro.acoustics import FRAMES_PER_S, MAX_PHONEMES, RATE
from studio.engines.kokoro.adapt.examples import Recording
from studio.errors import BadInput

_MIN_CLIP_S = 1
# A clip with less than this share of the usual bandwidth would teach the decoder to sound muffled.
_MIN_BANDWIDTH = 0.6


def read(
    clips: Sequence[TrainingClip], phonemise: Callable[[str], str], dropped: dict[Path, str]
) -> Generator[Progress, None, dict[Path, Recording]]:
    """Adds the reason for each clip that it leaves out to `dropped`."""
    recordings: dict[Path, Recording] = {}
    for clip in clips:
        yield Progress(0, "Reading the recordings")
        found = _recording(clip, phonemise)
        if isinstance(found, str):
            dropped[clip.path] = found
        elif found.seconds + sum(r.seconds for r in recordings.values()) > MAX_TRAINING_S:
            dropped[clip.path] = f"it is past the limit of {MAX_TRAINING_S // 60} minutes"
        else:
            recordings[clip.path] = found
    if recordings:
        lowest_hz = _MIN_BANDWIDTH * np.median([r.top_hz for r in recordings.values()])
        for path in [path for path, found in recordings.items() if found.top_hz < lowest_hz]:
            del recordings[path]
            dropped[path] = "it has far less treble than the others"
    return recordings


def _recording(clip: TrainingClip, phonemise: Callable[[str], str]) -> Recording | str:
    try:
        audio = _start_of(clip.path)
    except BadInput:
        return "it cannot be read as audio"
    if not _MIN_CLIP_S <= audio.seconds <= MAX_CLIP_S:
        return f"it is not between {_MIN_CLIP_S} and {MAX_CLIP_S} s long"
    phonemes = phonemise(clip.transcript)
    if not any(map(str.isalpha, phonemes)):
        return "Kokoro cannot read its transcript"
    if len(phonemes) > min(MAX_PHONEMES, audio.seconds * FRAMES_PER_S):
        return "its transcript is too long for it"
    if not audio.samples.any():
        return "it is silent"
    recording = Recording.of(quality.preprocess(audio), phonemes)
    return "it has no pitch" if recording.whispered else recording


def _start_of(path: Path) -> Audio:
    """Stops reading just past `MAX_CLIP_S`."""
    # Imported late, since a quick enrolment runs without PyAV.
    from studio.audio.decode import decode_stream

    parts = [Audio.silence(0, RATE)]
    for part in decode_stream(path, RATE):
        parts.append(part)
        if sum(one.seconds for one in parts) > MAX_CLIP_S:
            break
    return Audio.join(parts)
