"""The speech that a voice-over replaces: a video's, or a stored transcript's."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from studio.audio.video import Video
from studio.engines.protocols.asr import Source
from studio.errors import ModelUnavailable
from studio.files import write_text
from studio.jobs import OnProgress
from studio.tasks.listen.options import ListenOptions, plan_listening
from studio.tasks.listen.speakers import Diarisation
from studio.tasks.listen.transcribe import Transcription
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
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Transcribed:
    """A video's transcript, saved in its project's folder so that a later run can reuse it."""

    # A digest of the file's size and time, and of everything that decided how it was transcribed.
    key: str
    transcript: Transcript
    notices: tuple[str, ...]


def from_library(studio: Studio, transcript_id: str) -> Original:
    transcripts = studio.library.transcripts
    stored = transcripts.get(transcript_id)
    return Original(
        stored.title,
        transcripts.load(transcript_id),
        translated=bool(stored.settings.get("translate")),
        language=stored.settings.get("language") or "",
        recording=stored.recording,
        video=stored_video(studio, transcript_id),
    )


def transcribe_video(
    studio: Studio,
    source: Video,
    options: ListenOptions,
    earlier: Transcribed | None,
    on_progress: OnProgress,
    *,
    try_speakers: bool,
) -> Transcribed:
    """`try_speakers` adds diarisation if its model is available, and otherwise a notice."""
    notices = []
    if try_speakers:
        try:
            Diarisation(studio, "auto")
            options = replace(options, speakers="auto")
        except ModelUnavailable as error:
            notices.append(f"All speakers get the same voice. {error}")
    settings, stat = (
        plan_listening(studio, "transcribe", options, True).settings,
        source.path.stat(),
    )
    key = digest(stat.st_size, stat.st_mtime_ns, settings, options.track, str(options.speakers))
    if earlier and earlier.key == key:
        return earlier
    work = Transcription(studio, source.path, options, words=True, name=source.name, known={})
    usual = f"Transcribing {source.name}"
    transcript = work.collect(lambda fraction, doing: on_progress(fraction, doing or usual))
    return Transcribed(key, transcript, (*notices, *work.notices))


def diarise_subtitles(
    studio: Studio, source: Video, cues: Transcript, speakers: int | str, on_progress: OnProgress
) -> Original:
    """Find who speaks in the video at the time of each subtitle."""
    search, seconds = Diarisation(studio, speakers, {}), cues.segments[-1].end_s
    for step in search.run(
        Source(source.path.absolute(), source.name, seconds, source.track), cues
    ):
        on_progress(step.fraction, step.message)
    return Original(source.name, search.transcript, video=source, notices=tuple(search.notices))


def load_transcribed(studio: Studio, project_id: str) -> Transcribed | None:
    # It is only a cache, so a missing or damaged one is made again.
    with suppress(OSError, ValidationError):
        return TypeAdapter(Transcribed).validate_json(_path(studio, project_id).read_bytes())
    return None


def save_transcribed(studio: Studio, project_id: str, transcribed: Transcribed) -> None:
    text = TypeAdapter(Transcribed).dump_json(transcribed).decode()
    write_text(_path(studio, project_id), text, keep_if_locked=False)


def _path(studio: Studio, project_id: str) -> Path:
    return studio.library.projects.takes.folder(project_id) / "transcript.json"
