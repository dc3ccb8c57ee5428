"""Presets, for the picker that speaking and listening share."""

from typing import Any

from studio.catalog.presets import Kind, Preset
from studio.errors import NotFound
from studio.models.installed import size_text
from studio.ui.page import Page


def answer_presets(page: Page) -> None:
    models, presets = page.studio.models, page.studio.catalog.presets

    def needs(preset: Preset) -> dict[str, str] | None:
        """The model that must be downloaded before the preset can be used, if any."""
        try:
            card = None if preset.model == "auto" else models.card(preset.model)
        except NotFound:
            return None
        if card is None or models.is_usable(card) or models.fetched_when_named(card):
            return None
        gpu = "" if any(rank.cpu for rank in card.rank.values()) else " and a GPU"
        return {"model": card.id, "text": f"{card.name} ({size_text(card.size_mb)}){gpu}"}

    def listed(kind: Kind) -> list[dict[str, Any]]:
        return [
            preset.model_dump() | {"own": presets.is_own(preset), "needs": needs(preset)}
            for preset in sorted(presets.all(kind), key=lambda preset: preset.name.casefold())
        ]

    def save(kind: Kind, name: str, values: dict[str, Any]) -> str:
        return presets.save(name, kind, **values).id

    def rename(kind: Kind, preset: str, name: str) -> None:
        presets.rename(presets.get(preset, kind), name)

    def delete(kind: Kind, preset: str) -> None:
        presets.delete(presets.get(preset, kind))

    page.answer("presets", listed, save, rename, delete)
