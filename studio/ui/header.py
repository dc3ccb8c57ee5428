"""The page's header: the title, the tabs, the theme switch and running downloads."""

from collections.abc import Sequence
from typing import Any

from studio.paths import ASSETS
from studio.ui.jobs import job_view
from studio.ui.page import Page, Tab, html

_HEADER = """
<header class="studio-header">
  {icon}
  <h1>Speech Studio</h1>
  <span class="studio-muted studio-motto">Runs on this computer</span>
  <button type="button" id="studio-microphone" class="studio-button" hidden>Microphone on</button>
  <button type="button" id="studio-light" class="studio-button"
    aria-label="Switch between light and dark">◐</button>
</header>
<div id="studio-tabs" role="tablist" aria-label="Jobs">{tabs}</div>
<p id="studio-offline" class="studio-note warning" role="status" hidden>
  The studio is not answering. Your work is kept, and this page reconnects when it is back.
</p>
<div id="studio-banner"></div>
"""


def build_header(page: Page, tabs: Sequence[Tab]) -> None:
    studio = page.studio
    buttons = "".join(
        f'<button type="button" role="tab" data-tab="{tab.id}" title="{tab.purpose}" '
        f'aria-controls="tab-{tab.id}">{tab.title}</button>'
        for tab in tabs
    )
    html(_HEADER.format(icon=(ASSETS / "icon.svg").read_text("utf-8"), tabs=buttons))

    def status() -> dict[str, Any]:
        pulls = ((card, studio.models.pulling(card)) for card in studio.models.all())
        downloads = [
            job_view(job)
            for card, job in pulls
            if job and (job.state == "running" or (job.state == "failed" and card.default))
        ]
        return {"run": studio.scratch.folder.name, "downloads": downloads}

    page.answer("studio", status)
