"""Finding sounds that may be fillers: a vowel that starts from a pause, and is held unchanged."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from studio.audio.edit.boundaries import cut_between, quietest_near
from studio.audio.edit.frames import Frames, read_frames, runs, smoothed, to_db
from studio.audio.window import Span

_BLOCK_S = 20.0
# These are counts of frames.
_SHORTEST_HOLD, _LONGEST_SOUND = 12, 150
# The hold starts this soon after the pause, and may be followed by this much of a hum.
_LONGEST_ONSET, _LONGEST_HUM = 12, 35
_SHORTEST_PAUSE, _LONGEST_BREAK = 4, 4
# The spectrum of a held vowel changes by less than this in 60 ms, as an RMS over its bands.
_STEADY_DB = 2.3
# The bands of the first two formants of "uh", and those of fricatives and breath.
_FORMANTS, _HISS = slice(2, 10), slice(14, None)
_VOWEL_OVER_HISS_DB = 1.0
# A vowel is at most this much quieter than the loud frames around it.
_UNDER_SPEECH_DB = 18.0
# A sound that grows by this much is no longer the fading end of a filler.
_GROWTH_DB = 4.0
# A filler that glides into a word, with no dip of this depth, keeps this many of its last frames.
_DIP_DB, _GLIDE = 6.0, 10
# No more of each pause is cut than this, since faint speech may be taken for a pause.
_MOST_PAUSE_S = 0.3
# A word may end this far into the sound, by the error of its times. If it ends later, but no more
# than this after the sound, then the sound may be that word.
_WORD_END_S = 0.1


class Hesitation(NamedTuple):
    sound: Span
    # The sound, with part of the pauses around it.
    cut: Span


def find_hesitations(path: Path, seconds: float, words: Sequence[Span]) -> Iterator[Hesitation]:
    """Held vowels that are not needed by any word. They may lie in the start of a word's times."""
    ends_s = [end_s for _, end_s in words]
    for start_s in np.arange(0, seconds, _BLOCK_S).tolist():
        for found in _held_vowels(read_frames(path, start_s, start_s + _BLOCK_S)):
            from_s, to_s = found.sound
            at = bisect_right(ends_s, from_s + _WORD_END_S / 2)
            is_word = at < len(words) and ends_s[at] < to_s + _WORD_END_S
            if start_s <= from_s < start_s + _BLOCK_S and not is_word:
                yield found


def _held_vowels(frames: Frames) -> Iterator[Hesitation]:
    bands = smoothed(frames.bands, 5)
    formants_db, hiss_db = (to_db(bands[:, part].sum(axis=1)) for part in (_FORMANTS, _HISS))
    shape_db = smoothed(to_db(smoothed(frames.bands, 9)[:, :14]), 3)
    shape_db = np.pad(shape_db - shape_db.mean(axis=1, keepdims=True), ((3, 3), (0, 0)), "edge")
    change_db = np.sqrt(np.square(shape_db[6:] - shape_db[:-6]).mean(axis=1))
    quiet = smoothed(frames.level_db, 3) < frames.quiet_db
    vowel = (formants_db > hiss_db + _VOWEL_OVER_HISS_DB) & ~quiet
    vowel &= formants_db > np.percentile(formants_db, 92) - _UNDER_SPEECH_DB
    pauses = [(0, 0), *(run for run in runs(quiet) if run[1] - run[0] >= _SHORTEST_PAUSE)]
    pauses.append((len(quiet), len(quiet)))
    held = vowel & (smoothed(change_db, 5) < _STEADY_DB)
    # A creaky voice flickers, so short breaks are bridged.
    for start, end in runs(~held):
        held[start:end] = end - start <= _LONGEST_BREAK

    done = 0
    for start, end in runs(held):
        at = bisect_right(pauses, (start, start))
        before, after = pauses[at - 1], pauses[at]
        if end - start < _SHORTEST_HOLD or start - before[1] > _LONGEST_ONSET or start < done:
            continue
        # The hum of "um" only fades. A sound that grows, or a hiss, belongs to the next word.
        hum = slice(end, min(end + _LONGEST_HUM, max(end, after[0])))
        grows = formants_db[hum] > np.minimum.accumulate(formants_db[hum]) + _GROWTH_DB
        grows |= hiss_db[hum] > hiss_db[start:end].max() + _GROWTH_DB
        if hum.stop >= after[0] and not grows.any():
            done, end_s = after[0], frames.time_s(after[1])
        else:
            # Only a sound that has clearly faded can be told from a vowel of the next word.
            fading = formants_db[end : end + int(grows.argmax())]
            if len(fading) and fading.min() < formants_db[start:end].mean() - _GROWTH_DB:
                end += int(fading.argmin())
            if (
                frames.level_db[end - 2 : end + 3].min()
                > frames.level_db[start:end].mean() - _DIP_DB
            ):
                end -= _GLIDE
            done = frames.index(end_s := quietest_near(frames, (frames.time_s(end),) * 2))
        if _SHORTEST_HOLD <= done - before[1] <= _LONGEST_SOUND:
            from_s, to_s = frames.time_s(before[1]), frames.time_s(done)
            cut = cut_between((frames.time_s(before[0]), from_s), (to_s, end_s))
            limited = max(cut[0], from_s - _MOST_PAUSE_S), min(cut[1], to_s + _MOST_PAUSE_S)
            yield Hesitation((from_s, to_s), limited)
