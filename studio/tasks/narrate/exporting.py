"""Joining a project's takes into one file, at a chosen loudness, with chapters and subtitles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

from studio.audio import encode
from studio.audio.clip import Audio
from studio.audio.loudness import SILENT_LUFS, Meter, amplify
from studio.errors import BadInput
from studio.files import discard, safe_name, write_text
from studio.jobs import Job, OnProgress, ignore_progress
from studio.library.projects import Project
from studio.tasks.narrate.casting import digest
from studio.tasks.narrate.planning import plan
from studio.tasks.narrate.timeline import FASTEST_SPEED, Placed, place, silence
from studio.tasks.studio import Studio
from studio.text import subtitles
from studio.text.transcript import Segment, Transcript

LOUDNESS = -16.0
QUIETEST, LOUDEST = -36.0, -12.0

# A lossy codec raises some peaks, so it is given more room under -1 dB.
_CEILING_DB, _LOSSY_CEILING_DB = -1.3, -2.8
_WITH_CHAPTERS = ("m4b", "mp3", "opus")
# This many of a speaker's lines tell the loudness of all of them to about 0.1 dB.
_SAMPLE_LINES = 100
_LEVELLING_PASSES, _CLOSE_DB, _MISSED_DB = 6, 0.1, 0.5
_MOST_GAIN_DB = 40.0
_LATE_S = 0.1


@dataclass(frozen=True)
class Exported:
    seconds: float
    notices: tuple[str, ...]


@dataclass(frozen=True)
class Download:
    path: Path
    name: str
    notices: tuple[str, ...]
    # A digest of the project as it was exported.
    version: str


def check_targets(out: Path | None, subtitles_out: Path | None, loudness: float) -> None:
    """Refuse now what could only fail after a long render."""
    if not QUIETEST <= loudness <= LOUDEST:
        raise BadInput(f"Loudness must be from {QUIETEST:g} to {LOUDEST:g} LUFS, not {loudness:g}.")
    for path, format_of in ((out, encode.format_of), (subtitles_out, subtitles.format_of)):
        if path:
            format_of(path)
            if path.is_dir():
                raise BadInput(f"{path} is a folder. Name a file to write.")


def export(
    studio: Studio,
    project_id: str,
    out: Path | None,
    *,
    subtitles_out: Path | None = None,
    loudness: float = LOUDNESS,
    on_progress: OnProgress = ignore_progress,
) -> Exported:
    """Write the audio, the subtitles or both. Their names choose their formats."""
    check_targets(out, subtitles_out, loudness)
    mix = _Mix(studio, plan(studio, project_id))
    if out:
        mix.write(out, loudness, on_progress)
    if subtitles_out:
        text = subtitles.render(mix.transcript(), subtitles.format_of(subtitles_out))
        write_text(subtitles_out, text)
    return Exported(mix.seconds, tuple(mix.notices))


def start_export(studio: Studio, project_id: str, format: str, loudness: float) -> Job[Download]:
    """Export in the background, to a file that lasts until the next export or the studio's end."""
    title = studio.library.projects.get(project_id).title
    name = f"{safe_name(title, 'project')}.{safe_name(format)}"
    check_targets(Path(name), None, loudness)
    path = studio.scratch.path(Path(name).suffix)
    if (last := latest_export(studio, project_id)) and last.state == "done":
        discard(last.wait().path, wait=False)

    def work(job: Job[Download]) -> Download:
        version = _version(studio, project_id)
        done = export(studio, project_id, path, loudness=loudness, on_progress=job.report)
        return Download(path, name, done.notices, version)

    return studio.jobs.start(f"Exporting {title}", work, f"export {project_id}")


def latest_export(studio: Studio, project_id: str) -> Job[Download] | None:
    return studio.jobs.latest(f"export {project_id}")


def is_current(studio: Studio, project_id: str, download: Download) -> bool:
    """Whether exporting now would give the same sound, chapters and subtitles."""
    return download.version == _version(studio, project_id)


def length_s(studio: Studio, project: Project) -> float:
    """How long the export will be. Every line must have its take."""
    return _Mix(studio, project).seconds


def _version(studio: Studio, project_id: str) -> str:
    project = plan(studio, project_id)
    return digest(project.title, project.chapters, studio.library.projects.contents(project_id))


class _Mix:
    def __init__(self, studio: Studio, project: Project) -> None:
        projects = studio.library.projects
        self._project, self._takes = project, projects.takes
        self._placed: list[Placed] = []
        self._chapter_starts: dict[int, float] = {}
        free_s = 0.0
        for row, following in pairwise(chain(projects.rows(project), [None])):
            assert row is not None
            if row.take is None:
                raise BadInput(f"Sentence {row.position + 1:,} is not made yet. Make it first.")
            self._chapter_starts.setdefault(row.chapter, free_s)
            take = self._takes.get(row.take, verdict=False)
            self._placed.append(
                place(take, row.line, free_s, following.line if following else None)
            )
            free_s = self._placed[-1].next_s
        self.seconds = max(free_s, self._placed[-1].line.end_s or 0)
        self._rate = max(placed.take.rate for placed in self._placed)
        self.notices = list(_lateness(self._placed))

    def transcript(self) -> Transcript:
        segments = (
            Segment(f" {one.line.written}", one.at(one.take.onset_s), one.at(one.take.offset_s))
            for one in self._placed
        )
        return Transcript(tuple(segments), seconds=self.seconds)

    def write(self, out: Path, loudness: float, on_progress: OnProgress) -> None:
        format = encode.format_of(out)
        ceiling_db = _LOSSY_CEILING_DB if encode.FORMATS[format].bit_rate else _CEILING_DB
        by_speaker = defaultdict(list)
        for placed in self._placed:
            by_speaker[placed.line.speaker].append(placed)
        gains = {
            speaker: self._gain_db(lines, loudness, ceiling_db, on_progress)
            for speaker, lines in by_speaker.items()
        }

        def chunks() -> Iterator[Audio]:
            done_s = 0.0
            for placed in self._placed:
                on_progress(done_s / self.seconds, "Writing the audio")
                yield from silence(done_s, placed.start_s, self._rate)
                yield amplify(self._audio(placed), gains[placed.line.speaker], ceiling_db)
                done_s = placed.end_s
            yield from silence(done_s, self.seconds, self._rate)

        tags = {**encode.SYNTHETIC, "title": self._project.title}
        chapters = self._chapters() if format in _WITH_CHAPTERS else []
        chapters = chapters if format == "m4b" or len(chapters) > 1 else []
        encode.write_audio(out, chunks(), format, self._rate, tags=tags, chapters=chapters)

    def _chapters(self) -> list[encode.Chapter]:
        spans = pairwise([*self._chapter_starts.values(), self.seconds])
        return [
            encode.Chapter(self._project.chapters[number] or self._project.title, *span)
            for number, span in zip(self._chapter_starts, spans, strict=True)
        ]

    def _audio(self, placed: Placed) -> Audio:
        return placed.shaped(self._takes.audio(placed.take), self._rate)

    def _gain_db(
        self, lines: Sequence[Placed], loudness: float, ceiling_db: float, on_progress: OnProgress
    ) -> float:
        """The gain that brings one speaker to the loudness, allowing for what the limiter takes."""
        n = min(len(lines), _SAMPLE_LINES)
        sample = [lines[index * len(lines) // n] for index in range(n)]
        gain_db, miss_db = 0.0, 0.0
        for number in range(_LEVELLING_PASSES):
            meter = Meter(self._rate)
            for placed in sample:
                on_progress(0.0, "Measuring the loudness")
                audio = self._audio(placed)
                meter.push(amplify(audio, gain_db, ceiling_db) if number else audio)
                meter.push(Audio.silence(min(placed.line.pause_s, 1), self._rate))
            if meter.lufs == SILENT_LUFS:
                return 0.0
            # The harder the limiter works, the less of a further gain comes through.
            before_db, miss_db = miss_db, loudness - meter.lufs
            if number and abs(miss_db) < _CLOSE_DB:
                return gain_db
            boost = 1 / max(0.4, 1 - miss_db / before_db) if number > 1 else 1
            gain_db = min(gain_db + boost * miss_db, _MOST_GAIN_DB)
        if abs(miss_db) > _MISSED_DB:
            self.notices.append(
                f"A voice stays up to {miss_db:.1f} dB under {loudness:g} LUFS, to spare its peaks."
            )
        return gain_db


def _lateness(placed: Sequence[Placed]) -> Iterator[str]:
    if late := [number for number, one in enumerate(placed) if one.late_s > _LATE_S]:
        yield (
            f"{len(late)} of the cues start late, by up to "
            f"{max(placed[number].late_s for number in late):.1f} s: the words before cue "
            f"{late[0] + 1} do not fit their time even at {FASTEST_SPEED:g} times the speed. "
            "Shorten them, or give them more time."
        )
