"""A preset list with save, rename and delete, for any tab's controls."""

from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

from studio.catalog.presets import Kind, Preset
from studio.errors import BadInput
from studio.ui.page import Page, escape, friendly

_NONE = ("None", "")


class PresetPicker:
    """Make it where the list goes, call `manager` where its buttons go, then `connect`."""

    def __init__(self, page: Page, kind: Kind, **options: Any) -> None:
        self._page, self._kind = page, kind
        self._presets = page.studio.catalog.presets
        self.list = gr.Dropdown(
            self._choices(), value="", label="Preset", filterable=False, **options
        )

    def manager(self) -> None:
        with gr.Accordion("Your presets", open=False):
            self._name = gr.Textbox(
                label="Preset name", placeholder="Such as Bedtime story", max_length=80
            )
            with gr.Row(elem_classes="studio-buttons"):
                self._save = gr.Button("Save", size="sm", min_width=70)
                self._rename = gr.Button("Rename", size="sm", min_width=70)
                self._delete = gr.Button("Delete", size="sm", min_width=70)

    def connect(
        self,
        controls: Sequence[Any],
        show: Callable[[Preset], Any],
        collect: Callable[..., dict[str, Any]],
        outputs: Sequence[Any] | None = None,
    ) -> None:
        """`show(preset)` gives the values of `outputs`, which are the controls unless named.

        `collect(*values of the controls)` gives a preset's keys.
        """

        def choose(name: str) -> Any:
            return show(self._chosen(name)) if name else gr.skip()

        def save(name: str, *values: Any) -> gr.Dropdown:
            return self._done(self._presets.save(name, self._kind, **collect(*values)), "Saved")

        def rename(chosen: str, name: str) -> gr.Dropdown:
            return self._done(self._presets.rename(self._chosen(chosen), name), "Renamed to")

        def delete(chosen: str) -> gr.Dropdown:
            self._presets.delete(preset := self._chosen(chosen))
            gr.Info(f"Deleted {escape(preset.name)}.", duration=4)
            return self._updated("")

        quiet: dict[str, Any] = {"show_progress": "hidden"}
        self.list.input(friendly(choose), self.list, list(outputs or controls), **quiet)
        self._save.click(friendly(save), [self._name, *controls], self.list, **quiet)
        self._rename.click(friendly(rename), [self.list, self._name], self.list, **quiet)
        self._delete.click(friendly(delete), self.list, self.list, **quiet)
        self._page.on_show(self._updated, [self.list], [self.list])

    def _choices(self) -> list[tuple[str, str]]:
        presets = sorted(self._presets.all(self._kind), key=lambda preset: preset.name.casefold())
        return [_NONE, *((preset.name, preset.id) for preset in presets)]

    def _chosen(self, name: str) -> Preset:
        if not name:
            raise BadInput("Choose one of your presets in the Preset list first.")
        return self._presets.get(name, self._kind)

    def _updated(self, chosen: str) -> gr.Dropdown:
        choices = self._choices()
        return gr.Dropdown(choices, value=chosen if chosen in dict(choices).values() else "")

    def _done(self, preset: Preset, verb: str) -> gr.Dropdown:
        gr.Info(f"{verb} {escape(preset.name)}.", duration=4)
        return self._updated(preset.id)
