"""Editing a transcript's sound. assets/js/editing/ is the other side."""

from typing import Any

from studio.context import Notice
from studio.errors import StudioError
from studio.tasks.listen.editing import ShownLine, if_unchanged
from studio.tasks.projects.export_job import Download
from studio.tasks.projects.exporting import LOUDNESS, Encoding
from studio.tasks.recordings import cleanups, export_job, pauses, stored
from studio.text.transcript.spoken import Cursor
from studio.ui.jobs import job_view
from studio.ui.page import Page


def answer_editing(page: Page) -> None:
    _answer_edits(page)
    _answer_jobs(page)


def _answer_edits(page: Page) -> None:
    studio = page.studio

    def cut(transcript: str, shown: list[ShownLine], start: Cursor, end: Cursor) -> None:
        with if_unchanged(studio, transcript, shown):
            stored.cut(studio, transcript, start, end)

    def restore(transcript: str, shown: list[ShownLine], start: Cursor, end: Cursor) -> None:
        with if_unchanged(studio, transcript, shown):
            stored.restore(studio, transcript, start, end)

    def clean_up(transcript: str, shown: list[ShownLine], job: str) -> None:
        with if_unchanged(studio, transcript, shown):
            cleanups.apply(studio, transcript, cleanups.proposal_of(studio, transcript, job))

    def undo_clean_up(transcript: str, shown: list[ShownLine], kind: cleanups.Kind) -> None:
        with if_unchanged(studio, transcript, shown):
            cleanups.remove(studio, transcript, kind)

    def delete_original(transcript: str, shown: list[ShownLine]) -> None:
        with if_unchanged(studio, transcript, shown):
            studio.library.transcripts.delete_original(transcript)

    def state(transcript: str) -> stored.State | Notice:
        """The edits, or why there can be none. The text can still be read and corrected then."""
        try:
            return stored.state(studio, transcript)
        except StudioError as error:
            return Notice.of_error(error)

    page.answer("transcribe", cut, restore, clean_up, undo_clean_up, delete_original)
    page.answer("editing", state)


def _answer_jobs(page: Page) -> None:
    studio = page.studio

    def find(transcript: str, kind: cleanups.Kind, longest_pause: float = pauses.USUAL_S) -> str:
        return cleanups.start_finding(studio, transcript, kind, longest_pause).id

    def found(transcript: str, job: str) -> dict[str, Any] | None:
        return job_view(cleanups.finding(studio, transcript, job), _proposal)

    def export(
        transcript: str,
        format: str,
        loudness: float = LOUDNESS,
        rate: int | None = None,
        kbps: int | None = None,
    ) -> None:
        export_job.start_export(studio, transcript, format, loudness, Encoding(rate, kbps))

    def exported(transcript: str) -> dict[str, Any] | None:
        """A finished job's result is the file's name, unless the sound has been edited since."""

        def name(download: Download) -> str | None:
            return download.name if export_job.is_current(studio, transcript, download) else None

        return job_view(export_job.latest(studio, transcript), name)

    page.answer("editing", find, found, export, exported)


def _proposal(proposal: cleanups.Proposal) -> dict[str, Any]:
    return {
        "count": proposal.count,
        "places": proposal.places_s,
        "saved": proposal.saved_s,
        "noise": proposal.noise_db,
        "bySpeaker": proposal.by_speaker,
    }
