"""The System tab's account of the computer: the plan, its problems, and what workers really run."""

from collections.abc import Iterable
from itertools import groupby

from studio.models.installed import size_text
from studio.tasks.studio import Studio
from studio.tasks.system.doctor import really_runs, summary
from studio.ui.page import action, escape, message, note
from studio.workers.pool import WorkerStatus

_LANES = {"live": "for the microphone", "background": "in the background"}


def machine_html(studio: Studio) -> str:
    plan = studio.machine.plan
    problems = set(map(str, plan.problems))
    choices = [reason.split(": ", 1) for reason in plan.reasons if reason not in problems]
    rows = "".join(
        f"<dt>{escape(subject)}</dt>{''.join(f'<dd>{message(text)}</dd>' for _, text in group)}"
        for subject, group in groupby(choices, key=lambda choice: choice[0])
    )
    notes = [
        *(note(str(problem), "warning") for problem in plan.problems),
        *(note(fault, "warning") for fault in studio.catalog.problems()),
        *map(note, plan.offers),
    ]
    card = f"<h3>{escape(summary(studio.machine.facts))}</h3>{''.join(notes)}<dl>{rows}</dl>"
    workers = [_worker(studio, worker) for worker in studio.workers.status()]
    idle = '<p class="system-row studio-muted">No model is loaded. Each loads when first used.</p>'
    return section("This computer", [f'<div class="system-row">{card}</div>']) + section(
        "Running now", workers or [idle]
    )


def section(title: str, rows: Iterable[str]) -> str:
    body = "".join(rows)
    heading = f'<h2 class="studio-heading">{title}</h2>'
    return body and f'{heading}<div class="studio-card system-list">{body}</div>'


def _worker(studio: Studio, worker: WorkerStatus) -> str:
    facts = [f"{size_text(worker.memory_mb)} of memory", f"process {worker.pid}"]
    facts += filter(None, [_LANES.get(worker.lane)])
    return (
        f'<div class="system-row" data-worker="{escape(worker.model)}"><div class="studio-row">'
        f"<h3>{escape(studio.models.card(worker.model).name)}</h3>"
        f'<span class="studio-tag good">{worker.state}</span>'
        f'<span class="studio-muted">{escape(" · ".join(facts))}</span>'
        f'<span class="system-actions">{action("Unload", "unload", worker.model)}</span></div>'
        f"<p>{escape(really_runs(worker.running))}</p></div>"
    )
