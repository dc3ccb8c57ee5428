"""An actor's clip: decoding and transcribing it, and checking a given text against it."""

from dataclasses import dataclass
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from studio.audio.clip import Audio
from studio.audio.decode import decode_stream, probe_seconds
from studio.context import Context, Notice
from studio.errors import BadInput, TooLarge
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import start_transcription
from studio.tasks.studio import Studio
from studio.text.compare.alignment import compare, units
from studio.text.language.scripts import base_language
from studio.text.normalise import english
from studio.text.overrides import strip_overrides
from studio.text.transcript import Segment, Transcript, Word
from studio.text.transcript.segments import timed_words

LONGEST_MINUTES = 30
_RATE = 24000
# Character similarity below which two texts are unrelated. Unrelated sentences reach about 0.3.
_UNRELATED = 0.42
# Shorter texts are never refused, since ASR can get a name or a couple of words wholly wrong.
_FEW_LETTERS = 20
_DOUBTFUL_ERRORS = 0.3


@dataclass(frozen=True)
class Clip:
    audio: Audio
    heard: Transcript
    notices: tuple[Notice, ...]

    @property
    def words(self) -> list[Word]:
        return [word for segment in self.heard.segments for word in timed_words(segment)]


def hear(
    studio: Studio,
    source: Path | Audio,
    language: str = "",
    name: str | None = None,
    context: Context | None = None,
) -> Clip:
    """Decode and transcribe a clip. `name` is the file's name in messages."""
    name = name or (source.name if isinstance(source, Path) else "The clip")
    seconds = probe_seconds(source, name) if isinstance(source, Path) else source.seconds
    if seconds > 60 * LONGEST_MINUTES:
        raise TooLarge(f"{name} is over {LONGEST_MINUTES} minutes long. Perform it in parts.")
    context = (context or Context()).child()
    if isinstance(source, Path):
        parts = decode_stream(source, _RATE, name=name, tell=context.notify)
        source = Audio.join([Audio.silence(0, _RATE), *parts])
    context.report(0.0, "Finding the words")
    options = ListenOptions(language=language, verbatim=True)
    heard = start_transcription(studio, source, options, context, words=True).collect()
    if not any(map(_is_speech, heard.segments)):
        raise BadInput(f"{name} has no speech to perform. Use a clip of someone talking aloud.")
    return Clip(source, heard, tuple(context.notices))


def check_words(clip: Clip, text: str) -> list[Notice]:
    """Refuse a text that is plainly not what the clip says, and warn if it may differ."""
    heard, language = clip.heard.text, clip.heard.language
    ours, theirs = _letters(text, language), _letters(heard, language)
    if not ours:
        raise BadInput("The text has no words. Give those that the clip says.")
    quoted = f"“{heard[:100]}{'…' if len(heard) > 100 else ''}”"
    # Other scripts can spell the same sounds in ways that have no letter in common.
    comparable = (ours + theirs).isascii() and max(len(ours), len(theirs)) > _FEW_LETTERS
    if comparable and Levenshtein.normalized_similarity(ours, theirs) < _UNRELATED:
        raise BadInput(
            f"Those are not the words of the clip, which seems to say {quoted} "
            "Correct the words, or record it again."
        )
    if compare(text, heard, language).error_rate > _DOUBTFUL_ERRORS:
        message = f"The clip seems to say {quoted} Words that it does not say will be garbled."
        return [Notice("words_differ", message)]
    return []


def _is_speech(segment: Segment) -> bool:
    """Whisper can hallucinate words from a hum. These are OpenAI's no-speech thresholds."""
    imagined = (segment.no_speech_prob or 0) > 0.6 and (segment.avg_logprob or 0) < -1
    return bool(units(segment.text)) and not imagined


def _letters(text: str, language: str) -> str:
    text = (
        english.normalise(strip_overrides(text))
        if base_language(language) == "en"
        else strip_overrides(text)
    )
    return "".join(unit.key for unit in units(text))
