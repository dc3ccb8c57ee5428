"""Replacing a video's audio track. The video stream is copied, never re-encoded."""

import heapq
import html
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer, OutputContainer

from studio.audio import ducking
from studio.audio.clip import Audio, Samples
from studio.audio.decode import audio_track, open_media
from studio.audio.encode import SYNTHETIC, add_sound, file_packets
from studio.audio.window import Span
from studio.context import Context, Notice
from studio.errors import BadInput
from studio.files import atomic_write, protect_source


@dataclass(frozen=True)
class Kind:
    container: str
    sound: str
    subtitles: str
    media_type: str


KINDS = {
    "mp4": Kind("mp4", "aac", "mov_text", "video/mp4"),
    "mkv": Kind("matroska", "aac", "subrip", "video/x-matroska"),
    "webm": Kind("webm", "libopus", "webvtt", "video/webm"),
}
_BIT_RATE = 160_000
_TRIED_PACKETS = 40
_REPORT_EVERY = 32
_MS = Fraction(1, 1000)

# A packet with its time in seconds, by which the streams are interleaved.
_Timed = tuple[float, "av.Packet[Any]"]
# A subtitle's text, start and end.
Caption = tuple[str, float, float]


@dataclass(frozen=True)
class Video:
    """Messages call the file `name`. `track` is its audio track, counted from 1."""

    path: Path
    name: str
    track: int | None = None


def kind_of(out: Path) -> Kind:
    if (suffix := out.suffix.lower().lstrip(".")) not in KINDS:
        choices = ", ".join(f".{name}" for name in KINDS)
        raise BadInput(f"Cannot tell the video format of '{out.name}'. End it with: {choices}.")
    return KINDS[suffix]


def check(video: Video, out: Path) -> None:
    """Validate the source and the output up front, before any time is spent on speech."""
    kind = kind_of(out)
    if out.is_dir():
        raise BadInput(f"{out} is a folder. Name a file to write.")
    protect_source(video.path, video.name, out)
    if refusal := _refusal(video, kind):
        suitable = [f".{name}" for name, other in KINDS.items() if not _refusal(video, other)]
        advice = (
            f"Choose {' or '.join(suitable)}." if suitable else "Convert it to an H.264 MP4 first."
        )
        raise BadInput(f"{refusal} {advice}")


def write(
    video: Video,
    out: Path,
    voice: Iterable[Audio],
    spans: Sequence[Span],
    *,
    keep_original: bool,
    captions: Sequence[Caption],
    context: Context,
) -> None:
    """`voice` is at `ducking.RATE`. The original is ducked during `spans`."""
    kind = kind_of(out)
    with (
        _opened(video) as (source, picture),
        _opened(video) as (sound, _),
        atomic_write(out) as temporary,
        av.open(f"file:{temporary}", "w", kind.container) as target,
    ):
        original = ducking.stereo(sound, audio_track(sound, video.track, video.name))
        streams = [
            _copied(source, picture, target),
            _encoded(ducking.mixed(voice, original, spans, keep_original), target, kind),
            *([_subtitled(captions, target, kind)] if captions else []),
        ]
        title = source.metadata.get("title")
        target.metadata.update(SYNTHETIC | ({"title": title} if title else {}))
        if chapters := source.chapters():
            target.set_chapters(chapters)
        seconds = (source.duration or 0) / av.time_base
        for n, (at_s, packet) in enumerate(heapq.merge(*streams, key=lambda timed: timed[0])):
            if n % _REPORT_EVERY == 0:
                context.report(min(1.0, max(0.0, at_s) / seconds) if seconds else 0.0)
            target.mux_one(packet)
        context.notify(*_notices(source, video.name, max(end_s for _, end_s in spans) - seconds))


def _notices(source: InputContainer, name: str, over_s: float) -> Iterator[Notice]:
    if source.duration and over_s > 0.5:
        yield Notice(
            "voice_overruns", f"The voice goes on for {over_s:.1f} s after the picture ends."
        )
    if len(source.streams.audio) > 1:
        yield Notice("tracks_dropped", f"Only one audio track of {name} is in the new video.")
    if source.streams.subtitles:
        yield Notice("tracks_dropped", f"The subtitles that {name} had are not in the new video.")


@contextmanager
def _opened(video: Video) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    with open_media(video.path, video.name, "Choose a video with sound, such as an MP4.") as source:
        audio_track(source, video.track, video.name)
        if (picture := picture_of(source)) is None:
            raise BadInput(f"{video.name} has no picture. Choose a video, such as an MP4.")
        yield source, picture


def picture_of(source: InputContainer) -> av.VideoStream | None:
    # Cover art is a video stream too.
    cover = av.stream.Disposition.attached_pic
    return next((one for one in source.streams.video if not one.disposition & cover), None)


def _refusal(video: Video, kind: Kind) -> str:
    """Why the video stream cannot be copied into this format, by a short trial. Empty if it can."""
    with _opened(video) as (source, picture):
        if _lacks_presentation_times(source, picture):
            container = source.format.name.upper()
            return f"{video.name} has B-frames, and {container} does not store when to show them."
        try:
            with av.open(io.BytesIO(), "w", kind.container) as target:
                packets = list(islice(_copied(source, picture, target), _TRIED_PACKETS))
                target.mux([packet for _, packet in packets])
        except (av.FFmpegError, ValueError):
            codec = picture.codec_context.codec.canonical_name if picture.codec_context else "?"
            return f"The picture of {video.name} ({codec}) cannot be copied into {kind.container}."
    return "" if packets else f"The picture of {video.name} is empty."


def _lacks_presentation_times(source: InputContainer, picture: av.VideoStream) -> bool:
    """AVI and ASF store decode order only. FFmpeg recovers display order for older codecs alone."""
    codec = picture.codec_context
    if source.format.name not in ("avi", "asf") or codec is None:
        return False
    return codec.name in ("h264", "hevc") and codec.has_b_frames


def _copied(
    source: InputContainer, picture: av.VideoStream, target: OutputContainer
) -> Iterator[_Timed]:
    """Adds its stream at once and yields packets lazily, as `_encoded` and `_subtitled` do."""
    if picture.codec_context is None:
        raise ValueError("an unknown codec")
    stream = target.add_stream_from_template(picture, opaque=True)
    stream.metadata.update(picture.metadata)
    if picture.codec_context.name == "hevc" and target.format.name == "mp4":
        # Apple's players require this codec tag.
        stream.codec_context.codec_tag = "hvc1"
    tick_s = float(picture.time_base or _MS)
    origin = round(max(0, source.start_time or 0) / av.time_base / tick_s)

    def packets() -> Iterator[_Timed]:
        at_s = 0.0
        for packet in source.demux(picture):
            if packet.size:
                packet.pts = None if packet.pts is None else packet.pts - origin
                if packet.dts is not None:
                    packet.dts -= origin
                    at_s = packet.dts * tick_s
                packet.stream = stream
                yield at_s, packet

    return packets()


def _encoded(blocks: Iterable[Samples], target: OutputContainer, kind: Kind) -> Iterator[_Timed]:
    rate = ducking.RATE
    stream = add_sound(target, kind.sound, rate, "stereo", _BIT_RATE)
    return (((packet.pts or 0) / rate, packet) for packet in file_packets(blocks, stream))


def _subtitled(
    captions: Sequence[Caption], target: OutputContainer, kind: Kind
) -> Iterator[_Timed]:
    stream: Any = target.add_stream(kind.subtitles)
    stream.time_base = stream.codec_context.time_base = _MS
    # The encoder is opened only for the track's header, which it derives from this.
    stream.codec_context.subtitle_header = b"[Script Info]\nScriptType: v4.00+\n"

    def timed(text: str, start_s: float, end_s: float) -> _Timed:
        data = (html.escape(text, quote=False) if kind.subtitles == "webvtt" else text).encode()
        if kind.subtitles == "mov_text":
            data = len(data).to_bytes(2) + data
        packet = av.Packet(data)
        packet.stream, packet.time_base = stream, _MS
        packet.pts = packet.dts = round(1000 * start_s)
        packet.duration = max(1, round(1000 * end_s) - packet.pts)
        return start_s, packet

    return (timed(*caption) for caption in captions)
