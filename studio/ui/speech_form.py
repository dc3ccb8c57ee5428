"""The controls that choose how speech sounds. Which ones show follows from the model's card."""

from typing import Any

import gradio as gr

from studio.catalog.cards import Card, Job
from studio.catalog.presets import MAX_SPEED, MIN_SPEED, Preset
from studio.errors import BadInput
from studio.models.installed import size_text
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.speak.voice_choice import likely_card
from studio.ui.choices import kept, language_choices, model_choices, voice_choices
from studio.ui.page import Page, escape, friendly
from studio.ui.presets import PresetPicker

_SPEAKING_JOBS: tuple[Job, ...] = ("speak", "clone", "design")
# What a hidden slider holds: outside every range, so the model's default applies.
_UNSET = -1


class SpeechForm:
    """`options(*values of inputs)` reads the form, and `show(options)` gives `outputs` for it."""

    def __init__(self, page: Page) -> None:
        self._studio = studio = page.studio
        presets = PresetPicker(page, "speak")
        self._voice = gr.Dropdown(label="Voice", interactive=True, elem_id="speak-voice")
        self._speed = gr.Slider(MIN_SPEED, MAX_SPEED, 1.0, step=0.05, label="Speed")
        self._instructions = gr.Textbox(label="Instructions", lines=2, visible=False)
        with gr.Accordion("More options", open=False):
            self._model = gr.Dropdown([("Automatic", "auto")], label="Model", filterable=False)
            self._language = gr.Dropdown([("Automatic", "")], label="Language", visible=False)
            self._normalise = gr.Checkbox(True, label="Spell out numbers, dates and links")
            self._proof = gr.Checkbox(label="Listen to each sentence and redo bad ones")
            # What the model that was last shown does by itself. Only a change from it is a choice.
            self._usual_proof = gr.Checkbox(visible=False)
            controls = {k: c for card in studio.models.all() for k, c in card.controls.items()}
            self._sliders = {
                key: gr.Slider(-1, 1, _UNSET, label=c.label, visible=False)
                for key, c in controls.items()
            }
            self._seed = gr.Number(None, label="Seed", precision=0, placeholder="Random")
        presets.manager()
        self.inputs: list[Any] = [
            *(self._model, self._voice, self._language, self._speed, self._instructions),
            *(self._seed, self._normalise, self._proof, self._usual_proof),
            *self._sliders.values(),
        ]
        self.outputs = self.inputs
        presets.connect(self.inputs, self._show_preset, lambda *v: self.options(*v).to_dict())
        page.on_show(self._refresh, self.inputs, self.outputs)
        triggers = [self._model.input, self._voice.input]
        gr.on(triggers, friendly(self._refresh), self.inputs, self.outputs, show_progress="hidden")

    def options(self, *values: Any) -> SpeechOptions:
        model, voice, language, speed, instructions, seed, normalise, *rest = values
        proof, usual_proof, *numbers = rest
        card = likely_card(self._studio, model or "auto", voice or "")
        controls = dict(zip(self._sliders, numbers, strict=True))
        return SpeechOptions(
            model=model or "auto",
            voice=voice or "",
            language=(language or "") if card and card.detects_language else "",
            speed=speed,
            instructions=instructions or "" if card and card.instructions != "no" else "",
            seed=seed,
            normalise=normalise,
            proof=None if proof == usual_proof else proof,
            options={
                key: controls[key]
                for key, control in (card.controls if card else {}).items()
                if control.minimum <= controls[key] <= control.maximum
            },
        )

    def show(self, options: SpeechOptions) -> list[Any]:
        studio = self._studio
        models = model_choices(studio, *_SPEAKING_JOBS)
        model = kept(options.model, models) or "auto"
        voices = voice_choices(studio, model)
        usual = likely_card(studio, model, "")
        voice = kept(options.voice, voices, usual.voices[0].id if usual and usual.voices else None)
        card = likely_card(studio, model, voice or "")
        languages = language_choices(card.languages if card and card.detects_language else [])
        usual_proof = bool(card and card.proof_by_default)
        return [
            gr.Dropdown(models, value=model),
            gr.Dropdown(voices, value=voice, visible=bool(voices)),
            gr.Dropdown(
                languages, value=kept(options.language, languages), visible=len(languages) > 1
            ),
            options.speed or 1.0,
            _instructions(card, options.instructions),
            options.seed,
            options.normalise is not False,
            usual_proof if options.proof is None else options.proof,
            usual_proof,
            *(_slider(card, key, options.options.get(key)) for key in self._sliders),
        ]

    def require(self, options: SpeechOptions) -> list[Any]:
        """Like `show`, but a model or voice that is not here is an error and not replaced."""
        models = self._studio.models
        card = likely_card(self._studio, options.model or "auto", options.voice)
        if card and not models.is_usable(card):
            if models.fetched_when_named(card):
                gr.Info(f"Downloading {escape(card.name)} ({size_text(card.size_mb)}).", duration=5)
            models.require(card)
        if (
            options.voice
            and options.voice
            not in dict(voice_choices(self._studio, options.model or "auto")).values()
        ):
            raise BadInput(f"The voice '{options.voice}' is not here any more. Choose another.")
        return self.show(options)

    def _show_preset(self, preset: Preset) -> list[Any]:
        return self.require(with_preset(self._studio, SpeechOptions(preset=preset.id)))

    def _refresh(self, *values: Any) -> list[Any]:
        return self.show(self.options(*values))


def _instructions(card: Card | None, value: str) -> gr.Textbox:
    need = card.instructions if card else "no"
    hint = "A warm, unhurried older man" if need == "required" else "Optional: whisper it, slowly"
    label = "Describe the voice" if need == "required" else "Instructions"
    return gr.Textbox(value, label=label, placeholder=hint, visible=need != "no")


def _slider(card: Card | None, key: str, value: float | None) -> gr.Slider:
    if card is None or (control := card.controls.get(key)) is None:
        return gr.Slider(-1, 1, _UNSET, visible=False)
    value = control.default if value is None else value
    return gr.Slider(control.minimum, control.maximum, value, step=control.step, visible=True)
