"""Speak: text in, sound out while the rest is still being made."""

from typing import Any

import gradio as gr

from studio.tasks.speak.speech import preview
from studio.ui.page import Page, Tab, escape, friendly, widget
from studio.ui.speech_form import SpeechForm

DOWNLOADS = {"wav": "WAV", "mp3": "MP3", "flac": "FLAC", "opus": "Opus"}

_PLAYER = """
<section class="studio-card speak-player" data-state="empty" aria-label="Take">
  <div class="speak-transport">
    <button type="button" class="studio-button speak-play" disabled>Play</button>
    <canvas role="slider" tabindex="0" aria-label="Position" aria-valuemin="0" aria-valuenow="0">
    </canvas>
    <span class="speak-time studio-muted">0:00</span>
  </div>
  <div class="speak-foot">
    <p class="speak-status studio-muted" role="status">Your take will play here as it is made.</p>
    <span class="speak-downloads" hidden><span class="studio-muted">Download</span>{links}</span>
  </div>
  <p class="studio-note speak-note" role="alert" hidden></p>
</section>
"""
_CALL = "(...values) => import('/studio/assets/js/speak.js').then((module) => module.{}(...values))"
_PREVIEWED = 200


def build(page: Page) -> None:
    with gr.Row():
        with gr.Column(scale=3, min_width=320):
            text = gr.Textbox(
                label="Text",
                placeholder="Type or paste what you want to hear.",
                info="Ctrl+Enter speaks. [pause 1s] adds a silence.",
                lines=7,
                max_lines=16,
                elem_id="speak-text",
            )
            with gr.Row(elem_classes="studio-buttons"):
                start = gr.Button("Speak", variant="primary", scale=2, elem_id="speak-start")
                stop = gr.Button("Stop", min_width=80)
                show = gr.Button("Show what will be said", scale=2, min_width=230)
            links = "".join(
                f'<a class="studio-button" data-format="{format}" download>{label}</a>'
                for format, label in DOWNLOADS.items()
            )
            widget("speak", _PLAYER.format(links=links))
            words = gr.HTML(apply_default_css=False, elem_id="speak-words")
        with gr.Column(scale=2, min_width=280):
            form = SpeechForm(page)
    request = gr.JSON(visible=False)
    page.shared |= {"speak text": text, "speak form": form}

    def prepare(text: str, *values: Any) -> dict[str, Any]:
        return {"input": text, **form.options(*values).to_dict()}

    def reading(text: str, *values: Any) -> str:
        pieces = preview(page.studio, form.options(*values), text)
        items = "".join(f"<li>{escape(piece.spoken)}</li>" for piece in pieces[:_PREVIEWED])
        more = f"<p>And {len(pieces) - _PREVIEWED} more.</p>" if len(pieces) > _PREVIEWED else ""
        return f'<div class="studio-card"><h3>What will be said</h3><ol>{items}</ol>{more}</div>'

    inputs = [text, *form.inputs]
    start.click(friendly(prepare), inputs, request, show_progress="hidden").success(
        None, request, js=_CALL.format("speak")
    )
    stop.click(None, js=_CALL.format("stop"))
    show.click(friendly(reading), inputs, words, show_progress="hidden")
    text.input(None, outputs=words, js="() => ''")


TAB = Tab("speak", "Speak", 10, build)
