"""System: the hardware and its plan, what the workers really run, and every model's state."""

from collections.abc import Iterable
from typing import Any

import gradio as gr

from studio.tasks.inventory import ModelInfo, inventory, offers
from studio.tasks.models import size_text
from studio.tasks.studio import Studio
from studio.ui.page import Page, Tab, action, action_list, escape, friendly, message, note
from studio.workers.pool import WorkerStatus

_HERE = ("downloading", "failed", "downloaded", "attached", "loading", "loaded")
_PURPOSES = {
    "speak": "speaking",
    "clone": "cloning",
    "design": "voice design",
    "live": "live captions",
    "transcribe": "files",
    "chat": "conversation",
}


def build(page: Page) -> None:
    studio = page.studio
    waiting = '<p class="studio-empty">Looking at this computer…</p>'
    machine = gr.HTML(waiting, apply_default_css=False, elem_id="system-machine")
    models = action_list(elem_id="system-models")
    timer, watched = gr.Timer(1.5, active=False), gr.State("")

    def refresh(model: str) -> tuple[str, str, gr.Timer]:
        infos = inventory(studio)
        changing = any(info.state in ("downloading", "loading") for info in infos)
        return _machine(studio), _models(studio, infos, model), gr.Timer(active=changing)

    def act(event: gr.EventData, model: str) -> tuple[Any, ...]:
        card = studio.models.card(event.item)
        match event.action:
            case "download":
                studio.models.pull(card)
            case "cancel":
                if job := studio.models.pulling(card):
                    job.cancel()
            case "load":
                studio.workers.start(card)
            case "unload":
                studio.workers.unload(card.id)
            case "remove":
                studio.models.remove(card)
            case "log":
                model = "" if model == card.id else card.id
        return *refresh(model), model, gr.Timer(active=True)

    outputs = [machine, models, timer]
    page.on_show(refresh, [watched], outputs)
    timer.tick(friendly(refresh), watched, outputs, show_progress="hidden")
    models.click(friendly(act), watched, [*outputs, watched, page.banner], show_progress="hidden")


def _section(title: str, cards: Iterable[str]) -> str:
    body = "".join(cards)
    return body and f'<h2 class="studio-heading">{title}</h2><div class="studio-stack">{body}</div>'


def _machine(studio: Studio) -> str:
    plan, facts = studio.plan, studio.facts
    parts = [f"{facts.cores} cores", f"{size_text(facts.memory_mb)} of memory"]
    parts += [f"{gpu.name} ({size_text(gpu.memory_mb)})" for gpu in facts.gpus] or ["no GPU"]
    problems = [*map(str, plan.problems), *studio.catalog.problems()]
    reasons = [reason for reason in plan.reasons if reason not in problems]
    card = (
        f'<div class="studio-card"><h3>{escape(" · ".join([facts.system, *parts]))}</h3>'
        f"<ul>{''.join(f'<li>{message(reason)}</li>' for reason in reasons)}</ul>"
        f"{''.join(note(problem, 'warning') for problem in problems)}"
        f"{''.join(map(note, plan.offers))}</div>"
    )
    workers = _section("Running now", map(_worker, studio.workers.status()))
    return _section("This computer", [card]) + workers


def _worker(worker: WorkerStatus) -> str:
    running = " · ".join(f"{key}: {value}" for key, value in worker.running.items() if value)
    return (
        f'<div class="studio-card studio-row"><h3>{escape(worker.model)}</h3>'
        f'<span class="studio-tag good">{worker.state}</span><span class="studio-muted system-grow">'
        f"{escape(running)} · {size_text(worker.memory_mb)} · process {worker.pid}</span></div>"
    )


def _models(studio: Studio, infos: list[ModelInfo], watched: str) -> str:
    best: dict[str, list[str]] = {}
    for job, card in offers(studio).items():
        best.setdefault(card.id, []).append(_PURPOSES[job])
    sections: dict[str, list[str]] = {
        "Your models": [],
        "Recommended for this computer": [],
        "More models": [],
        "Models that need other hardware, or a server": [],
    }
    here, recommended, more, other = sections.values()
    for info in infos:
        rest = other if info.state == "unavailable" else recommended if info.id in best else more
        card = _model(info, best.get(info.id), studio.workers.log_tail(info.id), info.id == watched)
        (here if info.state in _HERE else rest).append(card)
    return "".join(_section(title, cards) for title, cards in sections.items())


def _model(info: ModelInfo, best_for: list[str] | None, log: str, show_log: bool) -> str:
    tag = (
        f"best for {', '.join(best_for)}" if best_for and info.state == "available" else info.state
    )
    quiet = tag in ("available", "unavailable", "failed")
    facts = [size_text(info.size_mb), info.licence, ", ".join(info.jobs), info.checked]
    tone = {"downloading": "info", "loading": "info", "unavailable": "info", "failed": "error"}
    buttons = _buttons(info) + (action("Log", "log", info.id) if log else "")
    return (
        f'<article class="studio-card" data-model="{escape(info.id)}"><div class="studio-row">'
        f'<h3>{escape(info.name)}</h3><code class="studio-muted">{escape(info.id)}</code>'
        f'<span class="studio-tag {"" if quiet else "good"}">{escape(tag)}</span>'
        f'<span class="system-grow"></span>{buttons}</div><p>{escape(info.summary)}</p>'
        f'<p class="studio-muted">{escape(" · ".join(facts))}</p>'
        f"{note(info.detail, tone.get(info.state, 'warning')) if info.detail else ''}"
        f"{f'<pre>{escape(log)}</pre>' if show_log else ''}</article>"
    )


def _buttons(info: ModelInfo) -> str:
    match info.state:
        case "available" | "failed":
            return action(f"Download {size_text(info.size_mb)}", "download", info.id)
        case "downloading":
            return action("Cancel", "cancel", info.id)
        case "loading" | "loaded":
            return action("Unload", "unload", info.id)
        case "downloaded":
            question = f"Delete the files of {info.name}? Your voices and takes stay."
            remove = action("Remove", "remove", info.id, confirm=question, kind="danger")
            return action("Load", "load", info.id) + remove
    return ""


TAB = Tab("system", "System", 80, build)
