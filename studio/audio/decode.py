"""Decoding any audio or video file. The format is detected from content, not the name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from itertools import starmap
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from studio.audio.clip import Audio, Samples, silence
from studio.audio.resample import resample_stream
from studio.audio.timestamps import Timeline
from studio.context import Notice
from studio.errors import BadInput, TooLarge

MAX_HOURS = 12
_RATES = range(2_000, 768_001)
_BLOCK_S = 1.0
_TRY = "Use an audio or video file such as WAV, MP3, FLAC, M4A, Ogg or WebM."
# PyAV 18 refuses a file with badly encoded tags unless told not to. 19 reads it, and has no switch.
_LENIENT: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}

Tell = Callable[[Notice], None]


def open_file(path: Path, name: str) -> BufferedReader:
    try:
        return path.open("rb")
    except OSError as error:
        raise BadInput(f"Could not open {name}: {error.strerror}. Check the path.") from error


def open_container(file: BufferedReader) -> InputContainer:
    # A playlist posing as audio must not make FFmpeg open other files or URLs.
    options = {"protocol_whitelist": "none"}
    # Read WAV in large packets, since each packet costs a call from Python.
    options["max_size"] = "65536"
    container: InputContainer = av.open(file, "r", options=options, **_LENIENT)
    return container


@contextmanager
def open_media(path: Path, name: str, advice: str = _TRY) -> Iterator[InputContainer]:
    with open_file(path, name) as file:
        if not file.peek(1):
            raise BadInput(f"{name} is empty. {advice}")
        try:
            with open_container(file) as container:
                if not container.streams.audio:
                    raise BadInput(f"{name} has no audio track. {advice}")
                if (_stated_seconds(container) or 0) > MAX_HOURS * 3600:
                    raise _too_long(name)
                yield container
        except (av.FFmpegError, OSError, ValueError) as error:
            raise BadInput(
                f"{name} is not audio that can be read, or is damaged. {advice}"
            ) from error


def _too_long(name: str) -> TooLarge:
    return TooLarge(f"{name} is longer than the limit of {MAX_HOURS} hours. Split it into parts.")


def _stated_seconds(container: InputContainer) -> float | None:
    return container.duration / av.time_base if container.duration else None


def probe_seconds(path: Path, name: str | None = None, track: int | None = None) -> float:
    """The file's duration. Raises if it is too long or lacks the track."""
    with open_media(path, name := name or path.name) as container:
        stream, seconds = audio_track(container, track, name), _stated_seconds(container)
        if seconds:
            return seconds
        # Browser recordings state no duration. Summing packets is far quicker than decoding.
        seconds = 0.0
        with suppress(av.InvalidDataError):
            for packet in container.demux(stream):
                seconds += float((packet.duration or 0) * (packet.time_base or 0))
                if seconds > MAX_HOURS * 3600:
                    raise _too_long(name)
        return seconds


def probe_rate(path: Path, name: str | None = None) -> int:
    with open_media(path, name := name or path.name) as container:
        return audio_track(container, None, name).codec_context.sample_rate


def audio_track(container: InputContainer, number: int | None, name: str) -> av.AudioStream:
    """The audio track with this number, counted from 1, or else the file's default track."""
    tracks = container.streams.audio
    if number is None:
        marked = (track for track in tracks if track.disposition & av.stream.Disposition.default)
        return next(marked, tracks[0])
    if not 1 <= number <= len(tracks):
        raise BadInput(f"{name} has no audio track {number}. Choose from: {_listed(container)}.")
    return tracks[number - 1]


def _listed(container: InputContainer) -> str:
    labels = (one.metadata.get("title") or one.language for one in container.streams.audio)
    return ", ".join(f"{n} ({text[:40]})" if text else f"{n}" for n, text in enumerate(labels, 1))


def _as_floats(parts: list[NDArray[Any]]) -> Samples:
    raw = np.concatenate(parts, axis=1)
    if raw.dtype.kind == "f":
        finite = raw if np.isfinite(raw).all() else np.nan_to_num(raw)
        return np.asarray(np.clip(finite, -8, 8), np.float32)
    half = 2.0 ** (8 * raw.dtype.itemsize - 1)
    offset = half if raw.dtype.kind == "u" else 0.0
    return (raw.astype(np.float32, order="C") - np.float32(offset)) / np.float32(half)


def to_mono(block: Samples, rate: int) -> Audio:
    """Mix a block that is shaped (channels, samples)."""
    mixed = block.mean(axis=0)
    if len(block) > 1:
        power = np.square(block).mean(axis=1)
        # Channels wired in opposite polarity cancel when mixed.
        if np.square(mixed).mean() < 0.01 * power.mean():
            mixed = block[0] if power[0] >= 0.5 * power.max() else block[power.argmax()]
    return Audio(np.ascontiguousarray(mixed), rate)


def channel_blocks(timeline: Timeline, name: str) -> Iterator[tuple[Samples, int]]:
    """Blocks of about a second, shaped (channels, samples), each with its sample rate."""
    parts: list[NDArray[Any]] = []
    held = rate = 0
    for gap_s, frame in timeline:
        if frame.sample_rate not in _RATES:
            raise BadInput(f"{name} has an invalid sample rate, {frame.sample_rate} Hz. {_TRY}")
        part = frame.to_ndarray()
        if not frame.format.is_planar:
            part = part.reshape(-1, frame.layout.nb_channels).T
        kind = frame.sample_rate, len(part), part.dtype
        changed = bool(parts) and kind != (rate, len(parts[0]), parts[0].dtype)
        if held and (changed or gap_s or held >= _BLOCK_S * rate):
            yield _as_floats(parts), rate
            parts, held = [], 0
        for gap in silence(gap_s, frame.sample_rate):
            yield np.tile(gap.samples, (len(part), 1)), gap.rate
        parts.append(part)
        held, rate = held + part.shape[1], frame.sample_rate
    if held:
        yield _as_floats(parts), rate


def _from_start(blocks: Iterator[Audio], start_s: float, name: str) -> Iterator[Audio]:
    at_s = 0.0
    for block in blocks:
        if at_s > MAX_HOURS * 3600:
            raise _too_long(name)
        if at_s + block.seconds > start_s:
            yield block.cut(start_s - at_s)
        at_s += block.seconds
    if not at_s:
        raise BadInput(f"{name} holds no sound: it has no samples. Record or export it again.")
    if at_s <= start_s:
        raise BadInput(f"{name} ends at {at_s:.1f} s, before {start_s:g} s. Start earlier.")


def decode_stream(
    path: Path,
    rate: int | None = None,
    *,
    start_s: float = 0.0,
    name: str | None = None,
    track: int | None = None,
    tell: Tell = lambda notice: None,
) -> Iterator[Audio]:
    """Yield mono blocks of about a second, at `rate` or the file's own. Messages say `name`.

    Missing audio becomes silence, so that later timestamps stay right. After the last block,
    `tell` is called with a notice of any such loss, and of any other audio tracks.
    """
    with open_media(path, name := name or path.name) as container:
        stream, tracks = audio_track(container, track, name), container.streams.audio
        timeline = Timeline(container, stream)
        blocks = _from_start(starmap(to_mono, channel_blocks(timeline, name)), start_s, name)
        rate = rate or stream.codec_context.sample_rate
        yield from resample_stream(blocks, rate) if rate else blocks
        if where := timeline.losses():
            tell(Notice("audio_damaged", f"The sound of {name} is missing or damaged {where}."))
        if track is None and len(tracks) > 1:
            message = (
                f"{name} has the audio tracks {_listed(container)}. Track "
                f"{tracks.index(stream) + 1} was taken, as a player would; another can be chosen."
            )
            tell(Notice("other_tracks", message))


def decode(path: Path, rate: int | None = None, *, name: str | None = None) -> Audio:
    """Read a whole file into memory. Use `decode_stream` where it may be long."""
    parts = list(decode_stream(path, rate, name=name))
    if not parts:
        raise BadInput(f"{name or path.name} is too short to hold any sound. Record it again.")
    return Audio.join(parts)
