"""The second model that a worker loads, for the languages that its own model lacks."""

from studio.catalog.cards import Card, Job, Rank
from studio.models.installed import Installed
from studio.models.verdicts import Verdicts


def companion_of(
    card: Card, job: Job, on_gpu: bool, installed: Installed, verdicts: Verdicts
) -> Card:
    """The card's companion, or a larger model of that family if `auto` would otherwise take it.

    So downloading the card never makes the results worse in a language that it lacks.
    """
    named = installed.card(card.companion)

    def rank(other: Card) -> int:
        ranks = other.rank.get(job, Rank())
        return ranks.gpu if on_gpu else ranks.cpu

    family = [
        other
        for other in installed.all(job)
        if other.engine == named.engine
        and rank(other)
        and not other.languages
        and installed.is_usable(other)
        and not (other.first_load_check and verdicts.known(other, "first-load"))
    ]
    return max(named, max(family, key=rank, default=named), key=lambda other: other.size_mb)
