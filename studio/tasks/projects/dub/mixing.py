"""A timed project's speech, put into a video."""

from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Literal

from pydantic import TypeAdapter

from studio.audio import ducking, video
from studio.audio.decode import decode_stream
from studio.audio.video import Video
from studio.errors import BadInput
from studio.files import discard, safe_name
from studio.jobs import Job, OnProgress
from studio.tasks.projects.casting import digest
from studio.tasks.projects.dub.sentences import span
from studio.tasks.projects.exporting import export
from studio.tasks.projects.planning import plan
from studio.tasks.studio import Studio
from studio.text.transcript import Transcript, subtitles


@dataclass(frozen=True)
class Mix:
    # What becomes of the video's own sound.
    original: Literal["duck", "drop"] = "duck"
    # Add what the voice says as a track of subtitles.
    subtitle_track: bool = False

    def __post_init__(self) -> None:
        if self.original not in ("duck", "drop"):
            raise BadInput(f"`original` must be duck or drop, not {self.original!r}.")


@dataclass(frozen=True)
class VideoFile:
    path: Path
    name: str
    notices: list[str]
    # A digest of the project as it was exported.
    version: str


def own_video(studio: Studio, project_id: str) -> Video | None:
    """The one whose transcript the project was made from, if the library has it."""
    transcripts = studio.library.transcripts
    if (found := transcripts.voiced_by(project_id)) is None:
        return None
    kept, path = transcripts.get(found), transcripts.original(found)
    here = kept.notes.get("picture") and path.is_file()
    return Video(path, kept.title, kept.settings.get("track")) if here else None


def export_video(
    studio: Studio, project_id: str, source: Video, out: Path, mix: Mix, on_progress: OnProgress
) -> list[str]:
    """Every line must have its take. Returns notices."""
    projects = studio.library.projects
    lines = [row.line for row in projects.rows(projects.get(project_id))]
    if lines[0].start_s is None:
        raise BadInput("That project has no times. Start from subtitles, or from a transcript.")
    video.check(source, out)
    with studio.scratch.file(".flac") as voice, studio.scratch.file(".json") as times:
        done = export(studio, project_id, voice, subtitles_out=times, on_progress=on_progress)
        said = TypeAdapter(Transcript).validate_json(times.read_bytes())
        cues = subtitles.cues(said, named=False) if mix.subtitle_track else []
        notices = video.write(
            source,
            out,
            decode_stream(voice, ducking.RATE),
            # The first speaker may go on after the new voice has finished.
            [*map(span, lines), *((one.start_s, one.end_s) for one in said.segments)],
            keep_original=mix.original == "duck",
            captions=[("\n".join(cue.lines), cue.start_s, cue.end_s) for cue in cues],
            on_progress=lambda fraction: on_progress(fraction, "Writing the video"),
        )
    return [*done.notices, *notices]


def start_export(
    studio: Studio, project_id: str, source: Video, format: str, mix: Mix
) -> Job[VideoFile]:
    """In the background, to a file that lasts until the next export or the studio's end."""
    name = f"{safe_name(PurePath(source.name).stem, 'video')}-voice-over.{safe_name(format)}"
    video.check(source, path := studio.scratch.path(PurePath(name).suffix))
    if (last := latest_export(studio, project_id)) and last.state == "done":
        discard(last.wait().path, wait=False)

    def work(job: Job[VideoFile]) -> VideoFile:
        version = _version(studio, project_id)
        notices = export_video(studio, project_id, source, path, mix, job.report)
        return VideoFile(path, name, notices, version)

    return studio.jobs.start(f"Writing {name}", work, f"video {project_id}")


def latest_export(studio: Studio, project_id: str) -> Job[VideoFile] | None:
    return studio.jobs.latest(f"video {project_id}")


def exported(studio: Studio, project_id: str) -> VideoFile | None:
    """The latest video, unless the project has changed since."""
    job = latest_export(studio, project_id)
    file = job.wait() if job and job.state == "done" else None
    return file if file and file.version == _version(studio, project_id) else None


def _version(studio: Studio, project_id: str) -> str:
    return digest(studio.library.projects.contents(plan(studio, project_id).id))
