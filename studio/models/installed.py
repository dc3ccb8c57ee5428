"""Which models this machine has, fetching and removing them, and what `auto` means."""

import shutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from studio.catalog.cards import Card
from studio.catalog.cards import Job as Kind
from studio.catalog.download import download
from studio.catalog.weights import Weights
from studio.errors import BadInput, Cancelled, ModelUnavailable, StudioError
from studio.files import private_folder
from studio.jobs import Job, OnProgress, ignore_progress
from studio.models.first_load import FirstLoad
from studio.paths import COMMAND
from studio.serving import servers as serving

if TYPE_CHECKING:
    from studio.tasks.studio import Studio

# Choosing a model up to this size counts as asking for its download.
_SMALL_DOWNLOAD_MB = 200
_VERBS: dict[Kind, str] = {
    "speak": "speak in stock voices",
    "clone": "clone a voice",
    "design": "design a voice",
    "transcribe": "transcribe files",
    "live": "listen live",
    "chat": "chat",
    "understand": "answer questions about audio",
    "converse": "hold a spoken conversation",
}


@dataclass(frozen=True)
class Choice:
    """`notices` tell the user why a better model was passed over, or this one is doubtful."""

    card: Card
    notices: tuple[str, ...] = ()


def size_text(megabytes: float) -> str:
    return f"{megabytes / 1000:.1f} GB" if megabytes >= 1000 else f"{megabytes:.0f} MB"


class Models:
    def __init__(self, studio: "Studio") -> None:
        self._studio = studio
        self.weights = Weights(studio.settings)
        self.first_load = FirstLoad(studio)
        # The command line shows here any download that a request has to wait for.
        self.on_wait: OnProgress = ignore_progress

    def card(self, model: str) -> Card:
        """A card as the settings make it: attached to servers, or with several replicas."""
        card, settings = self._studio.catalog.card(model), self._studio.settings
        if server := settings.servers.get(card.id):
            return serving.as_attached(self._studio, card, server)
        if card.served and (replicas := settings.replicas.get(card.id)):
            return card.model_copy(update={"concurrency": card.concurrency * replicas})
        return card

    def all(self, job: Kind | None = None) -> list[Card]:
        cards = map(self.card, self._studio.catalog.cards)
        return [card for card in cards if job is None or job in card.jobs]

    def is_ready(self, card: Card) -> bool:
        if card.served:
            return serving.is_ready(self._studio, card)
        return self.weights.folder(card) is not None

    def is_usable(self, card: Card) -> bool:
        """Downloaded, or about to be without anyone asking."""
        return self._fetched_unasked(card) or self.is_ready(card)

    def fetched_when_named(self, card: Card) -> bool:
        small = not card.served and card.size_mb <= _SMALL_DOWNLOAD_MB
        return (card.default or small) and self._studio.settings.auto_download

    def obstacle(self, card: Card) -> str | None:
        """Why the model cannot run on this machine, if that is known before any download."""
        if card.served:
            return serving.obstacle(self._studio, card)
        return None

    def download_mb(self, card: Card) -> int:
        if card.served:
            return serving.download_mb(self._studio, card)
        return card.size_mb

    def ranked(self, job: Kind) -> list[Card]:
        """The models that suit this machine for a job, best first, downloaded or not."""
        return self._ranked(job, self.all(job))

    def candidates(self, job: Kind) -> list[Card]:
        """What `auto` tries, in order."""
        return self._ranked(job, [card for card in self.all(job) if self.is_usable(card)])

    def ready(self, job: Kind) -> list[Card]:
        """Downloaded models for a job: those that `auto` would take, best first, then the rest."""
        cards = [card for card in self.all(job) if self.is_ready(card)]
        ranked = self._ranked(job, cards)
        return ranked + [card for card in cards if card not in ranked]

    def choose(self, job: Kind, model: str = "auto") -> Choice:
        """The model for a job, downloaded and checked by the time this returns."""
        if model not in ("auto", ""):
            return self._named(job, self.card(model))
        notices: list[str] = []
        for card in self.candidates(job):
            try:
                self.require(card)
                fault = self.first_load.fault(card)
            except Cancelled:
                raise
            except StudioError as error:
                fault = str(error)
            if fault is None:
                using = (f"{notice} Using {card.name} instead." for notice in notices)
                return Choice(card, tuple(using))
            notices.append(fault)
        if notices:
            raise ModelUnavailable(" ".join(notices))
        if best := self.ranked(job):
            raise self._not_downloaded(best[0])
        choices = ", ".join(card.id for card in self.all(job))
        raise ModelUnavailable(
            f"No model suits this machine to {_VERBS[job]}. Name one: {choices}."
        )

    def require(self, card: Card) -> None:
        """Wait for the download of a default or small model. Any other must be here already."""
        if self.is_ready(card):
            return
        if not self.fetched_when_named(card):
            raise self._not_downloaded(card)
        self.pull(card).wait(self.on_wait)

    def pull(self, card: Card) -> Job[None]:
        """Download a model, or mend a damaged one, in the background."""
        title = f"Downloading {card.name}"
        return self._studio.jobs.start(title, lambda job: self._pull(card, job), _pull_key(card))

    def pulling(self, card: Card) -> Job[None] | None:
        """The latest download of this model since the studio started, running or not."""
        return self._studio.jobs.latest(_pull_key(card))

    def pull_missing(self) -> list[Job[None]]:
        """Fetch the default models, and finish downloads that were interrupted."""
        return [
            self.pull(card)
            for card in self.all()
            if self._studio.settings.auto_download
            and not card.served
            and (self.weights.interrupted(card) or (card.default and not self.is_ready(card)))
        ]

    def remove(self, card: Card) -> None:
        if job := self.pulling(card):
            job.cancel()
            job.finished.wait(30)
        self._studio.workers.unload(card.id)
        if card.served:
            serving.remove(self._studio, card)
        else:
            self.weights.remove(card)
        shutil.rmtree(self._studio.settings.cache_dir / "models" / card.id, ignore_errors=True)

    def _pull(self, card: Card, job: Job[None]) -> None:
        if obstacle := self.obstacle(card):
            raise ModelUnavailable(obstacle)
        lock = FileLock(private_folder(self._studio.settings.cache_dir) / f"{card.id}.lock")
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.5)
            except Timeout:
                job.report(0.0, f"Waiting for another studio's download of {card.name}")
        try:
            if card.served:
                serving.install(self._studio, card, job.report)
            else:
                download(self.weights, card, job.report)
            self.first_load.forget(card)
        finally:
            lock.release()

    def _named(self, job: Kind, card: Card) -> Choice:
        if job not in card.jobs:
            others = ", ".join(other.id for other in self.all(job))
            raise BadInput(f"{card.name} cannot {_VERBS[job]}. These can: {others}.")
        self.require(card)
        fault = self.first_load.fault(card)
        return Choice(card, (fault,) if fault else ())

    def _ranked(self, job: Kind, cards: list[Card]) -> list[Card]:
        cards = [card for card in cards if job in card.rank]
        on_cpu = _by_rank({card.id: card.rank[job].cpu for card in cards}, cards)
        on_gpu = _by_rank({card.id: card.rank[job].gpu for card in cards}, cards)
        # Probing costs seconds, so it is left out where it could not change the answer.
        return on_cpu if on_cpu == on_gpu or self._studio.plan.gpu is None else on_gpu

    def _fetched_unasked(self, card: Card) -> bool:
        return card.default and self._studio.settings.auto_download

    def _not_downloaded(self, card: Card) -> ModelUnavailable:
        return ModelUnavailable(
            self.obstacle(card)
            or f"{card.name} is not downloaded ({size_text(self.download_mb(card))}). "
            f"Press Download on the System tab, or run `{COMMAND} models pull {card.id}`."
        )


def _pull_key(card: Card) -> str:
    return f"pull {card.id}"


def _by_rank(ranks: dict[str, int], cards: list[Card]) -> list[Card]:
    return sorted((card for card in cards if ranks[card.id]), key=lambda card: -ranks[card.id])
