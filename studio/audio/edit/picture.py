"""Cutting a video's picture in step with its sound. The picture is re-encoded."""

import heapq
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer, OutputContainer
from av.video.frame import PictureType

from studio.audio import video
from studio.audio.clip import Samples
from studio.audio.decode import open_media
from studio.audio.edit.cuts import EditedClock
from studio.audio.edit.track import Track
from studio.audio.edit.write import lossy_packets
from studio.context import Context, Notice
from studio.errors import BadInput
from studio.files import atomic_write

_H264 = "libx264", {"crf": "18", "preset": "veryfast"}
_VP9 = "libvpx-vp9", {"crf": "28", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}
_SOUND_RATE = 48000
# A browser's recording states no frame rate, or gives that of its timestamps.
_HIGHEST_FPS, _USUAL_FPS = 240, Fraction(30)
_COLOUR = ("colorspace", "color_primaries", "color_trc", "color_range")

# Each with its time in seconds, by which the streams are interleaved.
_Packets = Iterator[tuple[float, "av.Packet[Any]"]]


def write_video(
    out: Path, track: Track, sound: Iterable[Samples], clock: EditedClock, context: Context
) -> None:
    """`sound` has already been cut. The file has a constant frame rate."""
    kind = video.kind_of(out)
    with (
        open_media(track.path, track.name) as source,
        atomic_write(out) as temporary,
        av.open(f"file:{temporary}", "w", kind.container) as target,
    ):
        target.metadata.update(track.tags)
        pictures = _pictures(source, target, track, clock)
        packets = lossy_packets(target, kind.sound, sound, track, _SOUND_RATE)
        sounds = (((packet.pts or 0) / _SOUND_RATE, packet) for packet in packets)
        for _, packet in heapq.merge(pictures, sounds, key=lambda timed: timed[0]):
            context.check()
            target.mux(packet)
        if source.streams.subtitles:
            message = f"The subtitles that {track.name} had are not in the new video."
            context.notify(Notice("tracks_dropped", message))
        if len(source.streams.audio) > 1:
            message = f"Only one audio track of {track.name} is in the new video."
            context.notify(Notice("tracks_dropped", message))


def _pictures(
    source: InputContainer, target: OutputContainer, track: Track, clock: EditedClock
) -> _Packets:
    """Adds its stream at once, and yields packets lazily."""
    picture = video.picture_of(source)
    frames = _decoded(source, picture) if picture and picture.codec_context else iter(())
    if picture is None or (first := next(frames, None)) is None:
        raise BadInput(f"The picture of {track.name} cannot be read. Export its sound alone.")
    rates = (picture.guessed_rate, picture.average_rate)
    stated = next((rate for rate in rates if rate and rate <= _HIGHEST_FPS), _USUAL_FPS)
    fps = Fraction(stated.numerator, stated.denominator).limit_denominator(1001)
    codec, options = _VP9 if target.format.name == "webm" else _H264
    stream = cast(av.VideoStream, target.add_stream(codec, rate=fps, options=options))
    # 4:2:0 needs even sides.
    stream.width, stream.height = (max(2, side // 2 * 2) for side in (first.width, first.height))
    stream.pix_fmt, stream.codec_context.thread_type = "yuv420p", "AUTO"
    if picture.sample_aspect_ratio:
        stream.codec_context.sample_aspect_ratio = picture.sample_aspect_ratio
    if not first.format.is_rgb:
        for name in _COLOUR:
            setattr(stream.codec_context, name, getattr(first, name))
    if first.rotation:
        stream.set_display_rotation(first.rotation)
    origin_s = (source.start_time or 0) / av.time_base + track.late_s

    def packets() -> _Packets:
        timed = _timed(chain([first], frames), origin_s, fps)
        (_, shown), following = next(timed), next(timed, None)
        for number in range(math.ceil(clock.seconds * fps)):
            # Each new frame is the one that was showing at its middle, so errors never add up.
            original_s = clock.original(min((number + 0.5) / fps, clock.seconds))
            while following and following[0] <= original_s:
                (_, shown), following = following, next(timed, None)
            shown.pts, shown.time_base, shown.pict_type = number, 1 / fps, PictureType.NONE
            yield from ((float(number / fps), packet) for packet in stream.encode(shown))
        yield from ((clock.seconds, packet) for packet in stream.encode(None))

    return packets()


def _decoded(source: InputContainer, picture: av.VideoStream) -> Iterator[av.VideoFrame]:
    """Damaged frames are left out, so that the frame before them is held."""
    picture.codec_context.thread_type = "AUTO"
    with suppress(av.InvalidDataError):
        for packet in source.demux(picture):
            with suppress(av.InvalidDataError):
                yield from packet.decode()


def _timed(
    frames: Iterable[av.VideoFrame], origin_s: float, fps: Fraction
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Each frame with its time on the sound's clock."""
    time_s = -1 / float(fps)
    for frame in frames:
        time_s = time_s + 1 / float(fps) if frame.time is None else frame.time - origin_s
        yield time_s, frame
