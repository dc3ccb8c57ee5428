"""Live: talk, and read the words as they come."""

import gradio as gr

from studio.ui.listen_form import KEYS, ListenForm
from studio.ui.page import Page, Tab, widget
from studio.ui.transcript_view import EXPORTS

_CAPTIONS = f"""
<section class="studio-card live-panel" data-state="idle" aria-label="Live captions">
  <div class="live-controls">
    <button type="button" class="studio-button primary live-toggle">Start listening</button>
    <select class="live-device" aria-label="Microphone"></select>
  </div>
  <div class="live-gauge">
    <div class="live-level" role="meter" aria-label="Microphone level"
      aria-valuenow="0"><i></i></div>
    <span class="live-time studio-muted">0:00</span>
  </div>
  <div class="live-text" role="log" tabindex="0" aria-label="Captions"
    data-hint="Press Start listening and talk. Words that may still change are dimmed."></div>
  <div class="listen-foot">
    <p class="live-status studio-muted" role="status"></p>
    {EXPORTS}
  </div>
  <p class="studio-note live-note" role="alert" hidden></p>
</section>
"""
_FIELDS = ", ".join([*KEYS, "keep_recording"])
_START = f"({_FIELDS}) => import('/studio/assets/js/live.js').then((m) => m.start({{{_FIELDS}}}))"


def build(page: Page) -> None:
    with gr.Row():
        with gr.Column(scale=3, min_width=320):
            captions = widget("live", _CAPTIONS)
            keep = gr.Checkbox(label="Keep the recording with the transcript", container=False)
        with gr.Column(scale=2, min_width=280):
            form = ListenForm(page, "live")
    captions.click(None, [*form.inputs, keep], js=_START)

    def warm_up() -> None:
        # Only the default model is small enough to load for someone who may just be looking.
        for card in page.studio.chooser.ready("live")[:1]:
            if card.default:
                page.studio.workers.start(card, "live")

    page.on_show(warm_up)


TAB = Tab("live", "Live", 40, build)
