"""Every model card and preset that this studio knows: the shipped ones and the user's own."""

from pathlib import Path

from studio.catalog import piper_index
from studio.catalog.cards import Card
from studio.catalog.presets import Presets
from studio.catalog.toml_files import read_folders
from studio.errors import BadInput, NotFound
from studio.paths import MODELS


class Catalog:
    def __init__(self, home: Path) -> None:
        self._folder = home / "models"
        self.cards, self._card_problems = read_folders([MODELS, self._folder], Card)
        self.presets = Presets(home / "presets")

    def card(self, name: str) -> Card:
        """Look up by id, or by repository if only one model uses it."""
        if name in self.cards:
            return self.cards[name]
        if indexed := piper_index.find(name):
            return self.cards.get(indexed.id, indexed)
        wanted = name.casefold()
        matches = [c for c in self.cards.values() if wanted in (c.id.casefold(), c.repo.casefold())]
        matches = [card for card in matches if not card.served] or matches
        if len(matches) == 1:
            return matches[0]
        for problem in self._card_problems:
            if problem.startswith(f"{self._folder / name}.toml:"):
                raise BadInput(problem)
        choices = ", ".join(card.id for card in matches or self.cards.values())
        raise NotFound(f"There is no model '{name}'. Choose one of: {choices}.")

    def problems(self) -> list[str]:
        """One message for each card or preset that could not be read."""
        return self._card_problems + self.presets.problems()
