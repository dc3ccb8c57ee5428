"""What this computer can do as it stands, and the download that would help it most."""

from dataclasses import dataclass

from studio.catalog.cards import Job
from studio.models.installed import size_text
from studio.tasks.studio import Studio

# For each job, most needed first: its verb, and what a better model would give.
_JOBS: dict[Job, tuple[str, str]] = {
    "speak": ("speak", "better speech"),
    "transcribe": ("transcribe", "better transcripts"),
    "clone": ("clone voices", "closer clones"),
    "live": ("caption live", "better live captions"),
    "chat": ("chat", "better answers in Chat"),
    "design": ("design voices", "better designed voices"),
}


@dataclass(frozen=True)
class Outlook:
    sentence: str
    # The model to download, if any would help.
    best: str | None


def outlook(studio: Studio) -> Outlook:
    models, offers, gpu = studio.models, studio.models.offers(), studio.machine.plan.gpu
    possible = [job for job in _JOBS if any(map(models.is_usable, models.all(job)))]
    if studio.settings.chat_url:
        possible += ["chat"] if "chat" not in possible else []
        offers.pop("chat", None)
    if verbs := [_JOBS[job][0] for job in possible]:
        listed = " and ".join(filter(None, [", ".join(verbs[:-1]), verbs[-1]]))
        opening = (
            f"This computer can {listed}, {f'with its {gpu.name}' if gpu else 'without a GPU'}"
        )
    else:
        opening = "This computer has no models yet"
    if not (wanted := [job for job in _JOBS if job in offers]):
        return Outlook(f"{opening}, and no download would add to that.", None)
    lacking = [job for job in wanted if job in ("speak", "transcribe") and job not in possible]
    slow = [job for job in wanted if offers[job].slow_on_cpu and not gpu]
    safest = min(wanted, key=lambda job: (offers[job].experimental, job in slow))
    job = lacking[0] if lacking else safest
    card, (verb, better) = offers[job], _JOBS[job]
    gain = f"for {better}" if job in possible else f"to {verb}"
    gain += " that take longer to speak" if job in slow and job in possible else ""
    gain += ", although it is experimental" if card.experimental else ""
    return Outlook(
        f"{opening}; the download that would help most is {card.name} "
        f"({size_text(models.download_mb(card))}), {gain}.",
        card.id,
    )
