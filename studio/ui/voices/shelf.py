"""The user's own voices, and the work that is under way on them."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

import gradio as gr

from studio.jobs import Job, OnProgress
from studio.library.voices import Voice
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.voices import clone, collection
from studio.ui.choices import language_name
from studio.ui.page import Page, action, action_list, escape, friendly, note, widget

_JOB_KEY = "voice "
_EMPTY = (
    '<p class="studio-empty">No voices of your own yet.<br>'
    "Eight seconds of someone talking is enough to make one.</p>"
)


class Shelf:
    """A callback that changes the voices outputs `refresh()` to `outputs`."""

    def __init__(self, page: Page) -> None:
        self._page, self._studio = page, page.studio
        self._dismissed: set[str] = set()
        gr.HTML('<h2 class="studio-heading">Your voices</h2>', apply_default_css=False)
        with gr.Column(elem_id="voices-shelf"):
            self._jobs = action_list(elem_id="voices-jobs")
            self._list = widget("voice-list", "${value}", value="", elem_id="voices-own")
        self._timer = gr.Timer(1, active=False)
        self.outputs: list[Any] = [self._jobs, self._list, self._timer]
        self._form = page.shared["speak form"]
        page.on_show(self.refresh, outputs=self.outputs)
        self._timer.tick(friendly(self.refresh), outputs=self.outputs, show_progress="hidden")
        self._jobs.click(friendly(self._stop), outputs=self.outputs, show_progress="hidden")
        outputs = [*self.outputs, page.bar, *self._form.outputs]
        self._list.click(friendly(self._act), outputs=outputs, show_progress="hidden")

    def start(self, verb: str, name: str, work: Callable[[OnProgress], Voice]) -> dict[Any, Any]:
        """Run work on a voice in the background, where it outlives the page."""
        self._studio.jobs.start(f"{verb} {name}", lambda job: work(job.report), _JOB_KEY + name)
        return self.refresh()

    def refresh(self) -> dict[Any, Any]:
        jobs = [
            job
            for job in self._studio.jobs.all()
            if job.key.startswith(_JOB_KEY)
            and job.state in ("running", "failed")
            and job.id not in self._dismissed
        ]
        busy = {job.key.removeprefix(_JOB_KEY) for job in jobs if job.state == "running"}
        own = sorted(self._studio.library.voices.all(), key=lambda voice: -voice.created_at)
        cards = "".join(_card(voice) for voice in own if voice.name not in busy)
        return {
            self._jobs: f'<div class="studio-stack">{"".join(map(_job, jobs))}</div>',
            self._list: f'<div class="studio-stack">{cards}</div>' if cards or busy else _EMPTY,
            self._timer: gr.Timer(active=bool(busy)),
        }

    def _stop(self, event: gr.EventData) -> dict[Any, Any]:
        if job := self._studio.jobs.get(event.item):
            job.cancel()
            if job.state == "failed":
                self._dismissed.add(job.id)
        return self.refresh()

    def _act(self, event: gr.EventData) -> dict[Any, Any]:
        studio = self._studio
        voice = studio.library.voices.get(event.item)
        match event.action:
            case "use":
                shown = self._form.require(SpeechOptions(voice=voice.name))
                updates = dict(zip(self._form.outputs, shown, strict=True))
                return updates | {self._page.bar: gr.Tabs(selected="speak")}
            case "refine":
                return self.start(
                    "Refining", voice.name, lambda on: clone.refine(studio, voice, on)
                )
            case "rename":
                collection.rename(studio, voice.id, event.answer)
            case "delete":
                studio.library.voices.delete(voice)
        return self.refresh()


def preview_url(**query: str) -> str:
    return escape(f"/studio/voices/preview?{urlencode(query)}")


def preview_button(name: str, url: str) -> str:
    return (
        f'<button type="button" class="studio-button voices-play" data-play="{url}" '
        f'aria-label="Preview {escape(name)}" aria-pressed="false"></button>'
    )


def _job(job: Job[Any]) -> str:
    if job.error:
        state, button = note(str(job.error), "error"), action("Dismiss", "stop", job.id)
    else:
        step = "Stopping" if job.cancelled.is_set() else job.message
        state = (
            f'<progress value="{job.fraction:.2f}" aria-label="{escape(job.title)}"></progress>'
            f'<p class="studio-muted">{escape(step)}. You can leave this page meanwhile.</p>'
        )
        button = action("Cancel", "stop", job.id)
    head = f'<div class="voices-head"><h3>{escape(job.title)}</h3>{button}</div>'
    return f'<article class="studio-card">{head}{state}</article>'


def _card(voice: Voice) -> str:
    name = escape(voice.name)
    rename = (
        f'<button type="button" class="studio-button" data-action="rename" data-item="{voice.id}" '
        f'data-ask="New name" data-answer="{name}">Rename</button>'
    )
    buttons = [
        "" if voice.blend else action("Refine", "refine", voice.id),
        rename,
        f'<a class="studio-button" download href="/studio/voices/{voice.id}/export">Export</a>',
        action(
            "Delete", "delete", voice.id, confirm=f"Delete {voice.name} for good?", kind="danger"
        ),
    ]
    about = f"{language_name(voice.language)} · {collection.describe(voice)}"
    return (
        f'<article class="studio-card voices-own" aria-label="{name}"><div class="voices-head">'
        f"{preview_button(voice.name, preview_url(voice=voice.id))}"
        f'<div><h3 dir="auto">{name}</h3><p class="studio-muted">{escape(about)}</p></div>'
        f"{action('Use', 'use', voice.id, kind='primary')}</div>"
        f"{'' if voice.blend else _comparison(voice)}"
        f'<div class="studio-row">{"".join(buttons)}</div></article>'
    )


def _comparison(voice: Voice) -> str:
    sources = {
        "Recording": f"/studio/voices/{voice.id}/reference",
        "Clone": preview_url(voice=voice.id, same_words="true"),
    }
    players = "".join(
        f'<figure><figcaption class="studio-muted">{label}</figcaption>'
        f'<audio controls preload="none" aria-label="{label}" src="{url}"></audio></figure>'
        for label, url in sources.items()
    )
    warnings = "".join(note(warning, "warning") for warning in voice.warnings)
    return (
        f'<details><summary>Compare with the recording</summary><div class="voices-pair">{players}'
        f'</div><p dir="auto">“{escape(voice.transcript)}”</p>{warnings}<p class="studio-muted">'
        f"Consent, {escape(voice.consented_at[:10])}: {escape(voice.consent)}</p></details>"
    )
