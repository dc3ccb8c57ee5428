"""A ZIP for audiobook shops: an MP3 for each chapter, the cover, and a table of ACX checks."""

import csv
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from io import StringIO
from pathlib import Path

import numpy as np

from studio.audio import mastering
from studio.audio.clip import Audio, silence
from studio.audio.decode import decode_stream
from studio.audio.encode import write_audio
from studio.audio.mastering import Levels
from studio.audio.resample import resample_stream
from studio.context import Context
from studio.files import atomic_write, safe_name

# Each speaker is normalised to this LUFS. A chapter gets more gain only if its RMS needs it.
LOUDNESS = -19.5
_MARGIN_DB, _MAX_GAIN_DB = 1.0, 9.0
_CEILING_DB = -3.6
_HEAD_S, _TAIL_S = 1.5, 2.5
_TRIES = 3

Table = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Track:
    """A chapter. `sound(gain_db, ceiling_db)` streams it from its first word to its last."""

    title: str
    sound: Callable[[float, float], Iterator[Audio]]
    # The chapter's number in the whole book, from 1. Credits and the sample have none.
    number: int = 0


def write_chapters(
    out: Path,
    tracks: Sequence[Track],
    n_chapters: int,
    tags: Mapping[str, str],
    cover: bytes,
    scratch: Path,
    context: Context,
) -> Table:
    """Each MP3 is written to `scratch`, then decoded again and measured. Returns the table."""
    rows = []
    with atomic_write(out) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for done, track in enumerate(tracks):
            name, own = f"{safe_name(track.title)}.mp3", {**tags, "title": track.title}
            if track.number:
                name = f"{track.number:0{max(2, len(str(n_chapters)))}} {name}"
                own["track"] = f"{track.number}/{n_chapters}"
            what = f"chapter {track.number}" if track.number else f"the {track.title.lower()}"
            tick = partial(context.report, done / len(tracks), f"Writing {what}")
            rows.append(_master(track, scratch, own, tick).row(name))
            archive.write(scratch, name)
        if cover:
            archive.writestr("cover.jpg", cover)
        csv.writer(table := StringIO()).writerows([mastering.HEADINGS, *rows])
        archive.writestr("checks.csv", table.getvalue().encode("utf-8-sig"))
    return tuple(rows)


def _master(track: Track, path: Path, tags: Mapping[str, str], tick: Callable[[], None]) -> Levels:
    def padded(gain_db: float, ceiling_db: float) -> Iterator[Audio]:
        yield from silence(_HEAD_S, mastering.RATE)
        for chunk in resample_stream(track.sound(gain_db, ceiling_db), mastering.RATE):
            tick()
            yield chunk
        yield from silence(_TAIL_S, mastering.RATE)

    levels = mastering.measure(padded(0.0, _CEILING_DB))
    low, high = mastering.QUIETEST_DB + _MARGIN_DB, mastering.LOUDEST_DB - _MARGIN_DB
    gain_db, ceiling_db = 0.0, _CEILING_DB
    for _ in range(_TRIES):
        gain_db = min(
            gain_db + float(np.clip(levels.rms_db, low, high)) - levels.rms_db, _MAX_GAIN_DB
        )
        ceiling_db -= max(0.0, levels.peak_db - mastering.PEAK_DB + 0.3)
        sound = mastering.add_room_tone(padded(gain_db, ceiling_db))
        write_audio(path, sound, "mp3", mastering.RATE, tags=tags, kbps=mastering.KBPS)
        levels = mastering.measure(decode_stream(path))
        within = mastering.QUIETEST_DB <= levels.rms_db <= mastering.LOUDEST_DB
        if within and levels.peak_db <= mastering.PEAK_DB:
            break
    return levels
