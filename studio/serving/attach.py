"""Attaching a model to servers that are already running, and detaching it."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr

from studio.catalog.cards import Card
from studio.catalog.catalog import Catalog
from studio.context import Notice
from studio.engines.protocols.server_spec import served_name
from studio.errors import BadInput, ModelUnavailable
from studio.settings import Server, Settings, settings_file
from studio.workers.pool import Workers

_LISTING_S = 8


def attach(
    settings: Settings, workers: Workers, card: Card, urls: Sequence[str], key: str = ""
) -> list[Notice]:
    """Save the servers' URLs for this model, only if all of them answer. Returns notices."""
    bases, key = (
        list(dict.fromkeys(base_url(url, card.name) for url in urls)),
        plain_key(key, card.name),
    )
    if not bases:
        raise BadInput("Give the address of a running server, such as http://gpu-box:8091.")
    names = {url: _ask_name(url, key, card) for url in bases}
    before = settings.servers.get(card.id)
    kept = before.model_dump(include={"timeout_s"}, exclude_defaults=True) if before else {}
    _store(settings, card, {"urls": bases, **({"key": key} if key else {}), **kept})
    settings.servers[card.id] = Server(urls=bases, key=SecretStr(key) if key else None, **kept)
    workers.unload(card.id)
    return [
        Notice(
            "model_name_differs", f"{url} calls its model {name}. It is taken to be {card.repo}."
        )
        for url, name in names.items()
        if name.casefold() not in (card.repo.casefold(), card.id)
    ]


def detach(settings: Settings, workers: Workers, card: Card) -> None:
    if card.id in settings.servers and not _store(settings, card, None):
        raise BadInput(f"{card.name} is attached by STUDIO_SERVERS. Change that, and restart.")
    settings.servers.pop(card.id, None)
    workers.unload(card.id)


def as_attached(catalog: Catalog, card: Card, server: Server) -> Card:
    """The card adjusted for remote servers, where the model needs no local files or memory."""
    changes: dict[str, Any] = {
        "engine": "vllm",
        "enrols": False,
        "blends": False,
        "first_load_check": False,
        "memory_mb": 0,
        "concurrency": card.concurrency * len(server.urls),
        "voices": [voice.model_copy(update={"file": ""}) for voice in card.voices],
    }
    if not card.served and not vllm_card(catalog, card):
        # A generic speech server would silently ignore the reference and use another voice.
        changes["jobs"] = [job for job in card.jobs if job != "clone"]
        changes["rank"] = {job: rank for job, rank in card.rank.items() if job != "clone"}
    return card.model_copy(update=changes)


def vllm_card(catalog: Catalog, card: Card) -> Card | None:
    """The card whose `[options.requests]` apply: this one, or a vLLM card of the same repo."""
    same = (other for other in catalog.cards.values() if other.repo == card.repo)
    return next((other for other in (card, *same) if "requests" in other.options), None)


def base_url(url: str, owner: str) -> str:
    # Slow to import, and most commands reach no server.
    import httpx

    base = url.strip().rstrip("/").removesuffix("/v1")
    try:
        parts = urlsplit(base)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        httpx.URL(base)
    except (ValueError, httpx.InvalidURL):
        valid = False
    if not valid or any(char in "@?# " or not char.isprintable() for char in base):
        # The URL is not repeated, since it may hold a password.
        raise BadInput(
            f"A URL for {owner} is not valid. Use the form http://gpu-box:8091, "
            "starting with http:// or https://, and give any key separately."
        )
    return base


def plain_key(key: str, owner: str) -> str:
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"The key for {owner} must be plain ASCII. Copy it again.")
    return key


def _ask_name(url: str, key: str, card: Card) -> str:
    import httpx

    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        # An explicit transport ignores the proxy variables, as the engine does.
        with httpx.Client(transport=httpx.HTTPTransport(), timeout=_LISTING_S) as client:
            reply = client.get(f"{url}/v1/models", headers=headers)
    except (httpx.HTTPError, UnicodeError) as error:
        raise ModelUnavailable(
            f"{url} could not be reached ({str(error) or 'no answer'}). "
            "Check the address, and that the server has finished starting."
        ) from error
    if reply.status_code in (401, 403):
        raise BadInput(f"{url} {'refused that key' if key else 'needs a key'}. Give its API key.")
    try:
        listed = reply.raise_for_status().json()["data"]
        name = served_name(listed, card.repo, card.id)
        offered = ", ".join(model["id"] for model in listed[:8]) or "no model"
    except (httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise BadInput(
            f"{url} does not list models as vLLM does (/v1/models answered {reply.status_code}). "
            "Check the address and the port."
        ) from error
    if name is None:
        raise BadInput(f"{url} serves {offered}, not {card.repo}. Choose the card that matches.")
    return name


def _store(settings: Settings, card: Card, entry: dict[str, Any] | None) -> bool:
    """Set the model's entry in settings.toml, or remove it if None. Returns whether one existed."""
    import tomlkit

    with settings_file(settings) as document:
        servers = document.get("servers", {})
        if had := card.id in servers:
            del servers[card.id]
        if entry is not None:
            document.setdefault("servers", tomlkit.table(is_super_table=True))[card.id] = entry
    return had
