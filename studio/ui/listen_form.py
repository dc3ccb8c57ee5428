"""The controls that choose how speech is written down, for Live and Transcribe alike."""

from typing import Any, Literal

import gradio as gr

from studio.catalog.cards import Card
from studio.catalog.presets import Preset
from studio.models.installed import size_text
from studio.tasks.listen.options import MAX_PROMPT_CHARS, ListenOptions
from studio.text.languages import NAMES, language_code
from studio.ui.choices import Choices, kept, language_choices
from studio.ui.page import Page, escape, friendly
from studio.ui.presets import PresetPicker

# Of `inputs`, in order. Presets and `/v1/realtime` call them the same.
KEYS = ("model", "language", "prompt", "translate", "chinese", "delay_s")


class ListenForm:
    def __init__(self, page: Page, job: Literal["live", "transcribe"]) -> None:
        self._models, self._chooser, self._job = page.studio.models, page.studio.chooser, job
        presets = PresetPicker(page, "listen")
        self._model = gr.Dropdown(self._choices(), value="auto", label="Model", filterable=False)
        self._offer = gr.Button(visible=False, size="sm")
        language = gr.Dropdown(language_choices(list(NAMES)), value="", label="Language spoken")
        prompt = gr.Textbox(
            label="Vocabulary", placeholder="Names and terms to expect", max_length=MAX_PROMPT_CHARS
        )
        translate = gr.Checkbox(label="Translate into English")
        with gr.Accordion("More options", open=False):
            scripts = [("Simplified", "simplified"), ("Traditional", "traditional")]
            chinese = gr.Radio(scripts, value="simplified", label="Chinese characters")
            delay = gr.Number(
                None,
                label="Seconds before a word settles",
                info="Longer gives the model more context.",
                placeholder="The model's own",
                step=0.1,
                visible=job == "live",
            )
        presets.manager()
        self.inputs: list[Any] = [self._model, language, prompt, translate, chinese, delay]
        presets.connect(self.inputs, self._show, _named)
        page.on_show(self._refresh, [self._model], [self._model, self._offer])
        self._model.change(
            friendly(self._offered), self._model, self._offer, show_progress="hidden"
        )
        self._offer.click(friendly(self._download), self._model, [self._offer, page.banner])

    def options(self, *values: Any) -> ListenOptions:
        return ListenOptions(**_named(*values))

    def _choices(self) -> Choices:
        """Served models are set up on the System tab, so they show only once they are ready."""
        cards = [c for c in self._models.all(self._job) if not c.served or self._models.is_ready(c)]
        cards.sort(key=lambda card: card.size_mb)
        return [("Automatic", "auto"), *((card.name, card.id) for card in cards)]

    def _show(self, preset: Preset) -> list[Any]:
        model = preset.model if preset.model == "auto" else self._models.card(preset.model).id
        values = preset.model_dump() | {"model": model, "language": language_code(preset.language)}
        return [values[key] for key in KEYS]

    def _refresh(self, model: str) -> tuple[gr.Dropdown, gr.Button]:
        choices = self._choices()
        model = kept(model, choices) or "auto"
        return gr.Dropdown(choices, value=model), self._offered(model)

    def _missing(self, model: str) -> Card | None:
        """The chosen model, or the best for this machine, if it has yet to be downloaded."""
        wanted = self._chooser.ranked(self._job) if model == "auto" else [self._models.card(model)]
        card = next((card for card in wanted if not card.served), None)
        if card is None or self._models.is_usable(card):
            return None
        job = self._models.pulling(card)
        return None if job and job.state == "running" else card

    def _offered(self, model: str) -> gr.Button:
        if not (card := self._missing(model)):
            return gr.Button(visible=False)
        size = size_text(self._models.download_mb(card))
        why = " for fewer errors" if model == "auto" else ""
        return gr.Button(f"Download {card.name} ({size}){why}", visible=True)

    def _download(self, model: str) -> tuple[gr.Button, gr.Timer]:
        if card := self._missing(model):
            self._models.pull(card)
            gr.Info(f"Downloading {escape(card.name)}. Its progress shows above.", duration=5)
        return gr.Button(visible=False), gr.Timer(active=True)


def _named(*values: Any) -> dict[str, Any]:
    return {key: value for key, value in zip(KEYS, values, strict=True) if value is not None}
