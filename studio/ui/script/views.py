"""A project as the page shows it. No view grows with the length of the text."""

from itertools import pairwise
from typing import Any

from studio.audio.clock import clock_time
from studio.library.project_takes import LineTake
from studio.library.projects import Project, Row
from studio.tasks.narrate.casting import role
from studio.tasks.narrate.editing import editable
from studio.tasks.narrate.exporting import latest_export
from studio.tasks.narrate.rendering import latest_render
from studio.tasks.studio import Studio
from studio.text.verdict import Verdict
from studio.ui.choices import voice_choices

View = dict[str, Any]

PAGE_LINES = 30


def outline(studio: Studio, project: Project) -> View:
    """What changes only when the user changes it."""
    starts = studio.library.projects.chapter_starts(project.id)
    return {
        "title": project.title,
        "proof": project.proof,
        "chapters": [[project.chapters[n] or "Opening", start] for n, start in starts.items()],
        "voices": voice_choices(studio),
        "cast": [_part(studio, project, speaker) for speaker in project.voices],
    }


def state(studio: Studio, project: Project, offset: int, query: str, to_check: bool) -> View:
    """Progress, and one page of lines. An offset past the end gives the last page."""
    projects = studio.library.projects
    rows, total = projects.page(project.id, offset, PAGE_LINES, query, to_check)
    if total and not rows:
        offset = (total - 1) // PAGE_LINES * PAGE_LINES
        rows, total = projects.page(project.id, offset, PAGE_LINES, query, to_check)
    tally = projects.tally(project)
    return {
        "lines": [_line(studio, row) for row in rows],
        "offset": offset if total else 0,
        "total": total,
        "pageSize": PAGE_LINES,
        "count": tally.n_lines,
        "toDo": tally.n_to_do,
        "toCheck": tally.n_to_check,
        "length": clock_time(tally.seconds),
        "render": _render(studio, project),
        "export": _export(studio, project),
    }


def _part(studio: Studio, project: Project, speaker: str) -> View:
    found = role(studio, project.voices, speaker)
    options, card = found.options, found.card
    own = studio.library.voices.find(options.voice) if options.voice else None
    usual = card.voices[0].id if card and card.voices else ""
    return {
        "speaker": speaker,
        "voice": own.name if own else options.voice or usual,
        "speed": options.speed or 1,
        "instructions": options.instructions if card and card.instructions != "no" else None,
    }


def _render(studio: Studio, project: Project) -> View | None:
    if (job := latest_render(studio, project.id)) is None:
        return None
    return {
        "state": job.state,
        "fraction": job.fraction,
        "message": str(job.error) if job.state == "failed" else job.message,
        "notices": job.wait() if job.state == "done" else [],
    }


def _export(studio: Studio, project: Project) -> View | None:
    if (job := latest_export(studio, project.id)) is None:
        return None
    file = job.wait() if job.state == "done" else None
    return {
        "state": job.state,
        "message": str(job.error) if job.error else f"{job.message} ({job.fraction:.0%})",
        "name": file.name if file else "",
        "notices": file.notices if file else [],
    }


def _line(studio: Studio, row: Row) -> View:
    takes = studio.library.projects.takes.of(row.project, row.recipe)
    chosen = next((take for take in takes if take.id == row.take), None)
    spoken, start_s = " ".join(row.spoken.split()), row.line.start_s
    return {
        "id": row.id,
        "number": row.position + 1,
        "speaker": row.line.speaker,
        "at": None if start_s is None else clock_time(start_s),
        "written": row.line.written,
        "editable": editable(row.line),
        "spoken": spoken if spoken != row.line.written else "",
        "pause": row.line.pause_s,
        "error": row.error,
        "take": row.take,
        "takes": [{"id": take.id, "flagged": take.flagged} for take in takes],
        "doubt": _doubt(chosen),
    }


def _doubt(take: LineTake | None) -> View | None:
    if not (take and take.flagged and take.verdict):
        return None
    return {"parts": _marked(take.verdict), "problems": take.verdict.problems}


def _marked(verdict: Verdict) -> list[str]:
    """The text in parts, of which every second one is doubtful."""
    cuts = [0, *(at for mark in verdict.marks for at in mark), len(verdict.text)]
    return [verdict.text[start:end] for start, end in pairwise(cuts)]
