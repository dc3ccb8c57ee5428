"""The state of each model, as the page, the API and the command line list it."""

from dataclasses import asdict, dataclass
from typing import Any

from studio.catalog.cards import CHECKS, Card, Job
from studio.hardware import assume
from studio.hardware.plan import plan
from studio.serving import servers as serving
from studio.tasks.studio import Studio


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
    checked: str
    downloaded: bool
    # available, unavailable, downloading, failed, downloaded, attached, loading or loaded.
    state: str
    # Progress, or what is wrong.
    detail: str

    @classmethod
    def of(cls, studio: Studio, card: Card) -> "ModelInfo":
        downloaded = studio.models.is_ready(card)
        state, detail = _state(studio, card, downloaded)
        return cls(
            **card.model_dump(include={"id", "name", "repo", "summary", "licence"}),
            jobs=card.jobs,
            languages=card.languages,
            size_mb=card.size_mb if downloaded else studio.models.download_mb(card),
            checked=CHECKS[card.checked],
            downloaded=downloaded,
            state=state,
            detail=detail,
        )


def inventory(studio: Studio) -> list[ModelInfo]:
    return [ModelInfo.of(studio, card) for card in studio.models.all()]


def offers(studio: Studio) -> dict[Job, Card]:
    """For each job, the best model for this machine, where that is still to be downloaded."""
    models = studio.models
    jobs: tuple[Job, ...] = ("speak", "clone", "design", "live", "transcribe", "chat")
    best = {
        job: next((c for c in models.ranked(job) if not models.obstacle(c)), None) for job in jobs
    }
    return {job: card for job, card in best.items() if card and not models.is_usable(card)}


def _state(studio: Studio, card: Card, downloaded: bool) -> tuple[str, str]:
    models = studio.models
    pull = models.pulling(card)
    if pull and pull.state == "running":
        return "downloading", pull.message
    if not downloaded:
        if obstacle := models.obstacle(card):
            return "unavailable", obstacle
        return ("failed", str(pull.error)) if pull and pull.state == "failed" else ("available", "")
    fault = (card.first_load_check and models.first_load.known(card)) or ""
    if workers := studio.workers.status(card.id):
        if all(worker.state == "loading" for worker in workers):
            return "loading", studio.workers.loading_message(card.id)
        return "loaded", fault
    return "attached" if card.id in studio.settings.servers else "downloaded", fault


def describe(studio: Studio, card: Card, machine: str | None = None) -> dict[str, Any]:
    """All that is known of one model, and how it would run here or on an assumed machine."""
    facts = asdict(ModelInfo.of(studio, card)) | card.model_dump(include={"controls", "memory_mb"})
    facts["voices"] = [voice.id for voice in card.voices]
    if card.served:
        return facts | serving.show(studio, card, machine)
    planned = plan(assume(machine), studio.overrides) if machine else None
    if card.accelerated:
        planned = planned or studio.plan
        return facts | {"device": planned.compute.device, "env": dict(planned.env)}
    return facts | {"device": "cpu", "env": {}}
