"""What a request needs of a model, and the model that was selected for it."""

from dataclasses import dataclass

from studio.catalog.cards import Card, Job
from studio.text.language.codes import NAMES
from studio.text.language.scripts import base_language

# After a recogniser's id, this allows a more accurate one in its place: `whisper-small+`.
OR_BETTER = "+"


@dataclass(frozen=True)
class Needs:
    """`auto` passes over a model that lacks a requirement, and a named one is refused."""

    # Requirements. The model must support every one of `languages`.
    languages: tuple[str, ...] = ()
    translation: bool = False
    blending: bool = False
    prosody_transfer: bool = False
    # Preferences, which only change the order in which `auto` tries models.
    real_time: bool = False
    word_times: bool = False

    def unmet_by(self, card: Card) -> str:
        """What the model lacks, worded to follow its name. Empty if it lacks nothing."""
        if self.translation and not card.translates:
            return "does not translate"
        if self.blending and not card.blends:
            return "cannot blend voices"
        if self.prosody_transfer and not card.performs:
            return "cannot follow a performance"
        for language in self.languages:
            if not card.supports(language):
                return f"does not support {NAMES.get(base_language(language), language)}"
        return ""

    def met_by(self, card: Card) -> bool:
        return not self.unmet_by(card)


NO_NEEDS = Needs()


@dataclass(frozen=True)
class Selection:
    job: Job
    needs: Needs
    card: Card
    # Whether `auto` selected it. If so, and it fails to load, the next best model takes its place.
    automatic: bool = False
