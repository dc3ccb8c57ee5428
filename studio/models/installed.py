"""Which models this machine has, and fetching and removing them."""

import shutil
from functools import partial

from studio.actions import Action
from studio.catalog import piper_index
from studio.catalog.cards import Card
from studio.catalog.cards import Job as Kind
from studio.catalog.catalog import Catalog
from studio.catalog.download import download
from studio.catalog.weights import Weights
from studio.context import Context
from studio.errors import BadInput, ModelUnavailable
from studio.files import private_folder
from studio.jobs import Job, Jobs, hold_lock
from studio.models.built_in import DETECTOR
from studio.models.verdicts import Verdicts
from studio.serving.attach import as_attached
from studio.serving.command import Servers
from studio.settings import Settings
from studio.workers.pool import Workers

# Choosing a model up to this size counts as asking for its download.
_SMALL_DOWNLOAD_MB = 200


def size_text(megabytes: float) -> str:
    return f"{megabytes / 1000:.1f} GB" if megabytes >= 1000 else f"{megabytes:.0f} MB"


class Installed:
    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        weights: Weights,
        servers: Servers,
        verdicts: Verdicts,
        jobs: Jobs,
    ) -> None:
        self._settings, self._catalog, self.weights = settings, catalog, weights
        self._servers, self._verdicts, self._jobs = servers, verdicts, jobs
        self._vllm = servers.installation

    def card(self, model: str) -> Card:
        """A card with the settings applied: any attached servers or replicas."""
        card = DETECTOR if model == DETECTOR.id else self._catalog.card(model)
        if server := self._settings.servers.get(card.id):
            return as_attached(self._catalog, card, server)
        if card.served and (replicas := self._settings.replicas.get(card.id)):
            return card.model_copy(update={"concurrency": card.concurrency * replicas})
        return card

    def all(self, job: Kind | None = None) -> list[Card]:
        # Voices from Piper's index are listed only once their download has begun.
        indexed = filter(None, map(piper_index.find, self.weights.known_ids(piper_index.REPO)))
        cards = map(self.card, dict.fromkeys([*self._catalog.cards, *(c.id for c in indexed)]))
        return [card for card in cards if job is None or job in card.jobs]

    def is_attached(self, card: Card) -> bool:
        return card.id in self._settings.servers

    def is_ready(self, card: Card) -> bool:
        if self._served_here(card):
            return self._vllm.is_ready(card)
        return card is DETECTOR or self.is_attached(card) or self.weights.folder(card) is not None

    def is_usable(self, card: Card) -> bool:
        """Downloaded, or a default model that downloads automatically."""
        return (card.default and self._settings.auto_download) or self.is_ready(card)

    def fetched_when_named(self, card: Card) -> bool:
        small = not card.served and card.size_mb <= _SMALL_DOWNLOAD_MB
        return (card.default or small) and self._settings.auto_download

    def obstacle(self, card: Card) -> str | None:
        """Why the model cannot run on this machine, if that is known before any download."""
        return self._servers.obstacle(card) if self._served_here(card) else None

    def download_mb(self, card: Card) -> int:
        if self._served_here(card):
            return self._vllm.download_mb(card)
        return 0 if self.is_attached(card) else card.size_mb

    def download_note(self, card: Card) -> str:
        return self._vllm.note() if self._served_here(card) else ""

    def require(self, card: Card, context: Context | None = None) -> None:
        """Wait for the download of a default or small model. Any other must be here already."""
        companions = [self.card(card.companion)] if card.companion else []
        for needed in (card, *companions):
            if self.is_ready(needed):
                continue
            if not self.fetched_when_named(needed):
                raise self.not_downloaded(needed)
            self.pull(needed).wait(context)

    def not_downloaded(self, card: Card) -> ModelUnavailable:
        if obstacle := self.obstacle(card):
            return ModelUnavailable(obstacle)
        size = size_text(self.download_mb(card))
        return ModelUnavailable(
            f"{card.name} is not downloaded ({size}).", Action("download", card.id)
        )

    def pull(self, card: Card) -> Job[None]:
        """Download a model, or repair a damaged one, in the background."""
        title = f"Downloading {card.name}"
        return self._jobs.start(title, partial(self._pull, card), _pull_key(card))

    def pulling(self, card: Card) -> Job[None] | None:
        """The latest download of this model since the studio started, running or not."""
        return self._jobs.latest(_pull_key(card))

    def pull_missing(self) -> list[Job[None]]:
        """Fetch the default models, and finish downloads that were interrupted."""
        return [
            self.pull(card)
            for card in self.all()
            if self._settings.auto_download
            and not card.served
            and (self.weights.interrupted(card) or (card.default and not self.is_ready(card)))
        ]

    def _remove(self, card: Card, workers: Workers) -> None:
        if self.is_attached(card):
            raise BadInput(f"{card.name} is attached by URL. Detach it on the System tab first.")
        if job := self.pulling(card):
            job.cancel()
            job.finished.wait(30)
        workers.unload(card.id)
        (self._vllm if card.served else self.weights).remove(card)
        shutil.rmtree(self._settings.cache_dir / "models" / card.id, ignore_errors=True)

    def _served_here(self, card: Card) -> bool:
        return card.served and not self.is_attached(card)

    def _pull(self, card: Card, context: Context) -> None:
        if obstacle := self.obstacle(card):
            raise ModelUnavailable(obstacle)
        lock = private_folder(self._settings.cache_dir) / f"{card.id}.lock"
        with hold_lock(lock, context, f"Waiting for another studio's download of {card.name}"):
            if self._served_here(card):
                self._vllm.install(card, context)
            elif not self.is_attached(card):
                download(self.weights, card, context)
            self._verdicts.forget(card)


def _pull_key(card: Card) -> str:
    return f"pull {card.id}"
