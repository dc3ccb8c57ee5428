"""Mixing a timed project's speech into a video."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal

from pydantic import TypeAdapter

from studio.audio import ducking, video
from studio.audio.decode import decode_stream, probe_seconds
from studio.audio.video import Video
from studio.context import Context
from studio.documents.script import Line
from studio.errors import BadInput
from studio.files import safe_name
from studio.jobs import Job
from studio.library.projects import Projects
from studio.library.transcripts import Transcripts
from studio.tasks.projects import export_job
from studio.tasks.projects.dub.sentences import span
from studio.tasks.projects.export_job import Download, Exported
from studio.tasks.projects.exporting import export
from studio.tasks.studio import Studio
from studio.text.transcript import Transcript, subtitles


@dataclass(frozen=True)
class Mix:
    # The video's own sound is either lowered under the new voice, or removed.
    original: Literal["duck", "drop"] = "duck"
    # Add what the voice says as a subtitle track.
    subtitle_track: bool = False

    def __post_init__(self) -> None:
        if self.original not in ("duck", "drop"):
            raise BadInput(f"`original` must be duck or drop, not {self.original!r}.")


def stored_video(transcripts: Transcripts, transcript_id: str) -> Video | None:
    """The video that a stored transcript was made from, if the library kept it."""
    stored, path = transcripts.get(transcript_id), transcripts.original(transcript_id)
    if stored.notes.get("picture") and path.is_file():
        return Video(path, stored.title, stored.settings.get("track"))
    return None


def project_video(transcripts: Transcripts, project_id: str) -> Video | None:
    """The video that a project is the voice-over for, if the library has it."""
    transcript_id = transcripts.voiced_by(project_id)
    return stored_video(transcripts, transcript_id) if transcript_id else None


def check_times(lines: Sequence[Line], source: Video) -> None:
    """Refuse lines that start after the video ends, since they would be spoken over nothing."""
    seconds = probe_seconds(source.path, source.name, source.track)
    if late := [start_s for start_s, _ in map(span, lines) if start_s >= seconds]:
        raise BadInput(
            f"{source.name} ends at {_timecode(seconds)}, but {len(late):,} of the {len(lines):,} "
            f"subtitles start later, from {_timecode(min(late))}. Shift their times or remove "
            "them, or choose the video that they belong to."
        )


def export_video(
    studio: Studio, project_id: str, source: Video, out: Path, mix: Mix, context: Context
) -> Exported:
    """Write the video with the project's speech mixed in. Every line must already have a take."""
    lines = _checked_lines(studio.library.projects, project_id, source, out)
    with studio.scratch.file(".flac") as voice, studio.scratch.file(".json") as times:
        done = export(studio, project_id, voice, subtitles_out=times, context=context)
        said = TypeAdapter(Transcript).validate_json(times.read_bytes())
        cues = subtitles.cues(said, named=False) if mix.subtitle_track else []
        context.report(0.0, "Writing the video")
        video.write(
            source,
            out,
            decode_stream(voice, ducking.RATE),
            # Duck under the original speech too, which may go on after the new voice has finished.
            [*map(span, lines), *((one.start_s, one.end_s) for one in said.segments)],
            keep_original=mix.original == "duck",
            captions=[("\n".join(cue.lines), cue.start_s, cue.end_s) for cue in cues],
            context=context,
        )
    return done


def start_video_export(
    studio: Studio, project_id: str, source: Video, format: str, mix: Mix
) -> Job[Download]:
    name = f"{safe_name(PurePath(source.name).stem, 'video')}-voice-over.{safe_name(format)}"
    _checked_lines(
        studio.library.projects, project_id, source, studio.scratch.path(PurePath(name).suffix)
    )

    def write(path: Path, context: Context) -> Exported:
        return export_video(studio, project_id, source, path, mix, context)

    return export_job.start(studio, project_id, "video", name, write)


def _checked_lines(projects: Projects, project_id: str, source: Video, out: Path) -> list[Line]:
    lines = [row.line for row in projects.rows(projects.get(project_id))]
    if lines[0].start_s is None:
        raise BadInput("That project has no timings. Start from subtitles, or from a transcript.")
    video.check(source, out)
    check_times(lines, source)
    return lines


def _timecode(seconds: float) -> str:
    minutes, rest_s = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest_s:02}"
