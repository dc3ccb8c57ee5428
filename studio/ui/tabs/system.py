"""System: the hardware and its plan, what the workers really run, and every model's state."""

from typing import Any

import gradio as gr

from studio.errors import BadInput, StudioError
from studio.serving.attach import attach, detach
from studio.ui.page import Page, Tab, action_list, friendly, note
from studio.ui.system_machine import machine_html
from studio.ui.system_models import models_html

_WAITING = '<p class="studio-empty">Looking at this computer…</p>'
_FOCUS_FORM = "() => setTimeout(() => document.querySelector('#system-urls input')?.focus(), 100)"


def build(page: Page) -> None:
    studio = page.studio
    view = action_list(_WAITING, elem_id="system-view")
    timer, watched, asked = gr.Timer(1.0, active=False), gr.State(""), gr.State(0)
    with gr.Column(elem_id="system-attach"):
        gr.HTML(
            '<h2 class="studio-heading">Attach a server by URL</h2><p class="studio-muted">'
            "Any model can run on other machines, in vLLM or vLLM-Omni. Nothing is downloaded, "
            "and your text and audio go to those servers.</p>",
            apply_default_css=False,
        )
        with gr.Row():
            choices = [(card.name, card.id) for card in studio.models.all()]
            model = gr.Dropdown(choices, value=None, label="Model to attach", min_width=220)
            urls = gr.Textbox(
                label="Server URLs",
                placeholder="http://gpu-1:8091, http://gpu-2:8091",
                max_lines=1,
                scale=2,
                min_width=220,
                elem_id="system-urls",
            )
            key = gr.Textbox(label="API key, if it needs one", type="password", min_width=180)
        with gr.Row():
            connect = gr.Button("Attach", variant="primary", scale=0)
        outcome = gr.HTML(apply_default_css=False, elem_id="system-outcome")

    def refresh(log_of: str) -> tuple[str, gr.Timer]:
        infos = studio.inventory.all()
        changing = any(info.state in ("downloading", "loading") for info in infos)
        return machine_html(studio) + models_html(studio, infos, log_of), gr.Timer(active=changing)

    def act(event: gr.EventData, log_of: str, n_asked: int) -> dict[Any, Any]:
        card = studio.models.card(event.item)
        match event.action:
            case "attach":
                return {model: card.id, outcome: "", asked: n_asked + 1}
            case "detach":
                detach(studio.settings, studio.workers, card)
            case "download":
                studio.models.pull(card)
            case "cancel":
                if job := studio.models.pulling(card):
                    job.cancel()
            case "load":
                studio.preloader.load(card)
            case "unload":
                studio.preloader.unload(card)
            case "remove":
                studio.models.remove(card, studio.workers)
            case "log":
                log_of = "" if log_of == card.id else card.id
        html, ticking = refresh(log_of)
        return {view: html, timer: ticking, watched: log_of, page.banner: gr.Timer(active=True)}

    def attach_model(chosen: str | None, addresses: str, secret: str) -> tuple[str, Any]:
        try:
            if not chosen:
                raise BadInput("Choose the model that the server runs.")
            card = studio.models.card(chosen)
            given = addresses.replace(",", " ").split()
            notices = attach(studio.settings, studio.workers, card, given, secret)
        except StudioError as error:
            return note(str(error), "error"), gr.skip()
        warnings = "".join(note(notice, "warning") for notice in notices)
        return note(f"{card.name} is attached, and offered in the other tabs.") + warnings, ""

    shown = [view, timer]
    page.on_show(refresh, [watched], shown)
    timer.tick(friendly(refresh), watched, shown, show_progress="hidden")
    changed = [*shown, watched, page.banner, model, outcome, asked]
    view.click(friendly(act), [watched, asked], changed, show_progress="hidden")
    asked.change(None, js=_FOCUS_FORM)
    submitted = [connect.click, urls.submit, key.submit]
    gr.on(submitted, attach_model, [model, urls, key], [outcome, key]).then(
        friendly(refresh), watched, shown, show_progress="hidden"
    )


TAB = Tab("system", "System", 80, build)
