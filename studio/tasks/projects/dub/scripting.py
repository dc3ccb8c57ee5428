"""Deciding what a voice-over says, and in whose voices."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from studio.audio.decode import decode_stream
from studio.audio.encode import write_audio
from studio.audio.pitch import median_pitch_hz
from studio.audio.video import Video
from studio.context import Context, Notice
from studio.documents.script import Chapter, Line, Script
from studio.engines.protocols.asr import RATE
from studio.errors import BadInput
from studio.library.scratch import Scratch
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.speakers import sample
from studio.tasks.listen.transcribe import start_transcription
from studio.tasks.projects.casting import (
    NARRATOR,
    cast_candidates,
    narrator_voice,
    read_script,
    role,
    stored_options,
)
from studio.tasks.projects.dub.mixing import check_times
from studio.tasks.projects.dub.original import Original
from studio.tasks.projects.dub.sentences import span, timed_lines, whole_sentences
from studio.tasks.projects.dub.translating import choose_translator
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.studio import Studio
from studio.text.language.codes import NAMES
from studio.text.transcript import Segment, Transcript
from studio.text.transcript.speakers import main_speakers

# Most women speak above this pitch, and most men below it.
_BETWEEN_HZ = 160


@dataclass(frozen=True)
class TimedText:
    """Lines with start and end times. `language` is empty if it is unknown."""

    lines: list[Line]
    language: str = ""

    def script(self, title: str) -> Script:
        return Script(title, [Chapter("", whole_sentences(self.lines))])

    def with_speakers_of(self, segments: Sequence[Segment]) -> "TimedText":
        """Unless the lines name their speakers, take them from the segments at their times."""
        if not segments or any(line.speaker for line in self.lines):
            return self
        names = main_speakers(segments, map(span, self.lines))
        lines = [replace(line, speaker=name) for line, name in zip(self.lines, names, strict=True)]
        return replace(self, lines=lines)

    def segments(self) -> tuple[Segment, ...]:
        return tuple(Segment(f" {n.written}", *span(n), speaker=n.speaker) for n in self.lines)


@dataclass(frozen=True)
class VoiceOver:
    text: TimedText
    speech: SpeechOptions
    # Voices by speaker.
    cast: dict[str, str]


def read_subtitles(
    studio: Studio,
    path: Path,
    name: str,
    language: str,
    speakers: Collection[str],
    video: Video | None,
    context: Context,
) -> TimedText:
    """A cue that starts with one of `speakers` and a colon is that speaker's."""
    script = read_script(
        studio, path, {NARRATOR: {"language": language}}, list(speakers), name, context=context
    )
    if script.lines[0].start_s is None:
        raise BadInput(f"{name} has no timings. Give subtitles in SRT or VTT.")
    if video:
        check_times(script.lines, video)
    narrator = narrator_voice(studio, SpeechOptions(language=language), script)[NARRATOR]
    return TimedText(script.lines, narrator.get("language", ""))


def write_voice_over(
    studio: Studio,
    original: Original,
    subtitles: TimedText | None,
    to: str,
    speech: SpeechOptions,
    cast: Mapping[str, str],
    context: Context,
    *,
    corrected: bool = False,
) -> VoiceOver:
    """Take the words from the subtitles, or else from the transcript in the language `to`.

    Speakers that `cast` leaves out get the voice of `speech`, or else a stock voice each. A
    `corrected` transcript is translated from its text, and never from its recording.
    """
    text = subtitles or _in_language(studio, original, to, corrected, context)
    if subtitles:
        text = text.with_speakers_of(original.transcript.segments)
    speech = replace(speech, language=speech.language or text.language)
    speakers = list(dict.fromkeys(line.speaker for line in text.lines if line.speaker))
    if unknown := set(map(str.casefold, cast)) - set(map(str.casefold, speakers)):
        known = ", ".join(speakers) or "none"
        raise BadInput(f"There is no speaker '{min(unknown)}' to cast. The speakers are: {known}.")

    chosen = dict.fromkeys(speakers, speech.voice)
    if speakers and not speech.voice:
        with _recording(studio.scratch, original) as recording:
            chosen = like_voices(studio, text, recording, speech, cast)
        if len(set(chosen.values())) < len(chosen):
            message = (
                "Some speakers share a voice, since this language has too few. "
                "Choose other voices for them."
            )
            context.notify(Notice("voices_shared", message))
    return VoiceOver(text, speech, chosen | dict(cast))


def translation_source(
    original: Original, to: str, corrected: bool
) -> Literal["recording", "text"] | None:
    """What is translated into the language `to`, if anything is.

    Whisper translates a recording into English, but it cannot see corrections to the text.
    """
    language = "en" if original.translated else original.transcript.language
    if not to or (to == language and not _other_languages(original)):
        return None
    return "recording" if to == "en" and original.recording and not corrected else "text"


def _other_languages(original: Original) -> set[str]:
    transcript = original.transcript
    others = {segment.language for segment in transcript.segments} - {"", transcript.language}
    return set() if original.translated else others


def _in_language(
    studio: Studio, original: Original, to: str, corrected: bool, context: Context
) -> TimedText:
    """The transcript's lines, translated unless `to` is empty or they are all in it already."""
    transcript = original.transcript
    text = _timed_text(transcript, original.name, original.translated)
    if not to and (others := _other_languages(original)):
        names = " and ".join(sorted(NAMES.get(code, code) for code in others))
        notice = (
            f"Some lines are in {names}, and are spoken by the main language's voices. "
            "Choose a language to have all of them translated."
        )
        context.notify(Notice("mixed_languages", notice))
    if (source := translation_source(original, to, corrected)) is None:
        return text
    if source == "recording" and original.recording:
        options = ListenOptions(translate=True, language=original.language or None)
        work = start_transcription(
            studio, original.recording, options, context, words=True, name=original.name
        )
        text = _timed_text(work.collect(), original.name, translated=True)
        return text.with_speakers_of(transcript.segments)
    translator = choose_translator(studio, to, context)
    return TimedText(translator.translated(whole_sentences(text.lines), context), to)


def _timed_text(transcript: Transcript, name: str, translated: bool) -> TimedText:
    if not (lines := timed_lines(transcript.segments)):
        raise BadInput(f"No speech was found in {name}, so there is nothing to dub.")
    return TimedText(lines, "en" if translated else transcript.language)


@contextmanager
def _recording(scratch: Scratch, original: Original) -> Iterator[Path | None]:
    """The original sound as FLAC, which can be read from any point."""
    if original.recording or not (video := original.video):
        yield original.recording
        return
    with scratch.file(".flac") as path:
        sound = decode_stream(video.path, RATE, name=video.name, track=video.track)
        write_audio(path, sound, "flac", RATE, tags={})
        yield path


def like_voices(
    studio: Studio,
    words: TimedText,
    recording: Path | None,
    options: SpeechOptions,
    taken: Mapping[str, str],
) -> dict[str, str]:
    """A stock voice for each speaker who has none yet, female or male by their median pitch."""
    card, offered = cast_candidates(
        studio.models, role(studio, {NARRATOR: stored_options(studio, options)}, NARRATOR)
    )
    women = {voice.id for voice in (card.voices if card else ()) if voice.gender == "female"}
    named, segments = set(map(str.casefold, taken)), words.segments()
    chosen: dict[str, str] = {}
    # Lines with no speaker get the first voice.
    narrating = [] if all(line.speaker for line in words.lines) else offered[:1]
    for speaker in dict.fromkeys(line.speaker for line in words.lines):
        if not speaker or speaker.casefold() in named or studio.library.voices.find(speaker):
            continue
        pitch_hz = median_pitch_hz(sample(recording, segments, speaker)) if recording else None
        unlike = {v for v in offered if pitch_hz and (v in women) != (pitch_hz > _BETWEEN_HZ)}
        used = [*taken.values(), *chosen.values(), *narrating]
        if offered:
            chosen[speaker] = min(offered, key=lambda one: (used.count(one), one in unlike))
    return chosen
