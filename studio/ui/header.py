"""The top of the page: the name, the light switch, and downloads under way."""

import gradio as gr

from studio.paths import ASSETS
from studio.tasks.studio import Studio
from studio.ui.page import escape, note, widget

_HEADER = """
<header class="studio-header">
  {icon}
  <h1>Speech Studio</h1>
  <span class="studio-muted">Runs on this computer</span>
  <button type="button" class="studio-button" aria-label="Switch between light and dark">◐</button>
</header>
"""


def build_header(studio: Studio) -> gr.Timer:
    """Returns the timer that follows downloads. It stops itself when none is running."""
    widget("header", _HEADER.format(icon=(ASSETS / "icon.svg").read_text("utf-8")))
    banner = gr.HTML(elem_id="studio-banner", apply_default_css=False)
    timer = gr.Timer(1.0)

    def refresh() -> tuple[str, gr.Timer]:
        lines, running = [], False
        for card in studio.models.all():
            job = studio.models.pulling(card)
            if job and job.state == "running":
                running = True
                lines.append(
                    f'<label class="studio-note">{escape(job.message)}'
                    f'<progress value="{job.fraction:.3f}"></progress></label>'
                )
            elif job and job.state == "failed" and card.default:
                lines.append(note(str(job.error), "error"))
        return "".join(lines), gr.Timer(active=running)

    timer.tick(refresh, outputs=[banner, timer], show_progress="hidden")
    return timer
