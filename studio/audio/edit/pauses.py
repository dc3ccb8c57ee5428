"""Finding what to cut so that no pause is longer than a limit."""

from collections.abc import Iterable, Sequence

import numpy as np

from studio.audio.clip import Samples
from studio.audio.edit import frames
from studio.audio.edit.frames import STEP_S
from studio.audio.window import Span

# A shorter sound, such as a click, does not end a pause.
_BLIP_S = 0.12
# Near a word's times, any sound this far above the noise floor may be a quiet speaker.
_NEAR_WORD_S, _OVER_FLOOR_DB = 0.15, 8.0
# Sound further under the speech than this is part of a pause, as a breath is.
_UNDER_SPEECH_DB = 26.0
# A pause that is only this much too long is not worth a join.
_WORTH_CUTTING_S = 0.05


def long_pauses(
    level_db: Samples, words: Sequence[Span], skipped: Iterable[Span], longest_s: float
) -> list[Span]:
    """The middle of each pause that is too long once `skipped` has been taken out.

    A pause has neither words nor sound. So music, laughter and speech that is missing from the
    transcript all stay. No span overlaps `skipped`, so that those can be restored later.
    """
    level_db = frames.smoothed(level_db, 3)
    spoken, kept = np.zeros(len(level_db), bool), np.ones(len(level_db), bool)
    for span in words:
        spoken[_steps(span)] = True
    for span in skipped:
        kept[_steps(span)] = False
    floor_db, _ = frames.floor_and_speech_db(level_db)
    _, speech_db = frames.floor_and_speech_db(level_db[spoken] if spoken.any() else level_db)
    threshold_db = max(frames.pause_threshold_db(floor_db, speech_db), speech_db - _UNDER_SPEECH_DB)
    sound = level_db > threshold_db
    for start, end in frames.runs(sound):
        sound[start:end] = (end - start) * STEP_S > _BLIP_S
    for start_s, end_s in words:
        near = _steps((start_s - _NEAR_WORD_S, end_s + _NEAR_WORD_S))
        audible = level_db[near] > min(threshold_db, floor_db + _OVER_FLOOR_DB)
        sound[near] |= audible if audible.any() else True
    index, half = np.flatnonzero(kept), round(longest_s / STEP_S / 2)
    surplus = np.zeros(len(level_db), bool)
    for start, end in frames.runs(~sound[kept]):
        if (end - start) * STEP_S > longest_s + _WORTH_CUTTING_S:
            surplus[index[start + half : end - half]] = True
    return [(round(a * STEP_S, 3), round(b * STEP_S, 3)) for a, b in frames.runs(surplus)]


def _steps(span: Span) -> slice:
    return slice(*(max(0, round(time_s / STEP_S)) for time_s in span))
