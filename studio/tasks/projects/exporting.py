"""Joining a project's takes into one file, at a chosen loudness, with chapters and subtitles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

from studio.audio import encode, mastering
from studio.audio.clip import Audio
from studio.audio.loudness import SILENT_LUFS, Meter, amplify
from studio.context import Context, Notice
from studio.errors import BadInput
from studio.files import safe_name, write_text
from studio.jobs import Job
from studio.library.projects import Project, Projects
from studio.tasks.projects import export_job, shops
from studio.tasks.projects.casting import NARRATOR, role
from studio.tasks.projects.export_job import Download, Exported
from studio.tasks.projects.planning import plan
from studio.tasks.projects.timeline import FASTEST_SPEED, Placed, place, silence
from studio.tasks.studio import Studio
from studio.text.overrides import strip_overrides
from studio.text.transcript import Segment, Transcript, subtitles

LOUDNESS = -16.0
QUIETEST, LOUDEST = -36.0, -12.0

# Peaks must stay under -1 dBFS. A lossy codec raises some, so it gets more headroom.
_CEILING_DB, _LOSSY_CEILING_DB = -1.3, -2.8
_WITH_CHAPTERS = ("m4b", "mp3", "opus")
# A sample of this many of a speaker's lines gives the loudness of all to within about 0.1 dB.
_SAMPLE_LINES = 100
_LEVELLING_PASSES, _CLOSE_DB, _MISSED_DB = 6, 0.1, 0.5
_MOST_GAIN_DB = 40.0
_LATE_S = 0.1


@dataclass(frozen=True)
class Encoding:
    """`rate` is the sample rate. None means the voices' own rate, or the format's default."""

    rate: int | None = None
    kbps: int | None = None


DEFAULT_ENCODING = Encoding()


def check_targets(
    out: Path | None,
    subtitles_out: Path | None,
    loudness: float,
    encoding: Encoding = DEFAULT_ENCODING,
) -> None:
    """Check the output settings first, so that they cannot fail after a long render."""
    if not QUIETEST <= loudness <= LOUDEST:
        raise BadInput(f"Loudness must be from {QUIETEST:g} to {LOUDEST:g} LUFS, not {loudness:g}.")
    for path in filter(None, (out, subtitles_out)):
        if path.is_dir():
            hint = " For one file per chapter, use NAME.zip." if path is out else ""
            raise BadInput(f"{path} is a folder. Name a file to write.{hint}")
    if subtitles_out:
        subtitles.format_of(subtitles_out)
    if out and not _is_for_shops(out):
        encode.check_encoding(encode.format_of(out), encoding.rate, encoding.kbps)
    elif out and (subtitles_out or loudness != LOUDNESS or encoding != DEFAULT_ENCODING):
        raise BadInput(
            "A ZIP of chapters has the loudness, sample rate and bit rate that audiobook "
            "shops require, and no subtitles. Leave those options out, or choose another format."
        )


def _is_for_shops(out: Path) -> bool:
    return out.suffix.lower() == ".zip"


def media_type(out: Path) -> str:
    zipped = _is_for_shops(out)
    return "application/zip" if zipped else encode.FORMATS[encode.format_of(out)].media_type


def default_narrator(studio: Studio, project: Project) -> str:
    """The narrator to credit in the tags if the project names none."""
    found = role(studio, project.voices, NARRATOR)
    voice = found.voice
    stock = (one.name for one in (found.card.voices if found.card else ()) if one.id == voice)
    own = studio.library.voices.find(voice) if voice else None
    name = own.name if own else next(stock, "")
    return f"{name} (synthetic voice)" if name else "A synthetic voice"


def export(
    studio: Studio,
    project_id: str,
    out: Path | None,
    *,
    subtitles_out: Path | None = None,
    loudness: float = LOUDNESS,
    encoding: Encoding = DEFAULT_ENCODING,
    context: Context | None = None,
) -> Exported:
    """Write the audio, the subtitles or both. Each file's suffix decides its format."""
    check_targets(out, subtitles_out, loudness, encoding)
    project = plan(studio, project_id, context := context or Context())
    mix = _Mix(studio.library.projects, project, context)
    tags = _tags(project, project.narrator or default_narrator(studio, project))
    if out and _is_for_shops(out):
        with studio.scratch.file(".mp3") as scratch:
            return Exported(mix.seconds, mix.write_for_shops(out, tags, scratch))
    if out:
        mix.write(out, loudness, encoding, tags)
    if subtitles_out:
        text = subtitles.render(mix.transcript(), subtitles.format_of(subtitles_out))
        write_text(subtitles_out, text)
    return Exported(mix.seconds)


def start_audio_export(
    studio: Studio,
    project_id: str,
    format: str,
    loudness: float,
    encoding: Encoding = DEFAULT_ENCODING,
) -> Job[Download]:
    title = studio.library.projects.get(project_id).title
    name = f"{safe_name(title, 'project')}.{safe_name(format)}"
    check_targets(Path(name), None, loudness, encoding)

    def write(path: Path, context: Context) -> Exported:
        return export(
            studio, project_id, path, loudness=loudness, encoding=encoding, context=context
        )

    return export_job.start(studio, project_id, "audio", name, write)


def length_s(projects: Projects, project: Project) -> float:
    """How long the export will be. Every line must have its take."""
    return _Mix(projects, project, Context()).seconds


def _tags(project: Project, narrator: str) -> dict[str, str]:
    """Audiobook players show the artist as the author, and the composer as the narrator."""
    tags = {"title": project.title, "album": project.title, "composer": narrator}
    authors = {"artist": project.author, "album_artist": project.author}
    return encode.SYNTHETIC | tags | (authors if project.author else {})


class _Mix:
    def __init__(self, projects: Projects, project: Project, context: Context) -> None:
        self._projects, self._project, self._takes = projects, project, projects.takes
        self._context = context
        self._placed: list[Placed] = []
        self._chapter_starts: dict[int, float] = {}
        self._by_chapter: dict[int, list[Placed]] = defaultdict(list)
        free_s = 0.0
        for row, following in pairwise(chain(projects.rows(project), [None])):
            assert row is not None
            if row.take is None:
                raise BadInput(
                    f"Sentence {row.position + 1:,} has no audio yet. Make the audio first."
                )
            self._chapter_starts.setdefault(row.chapter, free_s)
            take = self._takes.get(row.take, verdict=False)
            self._placed.append(
                place(take, row.line, free_s, following.line if following else None)
            )
            self._by_chapter[row.chapter].append(self._placed[-1])
            free_s = self._placed[-1].next_s
        self.seconds = max(free_s, self._placed[-1].line.end_s or 0)
        self._rate = max(placed.take.rate for placed in self._placed)
        context.notify(*_late_cue_notices(self._placed))

    def transcript(self) -> Transcript:
        segments = (
            Segment(
                f" {strip_overrides(one.line.written)}",
                one.at(one.take.onset_s),
                one.at(one.take.offset_s),
            )
            for one in self._placed
        )
        return Transcript(tuple(segments), seconds=self.seconds)

    def write(self, out: Path, loudness: float, encoding: Encoding, tags: dict[str, str]) -> None:
        format = encode.format_of(out)
        ceiling_db = _LOSSY_CEILING_DB if encode.FORMATS[format].bit_rate else _CEILING_DB
        gains = self._gains(loudness, ceiling_db)

        def chunks() -> Iterator[Audio]:
            done_s = 0.0
            for chunk in self._sound(self._placed, 0.0, gains, 0.0, ceiling_db):
                self._context.report(
                    (done_s := done_s + chunk.seconds) / self.seconds, "Writing the audio"
                )
                yield chunk
            yield from silence(self._placed[-1].end_s, self.seconds, self._rate)

        chapters = self._chapters() if format in _WITH_CHAPTERS else []
        encode.write_audio(
            out,
            chunks(),
            format,
            encoding.rate or encode.rate_for(format, encoding.kbps, self._rate),
            tags=tags | ({"genre": "Audiobook"} if format == "m4b" else {}),
            chapters=chapters if format == "m4b" or len(chapters) > 1 else [],
            kbps=encoding.kbps,
            cover=self._projects.cover(self._project.id),
        )

    def write_for_shops(self, out: Path, tags: dict[str, str], scratch: Path) -> shops.Table:
        gains, tracks = self._gains(shops.LOUDNESS, _LOSSY_CEILING_DB), []
        for chapter, lines in zip(self._chapters(), self._by_chapter.values(), strict=True):
            # Trim the take's leading silence, which would lengthen the chapter's opening room tone.
            first = replace(lines[0], from_s=max(lines[0].from_s, lines[0].take.onset_s - 0.05))
            lines = [replace(first, start_s=lines[0].at(first.from_s)), *lines[1:]]
            sound = partial(self._sound, lines, lines[0].start_s, gains)
            tracks.append(shops.Track(chapter.title, sound))
        cover = self._projects.cover(self._project.id)
        checks = shops.write_chapters(out, tracks, tags, cover, scratch, self._context)
        if failed := [f"{row[0]} ({row[-1]})" for row in checks if row[-1] != mastering.PASSES]:
            more = " and more" if len(failed) > 5 else ""
            message = (
                f"A shop may refuse {', '.join(failed[:5])}{more}. "
                "Join a very short chapter to another, and split one that is over two hours."
            )
            self._context.notify(Notice("shop_checks_failed", message))
        return checks

    def _gains(self, loudness: float, ceiling_db: float) -> dict[str, float]:
        by_speaker = defaultdict(list)
        for placed in self._placed:
            by_speaker[placed.line.speaker].append(placed)
        return {
            speaker: self._gain_db(lines, loudness, ceiling_db)
            for speaker, lines in by_speaker.items()
        }

    def _sound(
        self,
        lines: Sequence[Placed],
        from_s: float,
        gains: dict[str, float],
        more_db: float,
        ceiling_db: float,
    ) -> Iterator[Audio]:
        for placed in lines:
            yield from silence(from_s, placed.start_s, self._rate)
            yield amplify(self._audio(placed), gains[placed.line.speaker] + more_db, ceiling_db)
            from_s = placed.end_s

    def _chapters(self) -> list[encode.Chapter]:
        spans = pairwise([*self._chapter_starts.values(), self.seconds])
        return [
            encode.Chapter(self._project.chapters[number] or self._project.title, *span)
            for number, span in zip(self._chapter_starts, spans, strict=True)
        ]

    def _audio(self, placed: Placed) -> Audio:
        return placed.shaped(self._takes.audio(placed.take), self._rate)

    def _gain_db(self, lines: Sequence[Placed], loudness: float, ceiling_db: float) -> float:
        """The gain that brings one speaker to the target loudness after the limiter."""
        n = min(len(lines), _SAMPLE_LINES)
        sample = [lines[index * len(lines) // n] for index in range(n)]
        gain_db, miss_db = 0.0, 0.0
        for number in range(_LEVELLING_PASSES):
            meter = Meter(self._rate)
            for placed in sample:
                self._context.report(0.0, "Measuring the loudness")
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
            message = (
                f"A voice is up to {miss_db:.1f} dB quieter than {loudness:g} LUFS, "
                "since more gain would distort its peaks."
            )
            self._context.notify(Notice("too_quiet", message))
        return gain_db


def _late_cue_notices(placed: Sequence[Placed]) -> Iterator[Notice]:
    if late := [number for number, one in enumerate(placed) if one.late_s > _LATE_S]:
        yield Notice(
            "cues_late",
            f"{len(late)} of the cues start late, by up to "
            f"{max(placed[number].late_s for number in late):.1f} s: the words before cue "
            f"{late[0] + 1} do not fit their time even at {FASTEST_SPEED:g} times the speed. "
            "Shorten them, or give them more time.",
        )
