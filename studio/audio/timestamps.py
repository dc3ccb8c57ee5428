"""Keeping decoded audio aligned with the file's timestamps across a late start, gaps and damage."""

from collections.abc import Iterator

import av
from av.container import InputContainer

# Smaller gaps are timestamp jitter, and too small to matter for captions.
_SLACK_S = 0.3
# A longer jump is a timestamp reset, as between two concatenated broadcasts.
_LONGEST_GAP_S = 3600
_CUT_SHORT_S = 1.0
# These formats have no timestamps, so missing audio is estimated from skipped bytes.
_UNTIMED = ("mp3", "aac")
_LARGEST_FRAME_BYTES = 8192
_LISTED = 3


def clock_time(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


class Timeline:
    """Iterating yields each frame with the seconds of silence to insert before it."""

    def __init__(self, container: InputContainer, stream: av.AudioStream) -> None:
        self._container, self._stream = container, stream
        self._n_bytes = container.size or 0
        self._untimed = container.format.name in _UNTIMED
        self._origin_s = (container.start_time or 0) / av.time_base
        self._at_s = 0.0
        self._lost: list[tuple[float, float]] = []
        self._error: av.FFmpegError | None = None
        self._error_at_s = 0.0
        # The byte offset after the last good packet, and the totals of all good packets.
        self._position: int | None = None
        self._good_bytes, self._good_s = 0, 0.0

    def __iter__(self) -> Iterator[tuple[float, av.AudioFrame]]:
        for packet in self._packets():
            # Concatenated MP3s have an ID3 tag between them, which may hold a picture.
            if self._untimed and packet.size > _LARGEST_FRAME_BYTES:
                self._position = None if b"ID3" in bytes(packet)[:4096] else self._position
                continue
            try:
                frames = [one for one in packet.decode() if isinstance(one, av.AudioFrame)]
            except av.FFmpegError as error:
                self._error, self._error_at_s = error, self._error_at_s or self._at_s
                continue
            for frame in filter(lambda frame: frame.sample_rate, frames):
                seconds = frame.samples / frame.sample_rate
                gap_s = self._skipped_s(packet, seconds) if self._untimed else self._jump_s(frame)
                if gap_s and (self._at_s or self._error):
                    self._lost.append((self._at_s, self._at_s + gap_s))
                self._at_s += gap_s + seconds
                yield gap_s, frame
        if self._error and not self._at_s:
            raise self._error
        if self._at_s and self._stated_s() - self._at_s > _CUT_SHORT_S:
            self._lost.append((self._at_s, self._stated_s()))

    def losses(self) -> str:
        """After iterating, a phrase that says where audio is missing. Empty if none is."""
        spans = [f"from {clock_time(a)} to {clock_time(b)}" for a, b in self._lost[:_LISTED]]
        if len(self._lost) > _LISTED:
            spans.append(f"in {len(self._lost) - _LISTED} more places")
        # Raw AAC gives no usable packet offsets, so a loss shows only in the total byte count.
        if self._container.format.name == "aac" and self._error_at_s:
            lost_s = (self._n_bytes / self._good_bytes - 1) * self._good_s
            if lost_s > _CUT_SHORT_S:
                at = clock_time(self._error_at_s)
                spans.append(f"at {at}, and later times are up to {lost_s:.0f} s early")
        return " and ".join(spans)

    def _packets(self) -> Iterator["av.Packet[av.AudioStream]"]:
        """Restart the demuxer after invalid data, so that it reads past the damage."""
        for _ in range(1 + self._n_bytes // 2**15):
            try:
                yield from self._container.demux(self._stream)
                return
            except av.InvalidDataError as error:
                self._error = error

    def _jump_s(self, frame: av.AudioFrame) -> float:
        gap_s = 0.0 if frame.time is None else frame.time - self._origin_s - self._at_s
        if not -1 < gap_s < _LONGEST_GAP_S:
            self._origin_s += gap_s
            return 0.0
        return gap_s if gap_s > _SLACK_S else 0.0

    def _skipped_s(self, packet: "av.Packet[av.AudioStream]", seconds: float) -> float:
        before, position = self._position, packet.pos
        self._position = None if position is None else position + packet.size
        self._good_bytes, self._good_s = self._good_bytes + packet.size, self._good_s + seconds
        if before is None or position is None:
            return 0.0
        gap_s = (position - before) * self._good_s / self._good_bytes
        return gap_s if _SLACK_S < gap_s < _LONGEST_GAP_S else 0.0

    def _stated_s(self) -> float:
        """The track's length, where the file states it and FFmpeg has not merely guessed."""
        stream, container = self._stream, self._container
        # Only an MP3 with a Xing header states its length, and it also has a start delay.
        if self._untimed and not stream.start_time:
            return 0.0
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        alone = len(container.streams) == 1
        return (container.duration or 0) / av.time_base - self._origin_s if alone else 0.0
