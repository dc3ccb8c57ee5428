"""The two ways to make a voice-over. Both decide its words and voices by `write_voice_over`.

`dub_file` goes from a video to a new video. `project_from_transcript` stops at a project, which the
user can correct on the page before it is rendered and exported.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Literal

from studio.audio import video
from studio.audio.video import Video
from studio.context import Context, Notice
from studio.errors import BadInput
from studio.library.projects import Project
from studio.tasks.listen.editing import is_corrected
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.speakers import speaker_count
from studio.tasks.listen.transcripts import file_stem
from studio.tasks.projects.dub import original as originals
from studio.tasks.projects.dub.mixing import Mix, export_video
from studio.tasks.projects.dub.original import Original, Transcribed
from studio.tasks.projects.dub.scripting import (
    TimedText,
    read_subtitles,
    translation_source,
    write_voice_over,
)
from studio.tasks.projects.dub.translating import choose_translator, missing_translator
from studio.tasks.projects.editing import create_project
from studio.tasks.projects.file_project import (
    flagged_notices,
    rendering_file,
    source_key,
    with_default_proof,
)
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import plan_speech
from studio.tasks.studio import Studio
from studio.text.language.codes import language_code
from studio.text.transcript import Transcript


@dataclass(frozen=True)
class DubOptions:
    # The subtitles to speak, and their name in messages. Without them the video is transcribed.
    subtitles: tuple[Path, str] | None = None
    # The language to translate into, or the one that the subtitles are in.
    to: str = ""
    # The language spoken in the video.
    language: str = ""
    # `auto` or a number. None means `auto`, unless there are subtitles or one voice for everyone.
    speakers: int | str | None = None
    # The ASR model.
    listener: str = ""
    # Its voice, if it has one, is used for every speaker whom `cast` leaves out.
    speech: SpeechOptions = field(default_factory=SpeechOptions)
    cast: Mapping[str, str] = field(default_factory=dict)
    mix: Mix = field(default_factory=Mix)


def dub_file(
    studio: Studio,
    source: Video,
    out: Path,
    options: DubOptions,
    context: Context,
    *,
    keep: bool = False,
) -> None:
    """With `keep` the project stays, so a second run redoes only what changed."""
    video.check(source, out)
    if options.subtitles and out.resolve() == options.subtitles[0].resolve():
        raise BadInput("That would overwrite the subtitles. Name another file to write.")
    if options.speakers is not None:
        speaker_count(options.speakers)
    key, to = source_key(source.path, video=True) if keep else None, language_code(options.to)
    original = Original(source.name, Transcript(()), video=source)
    subtitles: TimedText | None = None
    transcribed: Transcribed | None = None
    if options.subtitles:
        language = to or language_code(options.language)
        subtitles = read_subtitles(
            studio, *options.subtitles, language, options.cast, source, context
        )
        if options.speakers is not None:
            cues = Transcript(subtitles.segments())
            original = originals.diarise_subtitles(studio, source, cues, options.speakers, context)
    else:
        original, transcribed = _transcribe(studio, source, options, key, context)
    voice_over = write_voice_over(
        studio, original, subtitles, to, options.speech, options.cast, context
    )
    script = voice_over.text.script(PurePath(source.name).stem)
    speech = with_default_proof(studio, voice_over.speech)
    with rendering_file(studio, key, script, speech, voice_over.cast, context=context) as (
        project,
        job,
    ):
        if key and transcribed:
            originals.save_transcribed(studio.library.projects, project.id, transcribed)
        job.wait(context)
        export_video(studio, project.id, source, out, options.mix, context)
        context.notify(*flagged_notices(studio.library.projects, project))


@dataclass(frozen=True)
class Outlook:
    """How `project_from_transcript` would get its words, and what it lacks."""

    source: Literal["recording", "text"] | None
    # Whether `from_recording` makes a difference.
    choice: bool
    voice: Notice | None
    translator: Notice | None


def voice_over_outlook(
    studio: Studio, transcript_id: str, to: str, from_recording: bool
) -> Outlook:
    """Nothing is loaded or stored."""
    original = originals.from_library(studio.library.transcripts, transcript_id)
    to, corrected = language_code(to), is_corrected(studio.library, transcript_id)
    source = translation_source(original, to, corrected and not from_recording)
    choice = translation_source(original, to, corrected) != translation_source(original, to, False)
    language = to or ("en" if original.translated else original.transcript.language)
    voice = plan_speech(studio, SpeechOptions(language=language)).refusal
    translator = missing_translator(studio, to) if source == "text" else None
    return Outlook(source, choice, voice, translator)


def project_from_transcript(
    studio: Studio,
    transcript_id: str,
    to: str,
    subtitles: tuple[Path, str] | None,
    context: Context,
    *,
    from_recording: bool = False,
) -> Project:
    """`subtitles` are a path and its name in messages.

    `from_recording` lets Whisper translate into English, which ignores the user's corrections.
    """
    transcripts, to = studio.library.transcripts, language_code(to)
    original, cues = originals.from_library(transcripts, transcript_id), None
    if subtitles:
        speakers = transcripts.speakers(transcript_id)
        cues = read_subtitles(studio, *subtitles, to, speakers, original.video, context)
    corrected = not from_recording and is_corrected(studio.library, transcript_id)
    voice_over = write_voice_over(
        studio, original, cues, to, SpeechOptions(), {}, context, corrected=corrected
    )
    script = voice_over.text.script(file_stem(original.name, "Voice-over"))
    project = create_project(studio, script, voice_over.speech, cast=voice_over.cast)
    transcripts.note_voice_over(transcript_id, project.id)
    return project


def _transcribe(
    studio: Studio, source: Video, options: DubOptions, key: str | None, context: Context
) -> tuple[Original, Transcribed]:
    to, language = language_code(options.to), language_code(options.language)
    if to not in ("", "en", language):
        # If nothing can translate, fail now and not after the transcription.
        choose_translator(studio, to, context)
    translate = to == "en" and language != "en"
    listening = ListenOptions(
        model=options.listener,
        language=options.language,
        translate=translate,
        track=source.track,
        speakers=options.speakers,
    )
    project = studio.library.projects.from_source(key) if key else None
    earlier = originals.load_transcribed(studio.library.projects, project.id) if project else None
    one_voice = bool(options.speech.voice) and not options.cast
    try_speakers = options.speakers is None and not one_voice
    done = originals.transcribe_video(
        studio, source, listening, earlier, context, try_speakers=try_speakers
    )
    original = Original(source.name, done.transcript, to == "en", language, video=source)
    return original, done
