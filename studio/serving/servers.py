"""Models behind vLLM: whether one can run here, fetching it, and how its server is started."""

import glob
import json
import os
import platform
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from studio.catalog.cards import Card
from studio.catalog.download import OnProgress, download
from studio.catalog.weights import selects
from studio.engines.server_spec import PLUGIN_FOLDER, TEMPLATE_FOLDER, Dialect, Launch, ServerSpec
from studio.errors import BadInput, ModelUnavailable
from studio.hardware.assumed import assume as assumed_facts
from studio.hardware.facts import Facts
from studio.hardware.plan import Plan, plan
from studio.hardware.probe import probe
from studio.serving import environment as vllm_environment
from studio.serving.attach import base_url, plain_key
from studio.serving.environment import OwnEnvironment, named_packages
from studio.serving.plan import ServerPlan, Site, plan_server
from studio.serving.recipe import Recipe
from studio.settings import Server, explain

if TYPE_CHECKING:
    from studio.tasks.studio import Studio

Table = TypeVar("Table", bound=BaseModel)

# Only for showing: a server that the studio starts takes any free port.
_SHOWN_PORT = "8091"
ATTACH_ADVICE = (
    " If another machine serves it, attach it by URL on the System tab or in the `servers` setting."
)


def as_attached(studio: "Studio", card: Card, server: Server) -> Card:
    """A card as it is while other machines run it: nothing of it is on this one."""
    changes: dict[str, Any] = {
        "engine": "vllm",
        "enrols": False,
        "blends": False,
        "first_load_check": False,
        "memory_mb": 0,
        "concurrency": card.concurrency * len(server.urls),
        "voices": [voice.model_copy(update={"file": ""}) for voice in card.voices],
    }
    if not card.served and not _twin(studio, card):
        # Such a server would drop a reference without a word, and speak in some other voice.
        changes["jobs"] = [job for job in card.jobs if job != "clone"]
        changes["rank"] = {job: rank for job, rank in card.rank.items() if job != "clone"}
    return card.model_copy(update=changes)


def obstacle(studio: "Studio", card: Card) -> str | None:
    """Why the model cannot run on this machine, and what to do. It downloads nothing."""
    if card.id in studio.settings.servers:
        return None
    try:
        _plan_here(studio, card)
    except (ModelUnavailable, BadInput) as error:
        return str(error)
    return None


def is_ready(studio: "Studio", card: Card) -> bool:
    if card.id in studio.settings.servers:
        return True
    try:
        parts = _parts(card)
    except BadInput:
        return False
    return _has_environment(studio) and all(_folder(studio, part) for part in parts)


def download_mb(studio: "Studio", card: Card) -> int:
    """The model, whatever goes with it, and vLLM itself if that is still to be installed."""
    if card.id in studio.settings.servers:
        return 0
    try:
        size_mb = sum(part.size_mb for part in _parts(card))
    except BadInput:
        size_mb = card.size_mb
    return size_mb + (0 if _has_environment(studio) else vllm_environment.DOWNLOAD_MB)


def install_note(studio: "Studio", card: Card) -> str:
    """What a download brings beside the model, to be said before it starts."""
    if not card.served or card.id in studio.settings.servers or _has_environment(studio):
        return ""
    return (
        f"This also installs vLLM and vLLM-Omni {vllm_environment.VERSION}, once, in an "
        f"environment of their own: about {vllm_environment.DOWNLOAD_MB / 1000:g} GB of the "
        f"download, and {vllm_environment.DISK_MB / 1000:g} GB on disk."
    )


def install(studio: "Studio", card: Card, on_progress: OnProgress) -> None:
    """Weights come first: a gated or missing repository then fails before vLLM is fetched."""
    if card.id in studio.settings.servers:
        return
    _plan_here(studio, card)
    total_mb, done_mb = download_mb(studio, card) or 1, 0

    def share(size_mb: int) -> Callable[[float, str], None]:
        start = done_mb
        return lambda fraction, text: on_progress((start + fraction * size_mb) / total_mb, text)

    for part in _parts(card):
        download(studio.models.weights, part, share(part.size_mb))
        done_mb += part.size_mb
    if not _has_environment(studio):
        _own(studio).install(share(vllm_environment.DOWNLOAD_MB))


def remove(studio: "Studio", card: Card) -> None:
    """Files that another model uses stay. The studio's vLLM goes with the last served model."""
    if card.id in studio.settings.servers:
        raise BadInput(f"{card.name} is attached by URL. Detach it on the System tab first.")
    weights = studio.models.weights
    rest = [other for other in studio.catalog.cards.values() if other.id != card.id]
    held = [part for other in rest for part in _held_parts(studio, other)]
    for part in _parts(card):
        used = [p for o in held if o.repo == part.repo for p in o.files + o.optional_files]
        names = {
            path.relative_to(snapshot).as_posix()
            for snapshot in weights.repo_dir(part).glob("snapshots/*")
            for path in snapshot.rglob("*")
        }
        ours = (name for name in names if selects(part.files + part.optional_files, name))
        alone = [glob.escape(name) for name in ours if not selects(used, name)]
        weights.remove(part.model_copy(update={"files": alone, "optional_files": []}))
    if not any(part.served for part in held):
        _own(studio).remove()


def engine_options(studio: "Studio", card: Card) -> dict[str, Any]:
    served = ServerSpec(
        id=card.id,
        name=card.name,
        repo=card.repo,
        dialect=_table(_twin(studio, card) or card, "requests", Dialect),
        voices=tuple(voice.id for voice in card.voices),
        sample_rate=card.sample_rate,
        in_flight=card.concurrency,
    )
    if server := studio.settings.servers.get(card.id):
        urls = tuple(base_url(url, card) for url in server.urls)
        key = plain_key(server.key.get_secret_value(), card) if server.key else ""
        return {"served": replace(served, urls=urls, key=key, timeout_s=server.timeout_s)}
    return {"served": replace(served, launch=_launch(studio, card, *_plan_here(studio, card)))}


def show(studio: "Studio", card: Card, assume: str | None = None) -> dict[str, Any]:
    """The server that would be started, here or on an assumed machine. It installs nothing."""
    nothing: dict[str, Any] = {"command": None, "env": {}, "deploy": None}
    if not assume and (server := studio.settings.servers.get(card.id)):
        return nothing | {"urls": [base_url(url, card) for url in server.urls], "obstacle": None}
    try:
        site, planned = _plan_assumed(studio, card, assume) if assume else _plan_here(studio, card)
    except ModelUnavailable as error:
        return nothing | {"obstacle": str(error)}
    launch = _launch(studio, card, site, planned)
    return {
        "command": [*launch.command, "--port", _SHOWN_PORT],
        "env": dict(launch.env),
        "deploy": planned.deploy,
        "reasons": list(planned.reasons),
        "obstacle": None,
    }


def _table(card: Card, key: str, kind: type[Table]) -> Table:
    try:
        return kind.model_validate(card.options.get(key, {}))
    except ValidationError as error:
        raise BadInput(f"{card.id}.toml, [options.{key}]: {explain(error)}.") from error


def _twin(studio: "Studio", card: Card) -> Card | None:
    """An attached card of another engine is addressed like a served card of its repository."""
    same = (other for other in studio.catalog.cards.values() if other.repo == card.repo)
    return next((other for other in (card, *same) if "requests" in other.options), None)


def _parts(card: Card) -> list[Card]:
    """What has to be downloaded, each part as a card that names its files."""
    recipe = _table(card, "server", Recipe)
    parts = [card.model_copy(update=recipe.model_dump(include={"files", "optional_files"}))]
    if extra := recipe.companion:
        names = {"id": f"{card.id}-tokenizer", "name": extra.repo.partition("/")[2]}
        parts.append(card.model_copy(update=names | extra.model_dump(exclude={"variable"})))
    return parts


def _folder(studio: "Studio", part: Card) -> Path | None:
    """Patterns cannot show that every shard is here, so a download counts by its receipt."""
    weights = studio.models.weights
    receipt = weights.receipt(part)
    whole = weights.named_folder(part) or (receipt and receipt.finished)
    return weights.folder(part) if whole else None


def _held_parts(studio: "Studio", card: Card) -> list[Card]:
    weights = studio.models.weights
    if not card.served:
        return [card] if weights.folder(card) else []
    try:
        return [p for p in _parts(card) if weights.receipt(p) or weights.named_folder(p)]
    except BadInput:
        return []


def _own(studio: "Studio") -> OwnEnvironment:
    return OwnEnvironment.under(studio.settings.cache_dir)


def _has_environment(studio: "Studio") -> bool:
    return bool(studio.settings.vllm_python) or _own(studio).installed


def _site(studio: "Studio", recipe: Recipe, assumed: bool) -> Site:
    if named := studio.settings.vllm_python:
        # Not resolved: a virtual environment's Python is a link to one without its packages.
        python = named.expanduser().absolute()
        try:
            packages = named_packages(python, "vllm_omni" if recipe.deploy else "vllm")
        except ModelUnavailable:
            if not assumed:
                raise
            packages = OwnEnvironment(python.parent.parent).packages
        return Site(python, packages, named=True)
    own = _own(studio)
    return Site(own.python, own.packages, named=False)


def _plan_here(studio: "Studio", card: Card) -> tuple[Site, ServerPlan]:
    system = platform.system()
    facts = probe(studio.settings.cache_dir) if system == "Linux" else Facts(system=system)
    return _plan(studio, card, facts, plan(facts, studio.overrides), assumed=False)


def _plan_assumed(studio: "Studio", card: Card, machine: str) -> tuple[Site, ServerPlan]:
    layouts = _table(card, "server", Recipe).layouts
    count = max((layout.n_gpus for layout in layouts), default=1) * _replicas(studio, card)
    facts = assumed_facts(machine, count=count)
    return _plan(studio, card, facts, plan(facts), assumed=True)


def _plan(
    studio: "Studio", card: Card, facts: Facts, machine: Plan, assumed: bool
) -> tuple[Site, ServerPlan]:
    recipe = _table(card, "server", Recipe)
    try:
        site = _site(studio, recipe, assumed)
        planned = plan_server(recipe, facts, machine, site, _replicas(studio, card))
        if not site.named and not assumed and (why := _own(studio).obstacle(machine.kind)):
            raise ModelUnavailable(why)
    except ModelUnavailable as error:
        message = f"{card.name} cannot run on this machine: {error}{ATTACH_ADVICE}"
        raise ModelUnavailable(message) from error
    return site, planned


def _replicas(studio: "Studio", card: Card) -> int:
    return max(1, studio.settings.replicas.get(card.id, 1))


def _launch(studio: "Studio", card: Card, site: Site, planned: ServerPlan) -> Launch:
    recipe, (weights, *companions) = _table(card, "server", Recipe), _parts(card)
    model, files = str(_folder(studio, weights) or card.repo), {}
    if planned.deploy is None:
        # What `vllm serve` runs, without its look-up of the distribution by name.
        command = ["-m", "vllm.entrypoints.launchers.api_server.entry", "--model", model]
        command += planned.flags
    else:
        overlay = studio.settings.cache_dir / "models" / card.id / "deploy.yaml"
        # JSON is YAML.
        files[overlay] = json.dumps(planned.deploy, indent=2, ensure_ascii=False)
        command = ["-m", "vllm_omni.entrypoints.cli.main", "serve", model, *planned.flags]
        command += ["--deploy-config", str(overlay)]
    if recipe.chat_template:
        command += ["--chat-template", str(TEMPLATE_FOLDER / recipe.chat_template)]
        command += ["--chat-template-content-format", "openai"]
    command += ["--served-model-name", card.repo, "--host", "127.0.0.1"]

    # The user's variables win. The library path already holds theirs, after ours.
    theirs = (planned.env.keys() & os.environ.keys()) - {"LD_LIBRARY_PATH"}
    env = {**planned.env, **{name: os.environ[name] for name in theirs}}
    if planned.needs_plugin:
        paths = [str(PLUGIN_FOLDER), os.environ.get("PYTHONPATH")]
        env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    if extra := recipe.companion:
        expected = studio.models.weights.repo_dir(companions[0]) / "snapshots" / "REVISION"
        folder = _folder(studio, companions[0]) or expected
        env[extra.variable] = os.environ.get(extra.variable) or str(folder)
    return Launch((str(site.python), *command), env, files, planned.device)
