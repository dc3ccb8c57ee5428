"""Finding a recording's fillers: those in its transcript, and those that were left out of it."""

from bisect import bisect_left

from studio.audio.clip import Audio
from studio.audio.edges import fade
from studio.audio.edit.frames import read_span
from studio.audio.edit.hesitations import Hesitation, find_hesitations
from studio.context import Context
from studio.library.sound_edits import Cut
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.recordings.recording import Recording
from studio.tasks.studio import Studio
from studio.text.compare.alignment import units
from studio.text.transcript.spoken import middle_s

# A possible filler is heard with this many words on each side, within this time.
_CONTEXT_WORDS, _CONTEXT_S, _MARGIN_S = 3, 3.0, 0.15


def filler_cuts(studio: Studio, recording: Recording, context: Context) -> list[Cut]:
    recording.require_spoken_words()
    words, seconds, cuts = recording.words, recording.transcript.seconds, []
    for at, word in enumerate(words):
        if word.filler:
            context.report(0.2 * word.start_s / seconds, "Finding the fillers")
            cuts.append(recording.cut_of(range(at, at + 1), "fillers"))
    written = list(cuts)
    spans = [(word.start_s, word.end_s) for word in words]
    # Without words, nothing shows that the recording is speech.
    for found in find_hesitations(recording.mono, seconds, spans) if words else ():
        start_s, end_s = found.sound
        context.report(0.2 + 0.8 * start_s / seconds, "Finding the fillers")
        if any(cut.start_s < end_s and start_s < cut.end_s for cut in written):
            continue
        if _holds_no_word(studio, recording, found, context):
            cuts.append(Cut("fillers", *found.cut))
    return cuts


def _holds_no_word(
    studio: Studio, recording: Recording, found: Hesitation, context: Context
) -> bool:
    """Whether the recogniser hears the same words with the sound and without it."""
    words, (start_s, end_s) = recording.words, found.cut
    at = bisect_left(words, found.sound[1], key=lambda word: word.end_s)
    around = words[max(0, at - _CONTEXT_WORDS) : at + _CONTEXT_WORDS]
    near = [word for word in around if start_s - _CONTEXT_S < middle_s(word) < end_s + _CONTEXT_S]
    if not near:
        return False
    from_s = max(min(near[0].start_s, start_s), start_s - _CONTEXT_S) - _MARGIN_S
    to_s = min(max(near[-1].end_s, end_s), end_s + _CONTEXT_S) + _MARGIN_S
    language = recording.language_at(min(at, len(words) - 1))

    def heard(*spans: tuple[float, float]) -> str:
        audio = Audio.join(fade(read_span(recording.mono, *span)) for span in spans)
        # Its progress is not this job's, and its notices were given with the transcript.
        own = Context(parent=context)
        text = transcribe(studio, audio, model=recording.model, language=language, context=own).text
        return "".join(unit.key for unit in units(text))

    whole = heard((from_s, to_s))
    return bool(whole) and whole == heard((from_s, start_s), (end_s, to_s))
