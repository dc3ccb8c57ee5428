"""Offering a zero-shot cloning model, whose clones are closer than Kokoro's adapted voices."""

from studio.catalog.cards import CHECKS, Card
from studio.context import Context
from studio.jobs import Job
from studio.models.installed import size_text
from studio.tasks.studio import Studio


def best_model(studio: Studio) -> Card | None:
    """The best zero-shot model for this machine, preferring one that is downloaded."""
    cards = [card for card in studio.models.ranked("clone") if card.first_load_check]
    return max((c for c in cards if not c.served), key=studio.models.is_ready, default=None)


def prepare(studio: Studio, card: Card) -> Job[None]:
    """Download it if necessary, and rerun its first-load check, which measures its speed."""

    def work(context: Context) -> None:
        if not studio.models.is_ready(card):
            studio.models.pull(card).wait(context)
        studio.models.forget_first_load(card)
        studio.models.prepare(studio.models.select("clone", model=card.id), context)

    return studio.jobs.start(f"Preparing {card.name}", work, _key(card))


def preparing(studio: Studio, card: Card) -> Job[None] | None:
    return studio.jobs.latest(_key(card))


def describe(studio: Studio, card: Card) -> str:
    """A summary for the page: what it does, its size, and its speed if that is known."""
    rtf = studio.models.real_time_factor(card)
    if rtf is not None:
        speed = f"On this computer, ten seconds of speech took it {10 * rtf:.0f} s."
    elif studio.machine.plan.gpu:
        speed = "Its speed here is not measured yet."
    else:
        speed = "Its speed here is not measured yet. Two cores are slower than real time."
    if studio.models.has_failed(card):
        use = "It is used only if you choose it."
    elif studio.models.is_slow(card):
        use = "Your clones speak with it, except in Chat and in the API's streams."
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
