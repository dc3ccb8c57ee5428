"""Shortening a recording's long pauses."""

from dataclasses import replace

import numpy as np

from studio.audio.edit.frames import all_frames
from studio.audio.edit.pauses import long_pauses
from studio.context import Context
from studio.errors import BadInput
from studio.library.sound_edits import Cut, Edits
from studio.tasks.recordings.recording import Recording, with_cuts

USUAL_S, SHORTEST_S, LONGEST_S = 1.0, 0.2, 60.0


def check_limit(max_pause_s: float) -> None:
    if not SHORTEST_S <= max_pause_s <= LONGEST_S:
        raise BadInput(
            f"The longest pause must be from {SHORTEST_S:g} to {LONGEST_S:g} seconds, "
            f"not {max_pause_s:g}."
        )


def with_short_pauses(
    recording: Recording, edits: Edits, max_pause_s: float, context: Context
) -> Edits:
    """Pauses are measured as the other cuts leave them. An earlier limit is replaced."""
    check_limit(max_pause_s)
    seconds, levels = recording.transcript.seconds, [np.zeros(0, np.float32)]
    for frames in all_frames(recording.mono, seconds):
        context.report(frames.time_s(0) / seconds, "Finding the pauses")
        levels.append(frames.level_db)
    others = [cut for cut in edits.cuts if cut.kind != "pauses"]
    skipped = recording.clock(with_cuts(edits, others)).skipped
    words = [(word.start_s, word.end_s) for word in recording.words]
    spans = long_pauses(np.concatenate(levels), words, skipped, max_pause_s)
    cuts = (Cut("pauses", *span) for span in spans)
    return replace(with_cuts(edits, [*others, *cuts]), max_pause_s=max_pause_s)
