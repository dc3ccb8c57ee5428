"""Where each take goes in the finished audio."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from studio.audio import clip
from studio.audio.clip import Audio
from studio.audio.edges import fade
from studio.audio.resample import resample
from studio.audio.stretch import stretch
from studio.documents.script import Line, flows_into
from studio.library.project_takes import LineTake

# Speech is sped up by at most the first factor to end with its own cue, and by at most the second
# to end before the next cue.
_EASY_SPEED, FASTEST_SPEED = 1.25, 1.6
_BEFORE_S, _AFTER_S = 0.02, 0.06
# The silence at a change of voice inside a sentence.
FLOW_GAP_S = 0.2


@dataclass(frozen=True, slots=True)
class Placed:
    """The part of a take between `from_s` and `to_s`, played at `speed` from `start_s`."""

    take: LineTake
    line: Line
    start_s: float
    from_s: float
    to_s: float
    speed: float = 1.0
    # Its sentence goes on in the next line.
    flows: bool = False

    @property
    def end_s(self) -> float:
        return self.at(self.to_s)

    @property
    def next_s(self) -> float:
        """The earliest time at which the next line may start."""
        if self.flows:
            return self.at(self.take.offset_s) + FLOW_GAP_S - _BEFORE_S
        return self.end_s + self.line.pause_s

    @property
    def late_s(self) -> float:
        return 0.0 if self.line.start_s is None else self.at(self.take.onset_s) - self.line.start_s

    def at(self, take_s: float) -> float:
        """Convert a time in the take to a time in the finished audio."""
        return self.start_s + (take_s - self.from_s) / self.speed

    def shaped(self, audio: Audio, rate: int) -> Audio:
        """The take's audio, trimmed, resampled and time-stretched to exactly its planned length."""
        audio = resample(audio.cut(self.from_s, self.to_s), rate)
        samples = Audio.join([Audio.silence(0, rate), *stretch([audio], self.speed, rate)]).samples
        n_samples = round(self.end_s * rate) - round(self.start_s * rate)
        samples = fade(Audio(samples[:n_samples], rate)).samples
        return Audio(np.pad(samples, (0, n_samples - len(samples))), rate)


def place(
    take: LineTake, line: Line, free_s: float, following: Line | None, flows_in: bool = False
) -> Placed:
    """Place a line at `free_s`, or at its own start time if it is a subtitle and that is later.

    `flows_in` is the `Placed.flows` of the line before.
    """
    from_s = max(0.0, take.onset_s - _BEFORE_S)
    to_s = min(take.seconds, take.offset_s + _AFTER_S)
    if line.start_s is None or line.end_s is None:
        flows = following is not None and flows_into(line, following)
        span = from_s if flows_in else 0.0, to_s if flows else take.seconds
        return Placed(take, line, free_s + line.lead_s, *span, flows=flows)
    start_s = max(free_s, line.start_s - (take.onset_s - from_s))

    def speed_to_end_by(end_s: float) -> float:
        return (to_s - from_s) / max(end_s - start_s, 1e-3)

    speed = min(speed_to_end_by(line.end_s), _EASY_SPEED)
    if following and following.start_s is not None:
        speed = max(speed, min(speed_to_end_by(following.start_s - _BEFORE_S), FASTEST_SPEED))
    return Placed(take, line, start_s, from_s, to_s, max(1.0, speed))


def silence(from_s: float, to_s: float, rate: int) -> Iterator[Audio]:
    """Both ends are rounded to whole samples from the start, so rounding errors do not add up."""
    return clip.silence((round(to_s * rate) - round(from_s * rate)) / rate, rate)
