"""A project as the page shows it: its outline, and one page of its lines."""

from bisect import bisect_right
from itertools import pairwise
from typing import Any

from studio.audio import mastering
from studio.catalog.presets import MAX_SPEED, MIN_SPEED
from studio.documents.script import CHAPTER_TITLE
from studio.library.project_takes import LineTake
from studio.library.projects import Project, Projects, Row
from studio.tasks.projects import export_job, exporting
from studio.tasks.projects.casting import role
from studio.tasks.projects.manuscript import with_pauses
from studio.tasks.projects.rendering import latest_render
from studio.tasks.studio import Studio
from studio.text.pronounce.respelling import said_as
from studio.ui.jobs import job_view

View = dict[str, Any]

PAGE_LINES = 40


def state(studio: Studio, project: Project, offset: int, query: str, to_check: bool) -> View:
    """The project, with the page of lines that holds `offset`. Only a search spans chapters."""
    projects = studio.library.projects
    tally, starts = projects.tally(project), projects.chapter_starts(project.id)
    spans = list(pairwise([*starts.values(), tally.n_lines]))
    searching = bool(query or to_check)
    total = projects.page(project.id, 0, 0, query, to_check)[1] if searching else tally.n_lines
    parts = [(0, max(1, total))] if searching else spans
    pages = [at for start, end in parts for at in range(start, end, PAGE_LINES)]
    index = bisect_right(pages, offset) - 1
    start, end = pages[index], [*pages, total][index + 1]
    rows, _ = projects.page(project.id, start, end - start, query, to_check)
    timed = any(row.line.start_s is not None for row in projects.page(project.id, 0, 1)[0])
    made = not tally.n_to_do
    return {
        "title": project.title,
        "author": project.author,
        "narrator": project.narrator,
        "defaultNarrator": exporting.default_narrator(studio, project),
        "cover": projects.cover_digest(project.id),
        "proof": project.proof,
        "timed": timed,
        "chapters": [
            {"id": first, "title": project.chapters[number] or "Opening", "count": last - first}
            for number, (first, last) in zip(starts, spans, strict=True)
        ],
        "cast": [_cast_member(studio, project, speaker) for speaker in project.voices],
        "speeds": {"min": MIN_SPEED, "max": MAX_SPEED},
        "lines": [_line(projects, row) for row in rows],
        "offset": start,
        "earlier": pages[index - 1] if index else None,
        "later": end if end < total else None,
        "total": total,
        "count": tally.n_lines,
        "toDo": tally.n_to_do,
        "toCheck": tally.n_to_check,
        "seconds": exporting.length_s(projects, project) if timed and made else tally.seconds,
        "render": job_view(latest_render(studio.jobs, project.id)),
        "export": export_view(studio, project.id, "audio"),
    }


def _cast_member(studio: Studio, project: Project, speaker: str) -> View:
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


def _line(projects: Projects, row: Row) -> View:
    takes = projects.takes.of(row.project, row.take_key)
    spoken = said_as(row.spoken)
    return {
        "id": row.id,
        "number": row.position + 1,
        "speaker": row.line.speaker,
        "at": row.line.start_s,
        "written": row.line.written,
        "editable": with_pauses(row.line),
        "heading": row.line.heading == CHAPTER_TITLE,
        "spoken": spoken if spoken != row.line.written else "",
        "pause": row.line.pause_s,
        "error": row.error,
        "take": row.take,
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
