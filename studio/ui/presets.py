"""Presets, for the picker that speaking and listening share."""

from typing import Any

from studio.catalog.cards import Card
from studio.catalog.presets import Kind, Preset
from studio.errors import NotFound
from studio.models.installed import size_text
from studio.ui.page import Page


def answer_presets(page: Page) -> None:
    models, presets = page.studio.models, page.studio.catalog.presets

    def missing(preset: Preset) -> Card | None:
        """The model that must be downloaded before the preset can be used, if any."""
        try:
            card = None if preset.model == "auto" else models.card(preset.model)
        except NotFound:
            return None
        return (
            None if not card or models.is_usable(card) or models.fetched_when_named(card) else card
        )

    def listed(kind: Kind) -> list[dict[str, Any]]:
        """Without the shipped presets whose model needs a GPU that this computer lacks."""
        rows = []
        for preset in sorted(presets.all(kind), key=lambda preset: preset.name.casefold()):
            card, own = missing(preset), presets.is_own(preset)
            for_gpu = card is not None and not any(rank.cpu for rank in card.rank.values())
            if own or not for_gpu or page.studio.machine.plan.gpu:
                needs = card and {
                    "model": card.id,
                    "text": f"{card.name} ({size_text(card.size_mb)})",
                }
                rows.append(preset.model_dump() | {"own": own, "needs": needs})
        return rows

    def problems() -> list[str]:
        return presets.problems()

    def stored(identifier: str, kind: Kind) -> Preset:
        """By id alone, since another preset may have that as its name."""
        if preset := presets.with_id(identifier, kind):
            return preset
        raise NotFound("That preset is no longer there.")

    def save(kind: Kind, name: str, values: dict[str, Any]) -> str:
        return presets.save(name, kind, **values).id

    def rename(kind: Kind, preset: str, name: str) -> None:
        presets.rename(stored(preset, kind), name)

    def delete(kind: Kind, preset: str) -> None:
        presets.delete(stored(preset, kind))

    page.answer("presets", listed, problems, save, rename, delete)
