"""Titles, file names and waveforms of stored transcripts."""

import re
from pathlib import Path

import numpy as np
import soundfile

from studio.errors import NotFound
from studio.files import safe_name

_BARS = 300
# A name, an optional " (2)", and an optional file extension that is not all digits.
_TITLE = re.compile(r"(.*?)(?: \((\d{1,6})\))?(\.(?=\d*[A-Za-z])[A-Za-z\d]{2,4})?", re.DOTALL)


def file_stem(title: str, fallback: str) -> str:
    """`jfk` for `jfk.flac`, since players look for subtitles named after the media file."""
    name, count, _ = _parts(title)
    return safe_name(f"{name} {count}", fallback)


def numbered(title: str) -> str:
    """The next numbered title: `jfk.flac` becomes `jfk (2).flac`, which becomes `jfk (3).flac`."""
    name, count, suffix = _parts(title)
    return f"{name[:180]} ({int(count or 1) + 1}){suffix}"


def waveform_peaks(recording: Path) -> list[float]:
    """Peaks for drawing a waveform. At most 1 s is read per bar, so long files stay fast."""
    peaks = []
    try:
        with soundfile.SoundFile(recording) as sound:
            step = max(1, sound.frames // _BARS)
            for start in range(0, sound.frames, step):
                sound.seek(start)
                samples = sound.read(min(step, sound.samplerate), "float32")
                peaks.append(round(float(np.abs(samples).max(initial=0)), 3))
    except soundfile.SoundFileError as error:
        raise NotFound("The recording of that transcript is missing or damaged.") from error
    return peaks


def _parts(title: str) -> tuple[str, ...]:
    found = _TITLE.fullmatch(title)
    return found.groups("") if found else (title, "", "")
