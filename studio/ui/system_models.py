"""The System tab's list of models: each one's size, licence, state and checks, and its buttons."""

from studio.models.installed import size_text
from studio.models.inventory import ModelInfo
from studio.serving.command import ATTACH_ADVICE
from studio.tasks.studio import Studio
from studio.ui.page import action, escape, message, note
from studio.ui.system_machine import section

_HERE = ("downloading", "failed", "downloaded", "attached", "loading", "loaded")
_PURPOSES = {
    "speak": "speech",
    "clone": "cloning",
    "design": "voice design",
    "live": "live captions",
    "transcribe": "transcripts",
    "chat": "chat",
    "understand": "questions about audio",
    "converse": "spoken conversation",
}


def models_html(studio: Studio, infos: list[ModelInfo], watched: str) -> str:
    """`watched` is the model whose log is open."""
    best: dict[str, list[str]] = {}
    for job, card in studio.inventory.offers().items():
        best.setdefault(card.id, []).append(_PURPOSES[job])
    sections: dict[str, list[str]] = {
        "Your models": [],
        "Recommended for this computer": [],
        "More models": [],
        "Models that need other hardware, or a server": [],
    }
    here, recommended, more, other = sections.values()
    for info in infos:
        rest = other if info.state == "unavailable" else recommended if info.id in best else more
        row = _model(studio, info, best.get(info.id), info.id == watched)
        (here if info.state in _HERE else rest).append(row)
    return "".join(section(title, rows) for title, rows in sections.items())


def _model(studio: Studio, info: ModelInfo, best_for: list[str] | None, show_log: bool) -> str:
    tag = "" if info.state in ("available", "unavailable") else info.state
    tag = tag or (f"best for {' and '.join(best_for)}" if best_for else "")
    tone = "" if tag == "failed" else "good"
    server = studio.settings.servers.get(info.id)
    size = ", ".join(server.urls) if server else size_text(info.size_mb)
    facts = [size, info.licence, ", ".join(_PURPOSES[job] for job in info.jobs)]
    buttons = _buttons(studio, info)
    log = studio.workers.log_tail(info.id)
    if log.strip():
        buttons += action("Hide log" if show_log else "Log", "log", info.id)
    return (
        f'<article class="system-row" data-model="{escape(info.id)}" data-state="{info.state}" '
        f'aria-label="{escape(info.name)}"><div class="studio-row">'
        f'<h3>{escape(info.name)}</h3><code class="studio-muted">{escape(info.id)}</code>'
        + (f'<span class="studio-tag {tone}">{escape(tag)}</span>' if tag else "")
        + f'<span class="system-actions">{buttons}</span></div><p>{escape(info.summary)}</p>'
        f'<p class="studio-muted">{escape(" · ".join(facts))}</p>'
        f'<p class="studio-muted">{escape(info.checked)}.</p>{_detail(studio, info)}'
        + (f'<pre tabindex="0"><span>{escape(log)}</span></pre>' if show_log and log else "")
        + "</article>"
    )


def _detail(studio: Studio, info: ModelInfo) -> str:
    card = studio.models.card(info.id)
    match info.state:
        case "available":
            extra = studio.models.download_note(card)
            return extra and note(extra)
        case "unavailable":
            why = info.detail.removesuffix(ATTACH_ADVICE)
            why = why.replace(f"{info.name} cannot run on this machine", "Not here")
            return f'<p class="system-obstacle">{message(why)}</p>'
        case "downloading" | "loading":
            job = studio.models.pulling(card) if info.state == "downloading" else None
            value = f' value="{job.fraction:.3f}"' if job else ""
            text = escape(info.detail or "Loading")
            return f'<label class="studio-note">{text}<progress{value}></progress></label>'
        case "downloaded" | "attached" if error := studio.preloader.error(card):
            return note(error, "error")
    return info.detail and note(info.detail, "error" if info.state == "failed" else "warning")


def _buttons(studio: Studio, info: ModelInfo) -> str:
    card = studio.models.card(info.id)
    attach = action("Attach by URL", "attach", info.id) if card.served else ""
    detach = action("Detach", "detach", info.id) if info.id in studio.settings.servers else ""
    match info.state:
        case "available" | "failed":
            return action(f"Download {size_text(info.size_mb)}", "download", info.id) + attach
        case "downloading":
            return action("Cancel", "cancel", info.id)
        case "loading" | "loaded":
            return action("Unload", "unload", info.id) + detach
        case "downloaded":
            question = f"Delete the files of {info.name}? Your voices and takes stay."
            remove = action("Remove", "remove", info.id, confirm=question, kind="danger")
            return action("Load", "load", info.id) + remove
        case "attached":
            return action("Connect", "load", info.id) + detach
    return attach
