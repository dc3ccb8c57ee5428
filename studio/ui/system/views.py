"""The computer, its workers and its models, as the System tab shows them."""

from dataclasses import asdict
from typing import Any

from studio.catalog import piper_index
from studio.models.installed import size_text
from studio.models.inventory import ModelInfo
from studio.serving.command import ATTACH_ADVICE
from studio.tasks.studio import Studio
from studio.tasks.system.doctor import really_runs, summary
from studio.tasks.system.outlook import outlook
from studio.tasks.system.preferences import without_secrets
from studio.ui.jobs import job_view

View = dict[str, Any]

_PURPOSES = {
    "speak": "speech",
    "clone": "cloning",
    "design": "voice design",
    "live": "live captions",
    "transcribe": "transcripts",
    "diarise": "who said what",
    "chat": "chat",
    "understand": "questions about audio",
    "converse": "spoken conversation",
}


def state(studio: Studio, language: str = "") -> View:
    """`language` adds Piper's voices for it to the models."""
    infos = {info.id: info for info in map(studio.models.info, studio.models.all())}
    indexed = [card for card in piper_index.speaking(language) if card.id not in infos]
    infos |= {card.id: studio.models.info(card) for card in indexed}
    plan, offers = studio.machine.plan, studio.models.offers()
    problems = list(map(str, plan.problems))
    return asdict(outlook(studio)) | {
        "machine": summary(studio.machine.facts),
        "problems": [*problems, *studio.catalog.problems()],
        "offers": plan.offers,
        "reasons": [reason.split(": ", 1) for reason in plan.reasons if reason not in problems],
        "workers": [
            {
                "id": worker.pid,
                "model": worker.model,
                "name": studio.models.card(worker.model).name,
                "priority": worker.lane,
                "state": worker.state,
                "memory": size_text(worker.memory_mb),
                "runs": really_runs(worker.running),
            }
            for worker in studio.models.workers()
        ],
        "models": [
            _model(studio, info)
            | {"bestFor": [_PURPOSES[job] for job, card in offers.items() if card.id == info.id]}
            for info in infos.values()
        ],
        "languages": sorted((name, code) for code, name in piper_index.languages().items()),
        "indexed": [card.id for card in indexed],
    }


def gpus(studio: Studio) -> list[tuple[str, str]]:
    """Each GPU's name, and the value of the `device` setting that chooses it."""
    return [(gpu.name, f"{gpu.kind}:{gpu.index}") for gpu in studio.machine.facts.gpus]


def _model(studio: Studio, info: ModelInfo) -> View:
    card, server = studio.models.card(info.id), studio.settings.servers.get(info.id)
    pull, idle = studio.models.pulling(card), info.state in ("downloaded", "attached")
    failed = pull.error if pull and pull.state == "failed" and info.downloaded else None
    error = (failed or studio.models.load_error(card)) if idle else None
    return {
        "id": info.id,
        "name": info.name,
        "summary": info.summary,
        "licence": info.credit or info.licence,
        "state": info.state,
        "size": size_text(info.size_mb),
        "urls": list(map(without_secrets, server.urls)) if server else None,
        "served": card.served,
        "purposes": [_PURPOSES[job] for job in info.jobs],
        "checked": info.checked,
        "experimental": card.experimental,
        "detail": (info.notice.message if info.notice else info.detail).removesuffix(ATTACH_ADVICE),
        "before": studio.models.download_note(card) if info.state == "available" else "",
        "error": error.message if error else "",
        "job": job_view(pull) if info.state == "downloading" else None,
        "partial": not info.downloaded and studio.models.weights.interrupted(card),
        "hasLog": bool(studio.models.log_tail(info.id).strip()),
    }
