"""The model that is trained to copy a voice from its reference, where Kokoro learns a likeness."""

from studio.catalog.cards import CHECKS, Card
from studio.jobs import Job
from studio.models.installed import size_text
from studio.tasks.studio import Studio


def best_model(studio: Studio) -> Card | None:
    """The best that suits this machine, and rather one that is here."""
    cards = [card for card in studio.models.ranked("clone") if card.first_load_check]
    return max((c for c in cards if not c.served), key=studio.models.is_ready, default=None)


def prepare(studio: Studio, card: Card) -> Job[None]:
    """Download it if need be, and make its first-load check anew, which measures its pace."""

    def work(job: Job[None]) -> None:
        if not studio.models.is_ready(card):
            studio.models.pull(card).wait(job.report)
        studio.models.forget_first_load(card)
        studio.models.prepare(studio.models.select("clone", model=card.id))

    return studio.jobs.start(f"Preparing {card.name}", work, _key(card))


def preparing(studio: Studio, card: Card) -> Job[None] | None:
    return studio.jobs.latest(_key(card))


def describe(studio: Studio, card: Card) -> str:
    """What it gives and what it costs on this computer, as far as that is known."""
    rtf = studio.models.real_time_factor(card)
    if rtf is not None:
        speed = f"On this computer, ten seconds of speech took it {10 * rtf:.0f} s."
    elif studio.machine.plan.gpu:
        speed = "Its pace on this computer is not measured yet."
    else:
        speed = "Its pace on this computer is not measured yet; two cores fall behind speech."
    if studio.models.has_failed(card):
        use = "It speaks only when you name it."
    elif studio.models.is_slow(card):
        use = "Your clones speak with it, except in Converse and in the API's streams."
    elif rtf is None:
        use = "Once it has passed its check, your clones speak with it."
    else:
        use = "Your clones speak with it."
    return (
        f"Trained to copy a voice, accent included, in {len(card.languages)} languages. It takes "
        f"{size_text(card.size_mb)} of disk and up to {size_text(card.memory_mb)} of memory. "
        f"{speed} {use} {CHECKS[card.checked]}."
    )


def _key(card: Card) -> str:
    return f"prepare {card.id}"
