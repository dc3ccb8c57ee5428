"""Transcribe: files in, and transcripts to hear, correct and export."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from studio.audio.clock import clock_time
from studio.errors import NotFound, StudioError
from studio.files import move
from studio.jobs import Job
from studio.tasks.listen import transcripts
from studio.tasks.listen.transcripts import Stored
from studio.ui.listen_form import ListenForm
from studio.ui.page import Page, Tab, action, action_list, escape, friendly, note, widget
from studio.ui.transcript_view import EXPORTS

_EDITOR = f"""
<section class="studio-card transcript" aria-label="Transcript" hidden>
  <audio controls preload="metadata"></audio>
  <ol class="transcript-lines"></ol>
  <div class="listen-foot">
    <p class="transcript-status studio-muted" role="status"></p>
    {EXPORTS}
  </div>
</section>
<p class="studio-empty transcript-empty">Transcripts show here, to hear, correct and export.</p>
<p class="studio-note error transcript-note" role="alert" hidden></p>
"""
_OPEN = "(id) => import('/studio/assets/js/transcript.js').then((module) => module.open(id))"
_RECENT = 50


def build(page: Page) -> None:
    studio = page.studio
    with gr.Row():
        with gr.Column(scale=3, min_width=320):
            files = gr.File(label="Audio or video files", file_count="multiple", height=150)
            queue = action_list(elem_id="transcribe-queue")
            opened = gr.Dropdown(label="Transcript", interactive=True, filterable=False)
            widget("transcript", _EDITOR)
        with gr.Column(scale=2, min_width=280):
            form = ListenForm(page, "transcribe")
    # The jobs that this page shows, and whether each had ended when it last looked.
    watched, timer = gr.State({}), gr.Timer(0.5, active=False)
    page.shared["transcript"] = opened

    def opening(wanted: str | None) -> gr.Dropdown:
        """The recent transcripts, with this one chosen if it still exists."""
        found = {stored.id: stored for stored in studio.library.transcripts.search(limit=_RECENT)}
        if wanted and wanted not in found:
            with suppress(NotFound):
                found[wanted] = studio.library.transcripts.get(wanted)
        choices = [
            (f"{stored.title} · {clock_time(stored.seconds)}", id) for id, stored in found.items()
        ]
        return gr.Dropdown(choices, value=wanted if wanted in found else None)

    def refresh(seen: dict[str, bool], current: str | None) -> dict[Any, Any]:
        jobs = [j for j in transcripts.jobs(studio) if j.id in seen or not j.finished.is_set()]
        ended = {job.id: job.finished.is_set() for job in jobs}
        updates = {
            queue: _queue(jobs),
            watched: ended,
            timer: gr.Timer(active=not all(ended.values())),
        }
        if done := [j for j in jobs if ended[j.id] and not j.error and not seen.get(j.id)]:
            # One of many does not replace a transcript that someone may be correcting.
            updates[opened] = opening(current or done[0].wait().transcript_id)
        return updates

    def add(paths: list[str] | None, seen: dict[str, bool], *values: Any) -> dict[Any, Any]:
        seen = {job: ended for job, ended in seen.items() if not ended}
        # Gradio gives two uploads of one file the same path.
        for path in map(Path, dict.fromkeys(paths or [])):
            try:
                move(path, upload := studio.scratch.path())
                seen[transcripts.start(studio, upload, path.name, form.options(*values)).id] = False
            except StudioError as error:
                gr.Warning(escape(f"{path.name} was left out. {error}"))
        return {files: None, opened: None} | refresh(seen, None)

    def act(event: gr.EventData, seen: dict[str, bool], current: str | None) -> dict[Any, Any]:
        if event.action == "open":
            return {opened: opening(event.item)}
        for job in transcripts.jobs(studio):
            if event.item in (job.id, "all"):
                job.cancel()
        return refresh(seen, current)

    def show(seen: dict[str, bool], current: str | None) -> dict[Any, Any]:
        return {opened: opening(current)} | refresh(seen, current)

    state, outputs = [watched, opened], [queue, watched, timer, opened]
    quiet: dict[str, Any] = {"show_progress": "hidden"}
    files.upload(friendly(add), [files, watched, *form.inputs], [*outputs, files], **quiet)
    timer.tick(friendly(refresh), state, outputs, **quiet)
    queue.click(friendly(act), state, outputs, **quiet)
    opened.change(None, opened, js=_OPEN)
    page.on_show(show, state, outputs)


def _queue(jobs: list[Job[Stored]]) -> str:
    rows = "".join(map(_row, jobs))
    if sum(not job.finished.is_set() for job in jobs) > 1:
        rows += f'<li class="studio-row">{action("Cancel all", "cancel", "all")}</li>'
    return f'<ul class="studio-card">{rows}</ul>' if rows else ""


def _row(job: Job[Stored]) -> str:
    button = below = ""
    if not job.finished.is_set():
        state = f"{job.message} {job.fraction:.0%}" if 0 < job.fraction < 1 else job.message
        button = action("Cancel", "cancel", job.id)
        below = f'<progress value="{job.fraction:.3f}" aria-label="Progress"></progress>'
    elif job.state == "cancelled":
        state = "Cancelled"
    elif job.error:
        state, below = "Failed", note(str(job.error), "error")
    else:
        stored = job.wait()
        state, button = "Done", action("Open", "open", stored.transcript_id)
        below = "".join(note(notice, "warning") for notice in stored.notices)
    return (
        f'<li><div class="studio-row"><h3>{escape(job.title)}</h3>'
        f'<span class="studio-muted">{escape(state)}</span>{button}</div>{below}</li>'
    )


TAB = Tab("transcribe", "Transcribe", 50, build)
