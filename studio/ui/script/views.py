"""A project as the page shows it: its outline, its lines, and the details of one line."""

from collections.abc import Collection
from itertools import pairwise
from typing import Any

from studio.audio import mastering
from studio.catalog.presets import MAX_SPEED, MIN_SPEED
from studio.library.project_takes import LineTake
from studio.library.projects import Project, Projects, Row
from studio.tasks.projects import export_job, exporting
from studio.tasks.projects.casting import NARRATOR, role
from studio.tasks.projects.languages import language_warnings
from studio.tasks.projects.manuscript import with_pauses
from studio.tasks.projects.playlist import placed_rows
from studio.tasks.projects.rendering import latest_render
from studio.tasks.speak.language_support import language_name
from studio.tasks.speak.plan import plan_speech
from studio.tasks.studio import Studio
from studio.text.pronounce.respelling import said_as
from studio.ui.jobs import job_view

View = dict[str, Any]


def summary(projects: Projects, project: Project) -> View:
    tally = projects.tally(project)
    return {
        "id": project.id,
        "title": project.title,
        "created": project.created,
        "timed": _is_timed(projects, project),
        "speakers": len(project.voices),
        "count": tally.n_lines,
        "toDo": tally.n_to_do,
    }


def state(studio: Studio, project: Project, known: Collection[str] = ()) -> View:
    """The whole project. A part of its lines whose digest is `known` comes without them."""
    projects = studio.library.projects
    # A job that ends after this is still shown as running, so the page asks once more.
    jobs = {
        "render": job_view(latest_render(studio.jobs, project.id)),
        "export": export_view(studio, project.id, "audio"),
    }
    with projects.editing:
        project, parts = projects.get(project.id), projects.parts(project.id)
        tally, starts = projects.tally(project), projects.chapter_starts(project.id)
    timed, headings = _is_timed(projects, project), projects.chapters_read_aloud(project.id)
    placed = list(placed_rows(projects.takes, projects.rows(project))) if timed else []
    ends = (max(one.next_s, one.line.end_s or 0) for _, one in placed)
    spans = pairwise([*starts.values(), tally.n_lines])
    return (
        jobs
        | _languages(studio, project)
        | {
            "title": project.title,
            "author": project.author,
            "narrator": project.narrator,
            "defaultNarrator": exporting.default_narrator(studio, project),
            "cover": projects.cover_digest(project.id),
            "proof": project.proof,
            "timed": timed,
            "chapters": [
                {
                    "number": number,
                    "first": first,
                    "count": end - first,
                    "title": project.chapters[number] or "Opening",
                    "titleIsRead": number in headings,
                }
                for number, (first, end) in zip(starts, spans, strict=True)
            ],
            "cast": [cast_member(studio, project, speaker) for speaker in project.voices],
            "speeds": {"min": MIN_SPEED, "max": MAX_SPEED},
            "parts": [
                {
                    "digest": part.digest,
                    "lines": None if part.digest in known else [_line(*one) for one in part.rows()],
                }
                for part in parts
            ],
            "late": {row.id: one.late_s for row, one in placed if one.late_s > exporting.LATE_S},
            "count": tally.n_lines,
            "toDo": tally.n_to_do,
            "seconds": max(ends, default=tally.seconds),
        }
    )


def _is_timed(projects: Projects, project: Project) -> bool:
    return any(row.line.start_s is not None for row in projects.page(project.id, 0, 1)[0])


def _languages(studio: Studio, project: Project) -> View:
    """The language that will be spoken, and any voice that the text lacks."""
    narrator, warnings = role(studio, project.voices, NARRATOR), language_warnings(studio, project)
    language = narrator.language
    if not language and narrator.card:
        language = plan_speech(studio, narrator.options).options.language
    download = None
    for warning in warnings:
        if warning.action and warning.action.kind == "download" and not download:
            card = studio.models.card(warning.action.target)
            download = {"model": card.id, "job": job_view(studio.models.pulling(card))}
    return {
        "language": language and f"Spoken in {language_name(language)}",
        "warnings": warnings,
        "download": download,
    }


def cast_member(studio: Studio, project: Project, speaker: str) -> View:
    found = role(studio, project.voices, speaker)
    options, card = found.options, found.card
    return {
        "speaker": speaker,
        "voice": options.voice or found.voice,
        "speed": options.speed or 1,
        "instructions": options.instructions if card and card.instructions != "no" else None,
    }


def export_view(studio: Studio, project_id: str, kind: export_job.Kind) -> View | None:
    """The latest export job. Its result is None if the project has changed since."""

    def describe(file: export_job.Download) -> View | None:
        if not export_job.is_current(studio, project_id, kind, file):
            return None
        checks = file.exported.checks
        return {"name": file.name, "checks": [mastering.HEADINGS, *checks] if checks else []}

    return job_view(export_job.latest(studio.jobs, project_id, kind), describe)


def _line(row: Row, to_check: bool) -> View:
    return {
        "key": row.id,
        "text": with_pauses(row.line),
        "speaker": row.line.speaker,
        "ends": bool(row.line.ends),
        "heading": row.line.heading,
        "take": row.take,
        "review": to_check,
        "unsure": bool(row.line.unsure),
        "error": row.error,
        "start": row.line.start_s,
        "end": row.line.end_s,
    }


def details(projects: Projects, row: Row) -> View:
    takes = projects.takes.of(row.project, row.take_key)
    spoken = said_as(row.spoken)
    return {
        "spoken": spoken if spoken != row.line.written else "",
        "takes": [{"id": take.id, "flagged": take.flagged} for take in takes],
        "flag": _flag(next((take for take in takes if take.id == row.take), None)),
    }


def _flag(take: LineTake | None) -> View | None:
    """Why a take failed verification. In `parts`, the odd-numbered items are the suspect words."""
    if not (take and take.flagged and (verdict := take.verdict)):
        return None
    cuts = [0, *(at for mark in verdict.marks for at in mark), len(verdict.text)]
    parts = [verdict.text[start:end] for start, end in pairwise(cuts)]
    return {"parts": parts, "problems": verdict.problems}
