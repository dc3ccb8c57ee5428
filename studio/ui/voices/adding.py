"""The ways to a voice that need no recording: blending, designing and importing."""

from pathlib import Path
from typing import Any

import gradio as gr

from studio.errors import BadInput
from studio.tasks.voices import collection, design
from studio.tasks.voices.clone import check_request, clone, prepare
from studio.tasks.voices.exchange import SUFFIX, import_voice
from studio.tasks.voices.reference import Draft
from studio.ui.choices import Choices, kept, usable_cards, voice_choices
from studio.ui.page import Page, friendly, note
from studio.ui.voices.cloning import audio_url
from studio.ui.voices.shelf import Shelf


def blending(page: Page, shelf: Shelf) -> None:
    studio = page.studio
    with gr.Row():
        first = gr.Dropdown(label="First voice", interactive=True, min_width=220)
        second = gr.Dropdown(label="Second voice", interactive=True, min_width=220)
    share = gr.Slider(5, 95, 50, step=5, label="Share of the second voice (%)")
    name = gr.Textbox(label="Name of the blend", max_lines=1)
    save = gr.Button("Save the blend", variant="primary")

    def offer(one: str | None, other: str | None) -> list[Any]:
        known = collection.blendable(studio)
        choices: Choices = [choice for choice in voice_choices(studio) if choice[1] in known]
        values = kept(one, choices), kept(other, choices[1:])
        return [gr.Dropdown(choices, value=value) for value in values]

    def blend(one: str, other: str, percent: float, called: str) -> dict[Any, Any]:
        collection.blend(studio, called, {one or "": 100 - percent, other or "": percent})
        return shelf.refresh() | {name: ""}

    page.on_show(offer, [first, second], [first, second])
    inputs, outputs = [first, second, share, name], [*shelf.outputs, name]
    gr.on([save.click, name.submit], friendly(blend), inputs, outputs, show_progress="hidden")


def designing(page: Page, shelf: Shelf) -> None:
    studio, heard = page.studio, gr.State()
    missing = gr.HTML(apply_default_css=False, elem_id="voices-designers")
    description = gr.Textbox(
        label="Describe the voice", placeholder="A warm, unhurried older man", lines=2
    )
    attempt = gr.Button("Hear it")
    with gr.Column(visible=False) as result:
        player = gr.HTML(apply_default_css=False)
        name = gr.Textbox(label="Name of the design", max_lines=1)
        keep = gr.Button("Keep this voice", variant="primary")

    def offer() -> tuple[str, Any]:
        if usable_cards(studio, "design"):
            return "", gr.Button(interactive=True)
        able = " or ".join(card.name for card in studio.models.all("design"))
        advice = f"Designing a voice needs {able}. Download it on the System tab."
        return note(advice), gr.Button(interactive=False)

    def hear(text: str) -> dict[Any, Any]:
        draft = design.design(studio, text)
        source = audio_url(draft.audio)
        audio = f'<audio controls autoplay aria-label="The design" src="{source}"></audio>'
        return {heard: (draft, text), player: audio, result: gr.Column(visible=True)}

    def store(made: tuple[Draft, str], called: str) -> dict[Any, Any]:
        draft, origin = made[0], design.provenance(made[1])
        called = check_request(studio, called, origin)
        updates = shelf.start(
            "Keeping", called, lambda on: clone(studio, draft, called, origin, on_progress=on)
        )
        return updates | {name: ""}

    page.on_show(offer, outputs=[missing, attempt])
    attempt.click(
        friendly(hear), description, [heard, player, result], show_progress_on=description
    )
    keep.click(friendly(store), [heard, name], [*shelf.outputs, name], show_progress="hidden")


def importing(page: Page, shelf: Shelf) -> None:
    studio = page.studio
    file = gr.File(label=f"An exported voice ({SUFFIX})", height=150, elem_id="voices-import")
    name = gr.Textbox(label="Another name for it", placeholder="Optional", max_lines=1)
    add = gr.Button("Import the voice", variant="primary")

    def bring(path: str | None, called: str) -> dict[Any, Any]:
        if not path:
            raise BadInput(f"Choose a {SUFFIX} file first.")
        voice = import_voice(studio, Path(path), called)
        updates = shelf.start("Preparing", voice.name, lambda on: prepare(studio, voice, on))
        return updates | {file: None, name: ""}

    add.click(friendly(bring), [file, name], [*shelf.outputs, file, name], show_progress="hidden")
