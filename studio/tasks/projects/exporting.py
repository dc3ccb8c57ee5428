"""Joining a project's takes into one file, at a chosen loudness, with chapters and subtitles."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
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
from studio.tasks.projects.chapters import Chapters, check_chapters, includes
from studio.tasks.projects.credits import NO_EXTRAS, Extras, read_aloud, usual_credits
from studio.tasks.projects.export_job import Download, Exported
from studio.tasks.projects.line_subtitles import segments
from studio.tasks.projects.planning import plan
from studio.tasks.projects.timeline import FASTEST_SPEED, Placed, place, silence
from studio.tasks.studio import Studio
from studio.text.pieces import sentences
from studio.text.transcript import Transcript, subtitles

LOUDNESS = -16.0
QUIETEST, LOUDEST = -36.0, -12.0

# Peaks must stay under -1 dBFS. A lossy codec raises some, so it gets more headroom.
CEILING_DB, LOSSY_CEILING_DB = -1.3, -2.8
_WITH_CHAPTERS = ("m4b", "mp3", "opus")
# A sample of this many of a speaker's lines gives the loudness of all to within about 0.1 dB.
_SAMPLE_LINES = 100
_LEVELLING_PASSES, _CLOSE_DB, _MISSED_DB = 6, 0.1, 0.5
_MOST_GAIN_DB = 40.0
LATE_S = 0.1
# Shops take a sample of one to five minutes.
_SAMPLE_S, _LONGEST_SAMPLE_S = 180.0, 290.0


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
    extras: Extras = NO_EXTRAS,
) -> None:
    """Check the output settings first, so that they cannot fail after a long render."""
    if not QUIETEST <= loudness <= LOUDEST:
        raise BadInput(f"Loudness must be from {QUIETEST:g} to {LOUDEST:g} LUFS, not {loudness:g}.")
    for path in filter(None, (out, subtitles_out)):
        if path.is_dir():
            hint = " For one file per chapter, use NAME.zip." if path is out else ""
            raise BadInput(f"{path} is a folder. Name a file to write.{hint}")
    if extras != NO_EXTRAS and not (out and _is_for_shops(out)):
        raise BadInput("Only a ZIP for audiobook shops holds credits and a sample. Use NAME.zip.")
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


def default_credits(studio: Studio, project: Project) -> tuple[str, str]:
    """The opening and closing credits, from the project's title, author and narrator."""
    language = role(studio, project.voices, NARRATOR).language or "en"
    return usual_credits(project, project.narrator or default_narrator(studio, project), language)


def export(
    studio: Studio,
    project_id: str,
    out: Path | None,
    *,
    subtitles_out: Path | None = None,
    loudness: float = LOUDNESS,
    encoding: Encoding = DEFAULT_ENCODING,
    chapters: Chapters = None,
    extras: Extras = NO_EXTRAS,
    context: Context | None = None,
) -> Exported:
    """Write the audio, the subtitles or both. Each file's suffix decides its format."""
    check_targets(out, subtitles_out, loudness, encoding, extras)
    project = plan(studio, project_id, context := context or Context())
    check_chapters(chapters, len(project.chapters))
    mix = _Mix(studio.library.projects, project, context, chapters)
    tags = _tags(project, project.narrator or default_narrator(studio, project))
    if out and _is_for_shops(out):
        usual = default_credits(studio, project) if extras.credits else ("", "")
        texts = {
            "Opening credits": extras.opening.strip() or usual[0],
            "Closing credits": extras.closing.strip() or usual[1],
        }
        opening, closing = (
            [_credits(title, read_aloud(studio, project, text, context))] if sentences(text) else []
            for title, text in texts.items()
        )
        tracks = [*opening, *mix.tracks(), *closing, *([mix.sample()] if extras.sample else [])]
        with studio.scratch.file(".mp3") as scratch:
            return Exported(mix.seconds, mix.write_for_shops(out, tracks, tags, scratch))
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
    chapters: Chapters = None,
    extras: Extras = NO_EXTRAS,
) -> Job[Download]:
    project = studio.library.projects.get(project_id)
    check_chapters(chapters, len(project.chapters))
    title = project.title
    if chapters and len(chapters) == 1:
        title += f" - {project.chapters[min(chapters)] or min(chapters) + 1}"
    name = f"{safe_name(title, 'project')}.{safe_name(format)}"
    check_targets(Path(name), None, loudness, encoding, extras)

    def write(path: Path, context: Context) -> Exported:
        return export(
            studio,
            project_id,
            path,
            loudness=loudness,
            encoding=encoding,
            chapters=chapters,
            extras=extras,
            context=context,
        )

    return export_job.start(studio, project_id, "audio", name, write)


def _tags(project: Project, narrator: str) -> dict[str, str]:
    """Audiobook players show the artist as the author, and the composer as the narrator."""
    tags = {"title": project.title, "album": project.title, "composer": narrator}
    authors = {"artist": project.author, "album_artist": project.author}
    return encode.SYNTHETIC | tags | (authors if project.author else {})


def _mp3_loss_db(kbps: int | None) -> float:
    """LAME scales its input down at bit rates under 256 kbps, which include the default."""
    return {192: 0.26, 224: 0.18, 256: 0.0, 320: 0.0}.get(kbps or 0, 0.45)


def _credits(title: str, audio: Audio) -> shops.Track:
    meter = Meter(audio.rate)
    meter.push(audio)
    gain_db = min(shops.LOUDNESS - meter.lufs, _MOST_GAIN_DB)

    def sound(more_db: float, ceiling_db: float) -> Iterator[Audio]:
        yield amplify(audio, gain_db + more_db, ceiling_db)

    return shops.Track(title, sound)


class _Mix:
    def __init__(
        self, projects: Projects, project: Project, context: Context, chapters: Chapters = None
    ) -> None:
        self._projects, self._project, self._takes = projects, project, projects.takes
        self._context = context
        self._placed: list[Placed] = []
        self._chapter_starts: dict[int, float] = {}
        self._by_chapter: dict[int, list[Placed]] = defaultdict(list)
        free_s, flows = 0.0, False
        rows = (row for row in projects.rows(project) if includes(chapters, row.chapter))
        for row, following in pairwise(chain(rows, [None])):
            assert row is not None
            if row.take is None:
                raise BadInput(
                    f"Sentence {row.position + 1:,} has no audio yet. Make the audio first."
                )
            self._chapter_starts.setdefault(row.chapter, free_s)
            take = self._takes.get(row.take, verdict=False)
            self._placed.append(
                place(take, row.line, free_s, following.line if following else None, flows)
            )
            self._by_chapter[row.chapter].append(self._placed[-1])
            free_s, flows = self._placed[-1].next_s, self._placed[-1].flows
        self.seconds = max(free_s, self._placed[-1].line.end_s or 0)
        self._rate = max(placed.take.rate for placed in self._placed)
        context.notify(*_late_cue_notices(self._placed))

    def transcript(self) -> Transcript:
        return Transcript(tuple(segments(self._placed)), seconds=self.seconds)

    def write(self, out: Path, loudness: float, encoding: Encoding, tags: dict[str, str]) -> None:
        format = encode.format_of(out)
        ceiling_db = LOSSY_CEILING_DB if encode.FORMATS[format].bit_rate else CEILING_DB
        gains = self._gains(loudness, ceiling_db)
        make_up_db = _mp3_loss_db(encoding.kbps) if format == "mp3" else 0.0

        def chunks() -> Iterator[Audio]:
            done_s = 0.0
            for chunk in self._sound(self._placed, 0.0, gains, make_up_db, ceiling_db):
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

    def tracks(self) -> list[shops.Track]:
        both = zip(self._chapters(), self._by_chapter.items(), strict=True)
        return [self._track(chapter.title, lines, index + 1) for chapter, (index, lines) in both]

    def sample(self) -> shops.Track:
        """About three minutes, to the end of a paragraph. Short opening chapters are skipped."""
        long = (x for x in self._by_chapter.values() if x[-1].end_s - x[0].start_s >= _SAMPLE_S)
        lines = next(long, self._placed)
        start_s = lines[0].start_s
        lines = [one for one in lines if one.end_s - start_s <= _LONGEST_SAMPLE_S] or lines[:1]
        ends = (n for n, x in enumerate(lines, 1) if x.line.ends and x.end_s - start_s >= _SAMPLE_S)
        return self._track("Sample", lines[: next(ends, len(lines))])

    def _track(self, title: str, lines: Sequence[Placed], number: int = 0) -> shops.Track:
        # Trim the take's leading silence, which would lengthen the chapter's opening room tone.
        first = replace(lines[0], from_s=max(lines[0].from_s, lines[0].take.onset_s - 0.05))
        lines = [replace(first, start_s=lines[0].at(first.from_s)), *lines[1:]]
        sound = partial(self._sound, lines, lines[0].start_s, self._shop_gains)
        return shops.Track(title, sound, number)

    @cached_property
    def _shop_gains(self) -> dict[str, float]:
        return self._gains(shops.LOUDNESS, LOSSY_CEILING_DB)

    def write_for_shops(
        self, out: Path, tracks: Sequence[shops.Track], tags: dict[str, str], scratch: Path
    ) -> shops.Table:
        cover, n_chapters = self._projects.cover(self._project.id), len(self._project.chapters)
        checks = shops.write_chapters(out, tracks, n_chapters, tags, cover, scratch, self._context)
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
    if late := [number for number, one in enumerate(placed) if one.late_s > LATE_S]:
        yield Notice(
            "cues_late",
            f"{len(late)} of the cues start late, by up to "
            f"{max(placed[number].late_s for number in late):.1f} s: the words before cue "
            f"{late[0] + 1} do not fit their time even at {FASTEST_SPEED:g} times the speed. "
            "Shorten them, or give them more time.",
        )
