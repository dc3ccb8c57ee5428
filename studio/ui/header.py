"""The frame around the tabs: the title, the navigation, running jobs and the theme switch."""

from collections.abc import Iterator, Mapping
from typing import Any

from studio.paths import ASSETS
from studio.ui.jobs import job_view
from studio.ui.navigation import GROUPS, ON_A_PHONE, tab_of_job
from studio.ui.page import Page, Tab, html

_HEADER = """
<header class="studio-frame">
  <div class="studio-brand">{icon}<h1>Speech Studio</h1></div>
  <nav aria-label="Tabs">
    <div id="studio-tabs" role="tablist" aria-label="Jobs">{tabs}</div>
    <button type="button" id="studio-more-tabs" aria-expanded="false">More</button>
  </nav>
  <div id="studio-activity" role="group" aria-label="Work in progress"></div>
  <div id="studio-tools">
    <button type="button" id="studio-microphone" class="studio-button" hidden>Microphone on</button>
  </div>
  <p id="studio-offline" class="studio-note warning" role="status" hidden>
    The studio is not answering. Your work is kept, and this page reconnects when it is back.
  </p>
</header>
"""


def build_header(page: Page, tabs: Mapping[str, Tab]) -> None:
    studio = page.studio
    icon = (ASSETS / "icon.svg").read_text("utf-8")
    html(_HEADER.format(icon=icon, tabs="".join(_navigation(tabs))), elem_id="studio-frame")

    def status() -> dict[str, Any]:
        """The running jobs, and the failed downloads of the models that every studio needs."""
        models = studio.models
        pulls = (models.pulling(card) for card in studio.catalog.cards.values() if card.default)
        failed = [job for job in pulls if job and job.state == "failed"]
        running = [job for job in studio.jobs.all() if job.state == "running"]
        jobs = [
            view | {"title": job.title, "tab": tab_of_job(job.key)}
            for job in (*failed, *running)
            if (view := job_view(job, lambda result: None))
        ]
        return {"run": studio.scratch.folder.name, "jobs": jobs}

    page.answer("studio", status)


def _navigation(tabs: Mapping[str, Tab]) -> Iterator[str]:
    for group, ids in GROUPS.items():
        if group:
            yield f'<span class="studio-group" aria-hidden="true">{group}</span>'
        for tab in map(tabs.__getitem__, ids):
            yield (
                f'<button type="button" role="tab" data-tab="{tab.id}" title="{tab.purpose}" '
                f'aria-controls="tab-{tab.id}"{"" if tab.id in ON_A_PHONE else " data-extra"}>'
                f"{tab.title}</button>"
            )
