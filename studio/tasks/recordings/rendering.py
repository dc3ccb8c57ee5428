"""Making the edited sound from the original, as a stream."""

from collections import OrderedDict
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from studio.audio.clip import Audio, Samples
from studio.audio.edit import levelling
from studio.audio.edit.cuts import EditedClock, splice
from studio.audio.edit.noise import Noise, NoiseMeter, denoise
from studio.audio.edit.track import BlockReader, Track
from studio.audio.loudness import Meter
from studio.context import Context
from studio.library.sound_edits import Edits
from studio.tasks.recordings.recording import Recording
from studio.text.transcript.speakers import speakers_of

# The noise filter starts this long before the first sound that is kept, so that it has settled.
_WARM_UP_S = 1.0
_CACHED = 4


@dataclass(frozen=True, eq=False)
class Measurements:
    """What the clean-ups need to know about a whole track."""

    # For each channel.
    noises: tuple[Noise, ...]
    # A `Meter`'s powers, summed over the channels.
    powers: NDArray[np.float64]


# Previews and the export all need them, and they take a pass over the file.
_measured: OrderedDict[tuple[Track, int, int], Measurements] = OrderedDict()


def measure(recording: Recording, context: Context) -> Measurements:
    track, stat = recording.track, recording.track.path.stat()
    if known := _measured.get(key := (track, stat.st_size, stat.st_mtime_ns)):
        return known
    meters = [(Meter(track.rate), NoiseMeter(track.rate)) for _ in range(track.n_channels)]
    n_done, n_all = 0, max(1.0, recording.transcript.seconds * track.rate)
    for block in track.blocks():
        context.report(min(1.0, (n_done := n_done + block.shape[1]) / n_all), "Measuring the sound")
        for samples, (loudness, noise) in zip(block, meters, strict=True):
            loudness.push(Audio(samples, track.rate))
            noise.push(samples)
    powers = np.sum([loudness.powers for loudness, _ in meters], axis=0)
    _measured[key] = result = Measurements(tuple(noise.noise for _, noise in meters), powers)
    if len(_measured) > _CACHED:
        _measured.popitem(last=False)
    return result


def passages(recording: Recording, edits: Edits) -> list[levelling.Passage]:
    """The speech that is kept, by speaker. A line with no speaker is levelled on its own."""
    lines, gone = recording.transcript.segments, recording.cut_words(edits)
    # One speaker for everything may be a failure to tell two apart.
    by_speaker = len(speakers_of(lines)) > 1
    found: list[levelling.Passage] = []
    last = None
    for at, (place, word) in enumerate(zip(recording.places, recording.words, strict=True)):
        if at not in gone:
            start_s = found.pop().start_s if last == (place.line, at - 1) else word.start_s
            speaker = lines[place.line].speaker if by_speaker else ""
            found.append(levelling.Passage(speaker or place.line, start_s, word.end_s))
            last = place.line, at
    return found


def render(
    recording: Recording,
    edits: Edits,
    clock: EditedClock,
    loudness: float,
    ceiling_db: float,
    context: Context,
) -> Generator[Samples]:
    """The parts that `clock` keeps. Without a clean-up of the sound, they are the same samples."""
    track = recording.track
    measuring = 0.3 if edits.denoise or edits.level else 0.0
    measured = measure(recording, context.child(0.0, measuring)) if measuring else None
    writing = context.child(measuring)

    def original() -> Iterator[Samples]:
        n_done, n_all = 0, clock.kept[-1][1] * track.rate
        for block in track.blocks():
            n_done += block.shape[1]
            writing.report(min(1.0, n_done / n_all), "Writing the edited recording")
            yield block

    start = max(0, round((clock.kept[0][0] - _WARM_UP_S) * track.rate))
    blocks = BlockReader(original(), track.n_channels).read(start)
    if measured and edits.denoise:
        blocks = denoise(blocks, measured.noises, track.rate)
    if measured and edits.level:
        voices = passages(recording, edits) or [levelling.Passage("", 0.0, clock.original_s)]
        envelope = levelling.envelope(measured.powers, voices, loudness)
        blocks = envelope.apply(blocks, track.rate, start)
    blocks = splice(BlockReader(blocks, track.n_channels, start), clock, track.rate)
    yield from levelling.limit(blocks, track.rate, ceiling_db) if edits.level else blocks
