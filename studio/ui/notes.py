"""A transcript's notes and questions, for assets/js/notes/panel.js."""

from dataclasses import asdict
from typing import Any

from fastapi import Response

from studio.context import Context, Notice
from studio.errors import Busy, NotFound
from studio.tasks.listen.transcripts import file_stem
from studio.tasks.notes.models import missing_writer, writer_name
from studio.tasks.notes.sources import write_and_store
from studio.tasks.notes.writing import checked_question
from studio.ui.jobs import job_view
from studio.ui.page import Page


def answer_notes(page: Page) -> None:
    studio, stored = page.studio, page.studio.library.notes

    def shown(transcript: str) -> dict[str, Any]:
        found = stored.all(transcript)
        return {
            "writer": writer_name(studio),
            "file": f"{file_stem(found[0].title, 'transcript')} notes.md" if found else "",
            "written": [asdict(notes) | {"caveats": notes.caveats} for notes in found],
        }

    def missing() -> Notice:
        return missing_writer(studio)

    def write(transcript: str, question: str) -> None:
        asked, key = checked_question(question), f"notes {transcript}"
        if (job := studio.jobs.latest(key)) and job.state == "running":
            raise Busy(f"{job.title} is under way. Wait for that, or stop it.")

        def work(context: Context) -> str:
            return write_and_store(studio, transcript, asked, context).question

        studio.jobs.start("Answering a question" if asked else "Writing notes", work, key)

    def working(transcript: str) -> dict[str, Any] | None:
        return job_view(studio.jobs.latest(f"notes {transcript}"))

    def delete(transcript: str, question: str) -> None:
        stored.delete(transcript, question)

    @page.router.get("/notes/{transcript}.md")
    def markdown(transcript: str) -> Response:
        if not (found := stored.all(transcript)):
            raise NotFound("That transcript has no notes any more.")
        text = "\n".join(notes.markdown(heading=notes is found[0]) for notes in found)
        return Response(text, media_type="text/markdown")

    page.answer("notes", shown, missing, write, working, delete)
