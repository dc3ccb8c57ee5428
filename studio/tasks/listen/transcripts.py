"""Stored transcripts: their corrections, their names and the outline of their sound."""

import re
from pathlib import Path

import numpy as np
import soundfile

from studio.errors import Busy, NotFound, TooLarge
from studio.files import safe_name
from studio.tasks.listen.recovery import is_writing
from studio.tasks.studio import Studio
from studio.text.segments import corrected
from studio.text.transcript import Segment

MAX_LINE_CHARS = 2000
_BARS = 300
# A name, perhaps a count, and perhaps a file's suffix, which is more than digits.
_TITLE = re.compile(r"(.*?)(?: \((\d{1,6})\))?(\.(?=\d*[A-Za-z])[A-Za-z\d]{2,4})?", re.DOTALL)


def correct(studio: Studio, transcript_id: str, line: int, text: str) -> Segment:
    """Replace the text of one line, counted from 0. An emptied line keeps its place."""
    if len(text) > MAX_LINE_CHARS:
        raise TooLarge(f"A line may hold {MAX_LINE_CHARS} characters. Shorten it.")
    transcripts = studio.library.transcripts
    with studio.library.store.write():
        if (old := transcripts.line(transcript_id, line)) is None:
            raise NotFound("That line is no longer in the library.")
        if transcripts.line(transcript_id, line + 1) is None and is_writing(
            studio, transcripts.get(transcript_id).notes.get("writer", "")
        ):
            raise Busy("That line is still being captioned. Correct it once it has ended.")
        segment = corrected(old, text.encode(errors="ignore").decode())
        transcripts.replace(transcript_id, line, segment)
    return segment


def file_stem(title: str, fallback: str) -> str:
    """`jfk` for `jfk.flac`, since players look for subtitles under their file's own name."""
    name, count, _ = _parts(title)
    return safe_name(f"{name} {count}", fallback)


def numbered(title: str) -> str:
    """`jfk (2).flac` for `jfk.flac`, and then `jfk (3).flac`."""
    name, count, suffix = _parts(title)
    return f"{name[:180]} ({int(count or 1) + 1}){suffix}"


def outline(recording: Path) -> list[float]:
    """Peaks for a waveform. A second at most is read for each, so ten hours cost as little."""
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
