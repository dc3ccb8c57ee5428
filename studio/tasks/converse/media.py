"""Detecting whether a file is an image, a video or audio, by its content."""

import re
from pathlib import Path

import av

from studio.audio.decode import open_container, open_file

_IMAGES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
}
# Keyed by the first name of FFmpeg's demuxer.
_VIDEOS = {"mov": "video/mp4", "matroska": "video/webm", "avi": "video/x-msvideo"}


def media_type(path: Path, name: str) -> str:
    """The MIME type of an image or a video. Empty for anything else, which is treated as audio."""
    with open_file(path, name) as file:
        for magic, mime in _IMAGES.items():
            if re.match(magic, file.peek(12), re.DOTALL):
                return mime
        try:
            with open_container(file) as container:
                # Cover art is a video stream too.
                cover = av.stream.Disposition.attached_pic
                moves = any(not stream.disposition & cover for stream in container.streams.video)
                return _VIDEOS.get(container.format.name.split(",")[0], "") if moves else ""
        except (av.FFmpegError, OSError, ValueError):
            return ""


def has_sound(path: Path, name: str) -> bool:
    """Whether a video has an audio track."""
    with open_file(path, name) as file, open_container(file) as container:
        return bool(container.streams.audio)
