"""The speech that a voice-over replaces: a video's, or a stored transcript's."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from studio.audio.video import Video
from studio.context import Context, Notice
from studio.engines.protocols.asr import Source
from studio.errors import ModelUnavailable
from studio.files import write_text
from studio.library.projects import Projects
from studio.library.transcripts import Transcripts
from studio.tasks.listen.options import ListenOptions, plan_listening
from studio.tasks.listen.speakers import prepare_diarisation
from studio.tasks.listen.transcribe import start_transcription
from studio.tasks.projects.casting import digest
from studio.tasks.projects.dub.mixing import stored_video
from studio.tasks.studio import Studio
from studio.text.transcript import Transcript


@dataclass(frozen=True)
class Original:
    name: str
    transcript: Transcript
    # Whisper has translated the transcript into English.
    translated: bool = False
    # The spoken language, if the user named it.
    language: str = ""
    # The library's FLAC copy of the sound, and the video. Either may be missing.
    recording: Path | None = None
    video: Video | None = None


@dataclass(frozen=True)
class Transcribed:
    """A video's transcript, saved in its project's folder so that a later run can reuse it."""

    # A digest of the file's size and time, and of everything that decided how it was transcribed.
    key: str
    transcript: Transcript
    notices: tuple[Notice, ...]


def from_library(transcripts: Transcripts, transcript_id: str) -> Original:
    stored = transcripts.get(transcript_id)
    return Original(
        stored.title,
        transcripts.load(transcript_id),
        translated=bool(stored.settings.get("translate")),
        language=stored.settings.get("language") or "",
        recording=stored.recording,
        video=stored_video(transcripts, transcript_id),
    )


def transcribe_video(
    studio: Studio,
    source: Video,
    options: ListenOptions,
    earlier: Transcribed | None,
    context: Context,
    *,
    try_speakers: bool,
) -> Transcribed:
    """`try_speakers` adds diarisation if its model is available, and otherwise a notice."""
    context = context.child()
    if try_speakers:
        try:
            prepare_diarisation(studio, "auto", context, {})
            options = replace(options, speakers="auto")
        except ModelUnavailable as error:
            message = f"All speakers get the same voice. {error.message}"
            context.notify(Notice("speakers_unknown", message, error.action))
    settings, stat = (
        plan_listening(studio, "transcribe", options, True).settings,
        source.path.stat(),
    )
    key = digest(stat.st_size, stat.st_mtime_ns, settings, options.track, str(options.speakers))
    if earlier and earlier.key == key:
        context.notify(*earlier.notices)
        return earlier
    work = start_transcription(
        studio, source.path, options, context, words=True, name=source.name, known={}
    )
    return Transcribed(key, work.collect(), tuple(context.notices))


def diarise_subtitles(
    studio: Studio, source: Video, cues: Transcript, speakers: int | str, context: Context
) -> Original:
    """Find who speaks in the video at the time of each subtitle."""
    audio = Source(source.path.absolute(), source.name, cues.segments[-1].end_s, source.track)
    found = prepare_diarisation(studio, speakers, context, {}).run(audio, cues, context)
    return Original(source.name, found.transcript, video=source)


def load_transcribed(projects: Projects, project_id: str) -> Transcribed | None:
    # It is only a cache, so a missing or damaged one is made again.
    with suppress(OSError, ValidationError):
        return TypeAdapter(Transcribed).validate_json(_path(projects, project_id).read_bytes())
    return None


def save_transcribed(projects: Projects, project_id: str, transcribed: Transcribed) -> None:
    text = TypeAdapter(Transcribed).dump_json(transcribed).decode()
    write_text(_path(projects, project_id), text, keep_if_locked=False)


def _path(projects: Projects, project_id: str) -> Path:
    return projects.takes.folder(project_id) / "transcript.json"
