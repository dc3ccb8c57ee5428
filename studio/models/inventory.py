"""The state of each model, as the page, the API and the command line list it."""

from dataclasses import asdict, dataclass
from typing import Any

from studio.catalog.cards import CHECKS, Card, Job
from studio.context import Notice
from studio.hardware.assumed import assume
from studio.hardware.plan import plan
from studio.models.choice import Chooser
from studio.models.launcher import Launcher
from studio.models.preload import Preloader
from studio.workers.pool import Workers


@dataclass(frozen=True)
class ModelInfo:
    id: str
    name: str
    repo: str
    summary: str
    jobs: list[Job]
    languages: list[str]
    size_mb: int
    licence: str
    credit: str
    checked: str
    downloaded: bool
    # available, unavailable, downloading, failed, downloaded, attached, loading or loaded.
    state: str
    # Progress, or what is wrong.
    detail: str
    # What is wrong, with its code and remedy.
    notice: Notice | None


class Inventory:
    def __init__(
        self, launcher: Launcher, workers: Workers, chooser: Chooser, preloader: Preloader
    ) -> None:
        self._launcher, self._installed, self._workers = launcher, launcher.installed, workers
        self._chooser, self._preloader = chooser, preloader

    def info(self, card: Card) -> ModelInfo:
        downloaded = self._installed.is_ready(card)
        state, detail = self._state(card, downloaded)
        return ModelInfo(
            **card.model_dump(include={"id", "name", "repo", "summary", "licence", "credit"}),
            jobs=card.jobs,
            languages=card.languages,
            size_mb=card.size_mb if downloaded else self._installed.download_mb(card),
            checked=CHECKS[card.checked],
            downloaded=downloaded,
            state=state,
            detail=str(detail or ""),
            notice=detail if isinstance(detail, Notice) else None,
        )

    def offers(self) -> dict[Job, Card]:
        """For each job, the best model for this machine, where that is still to be downloaded."""
        installed, ranked = self._installed, self._chooser.ranked
        jobs: tuple[Job, ...] = ("speak", "clone", "design", "live", "transcribe", "chat")
        best = {j: next((c for c in ranked(j) if not installed.obstacle(c)), None) for j in jobs}
        return {job: card for job, card in best.items() if card and not installed.is_usable(card)}

    def describe(self, card: Card, machine: str | None = None) -> dict[str, Any]:
        """All that is known of one model, and how it would run here or on an assumed machine."""
        facts = asdict(self.info(card)) | card.model_dump(include={"controls", "memory_mb"})
        del facts["notice"]
        facts["files"] = card.files
        facts["voices"] = [voice.id for voice in card.voices]
        if card.served:
            return facts | self._launcher.servers.show(card, machine)
        overrides = self._launcher.machine.overrides
        planned = plan(assume(machine), overrides) if machine else self._launcher.plan(card)
        if planned and card.accelerated:
            return facts | {"device": planned.compute.device, "env": dict(planned.env)}
        return facts | {"device": "cpu", "env": {}}

    def _state(self, card: Card, downloaded: bool) -> tuple[str, str | Notice | None]:
        pull = self._installed.pulling(card)
        if pull and pull.state == "running":
            return "downloading", pull.context.message
        if not downloaded:
            if obstacle := self._installed.obstacle(card):
                return "unavailable", obstacle
            if pull and pull.error and pull.state == "failed":
                return "failed", Notice.of_error(pull.error)
            return "available", ""
        attached = self._installed.is_attached(card)
        faults = None if attached else self._launcher.verdicts.notice(card)
        workers = self._workers.status(card.id)
        if any(worker.state != "loading" for worker in workers):
            return "loaded", faults
        if workers or self._preloader.is_loading(card):
            return "loading", self._workers.loading_message(card.id)
        return "attached" if attached else "downloaded", faults
