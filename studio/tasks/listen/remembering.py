"""Remembering a transcript's speaker, so that their name is offered in later recordings."""

import re

import numpy as np

from studio.context import Context
from studio.engines.protocols.asr import Source
from studio.errors import BadInput, NotFound
from studio.tasks.listen import editing
from studio.tasks.listen.speakers import YOU, prepare_diarisation, turns_of, within, word_times
from studio.tasks.studio import Studio
from studio.text.transcript.speakers import speakers_of, tidy_name

MIN_SPEECH_S = 3.0


def remember_speaker(
    studio: Studio, transcript_id: str, speaker: str, context: Context, name: str = ""
) -> str:
    """Store an embedding of the speaker under `name`, or else their label. Return that name."""
    transcript = studio.library.transcripts.load(transcript_id)
    labels = {label.casefold(): label for label in speakers_of(transcript.segments)}
    if (label := labels.get(tidy_name(speaker).casefold())) is None:
        choices = ", ".join(labels.values())
        fix = f"Choose one of: {choices}." if labels else "Find its speakers first."
        raise NotFound(f"That transcript has no speaker '{speaker}'. {fix}")
    name = tidy_name(name or label)
    if re.fullmatch(rf"{YOU}|Speaker \d+", name, re.IGNORECASE):
        raise BadInput(f"'{name}' is only a label. Give the speaker a name to be remembered by.")
    source = Source(editing.recording_of(studio, transcript_id), "The recording")
    spans, opens = word_times([line for line in transcript.segments if line.speaker == label])
    chosen = within(spans, turns_of(transcript.segments, label))
    if np.sum(spans[chosen, 1] - spans[chosen, 0]) < MIN_SPEECH_S:
        raise BadInput(
            f"{name} speaks for under {MIN_SPEECH_S:g} s here, which is too little to recognise "
            "a voice by. Remember them from a recording in which they say more."
        )
    diarisation = prepare_diarisation(studio, 1, context, known={})
    (embedding,) = diarisation.diarise(source, spans[chosen], opens[chosen], 1, context).embeddings
    studio.library.remembered_speakers.add(name, transcript_id, embedding)
    return name
