"""Where a served model's requests go: to attached servers, or to one that the studio starts."""

import json
import os
import platform
from dataclasses import replace
from typing import Any

from studio.catalog.cards import Card
from studio.catalog.catalog import Catalog
from studio.engines.protocols.server_spec import (
    PLUGIN_FOLDER,
    TEMPLATE_FOLDER,
    Dialect,
    Launch,
    ServerSpec,
)
from studio.errors import BadInput, ModelUnavailable
from studio.hardware.assumed import assume
from studio.hardware.facts import Facts
from studio.hardware.machine import Machine
from studio.hardware.plan import Plan, plan
from studio.serving.attach import base_url, plain_key, vllm_card
from studio.serving.config import ServerConfig, options_table, server_config
from studio.serving.environment import ManagedEnvironment, named_packages
from studio.serving.installation import Installation, parts_of
from studio.serving.plan import ServerPlan, VllmInstall, plan_server
from studio.settings import Settings

# For display only. A server that the studio starts takes any free port.
_SHOWN_PORT = "8091"
ATTACH_ADVICE = (
    " If another machine serves it, attach it by URL on the System tab or in the `servers` setting."
)


class Servers:
    def __init__(
        self, settings: Settings, catalog: Catalog, machine: Machine, installation: Installation
    ) -> None:
        self._settings, self._catalog, self._machine = settings, catalog, machine
        self.installation = installation

    def obstacle(self, card: Card) -> str | None:
        """Why no server can start on this machine, and what to do. It downloads nothing."""
        try:
            self._plan_here(card)
        except (ModelUnavailable, BadInput) as error:
            return str(error)
        return None

    def reserved_mb(self, card: Card) -> int:
        """The GPU memory that a local server reserves on the studio's own GPU."""
        return self._plan_here(card)[1].reserved_mb

    def spec(self, card: Card) -> ServerSpec:
        spec = ServerSpec(
            id=card.id,
            name=card.name,
            repo=card.repo,
            dialect=options_table(vllm_card(self._catalog, card) or card, "requests", Dialect),
            voices=tuple(voice.id for voice in card.voices),
            sample_rate=card.sample_rate,
            in_flight=card.concurrency,
        )
        if server := self._settings.servers.get(card.id):
            urls = tuple(base_url(url, card.id) for url in server.urls)
            key = plain_key(server.key.get_secret_value(), card.id) if server.key else ""
            return replace(spec, urls=urls, key=key, timeout_s=server.timeout_s)
        return replace(spec, launch=self._command(card, *self._plan_here(card)))

    def show(self, card: Card, assumed: str | None = None) -> dict[str, Any]:
        """The server that would be started, here or on an assumed machine. It installs nothing."""
        nothing: dict[str, Any] = {"command": None, "env": {}, "deploy": None}
        if not assumed and (server := self._settings.servers.get(card.id)):
            urls = [base_url(url, card.id) for url in server.urls]
            return nothing | {"urls": urls, "obstacle": None}
        try:
            vllm, planned = self._plan_assumed(card, assumed) if assumed else self._plan_here(card)
        except ModelUnavailable as error:
            return nothing | {"obstacle": str(error)}
        launch = self._command(card, vllm, planned)
        return {
            "command": [*launch.command, "--port", _SHOWN_PORT],
            "env": dict(launch.env),
            "deploy": planned.deploy,
            "reasons": list(planned.reasons),
            "obstacle": None,
        }

    def _plan_here(self, card: Card) -> tuple[VllmInstall, ServerPlan]:
        system = platform.system()
        facts = self._machine.facts if system == "Linux" else Facts(system=system)
        return self._plan(card, facts, plan(facts, self._machine.overrides), assumed=False)

    def _plan_assumed(self, card: Card, machine: str) -> tuple[VllmInstall, ServerPlan]:
        n_gpus = max((layout.n_gpus for layout in server_config(card).layouts), default=1)
        facts = assume(machine, count=n_gpus * self._replicas(card))
        return self._plan(card, facts, plan(facts), assumed=True)

    def _plan(
        self, card: Card, facts: Facts, machine: Plan, assumed: bool
    ) -> tuple[VllmInstall, ServerPlan]:
        config, own = server_config(card), self.installation.environment
        try:
            vllm = self._vllm_install(config, assumed)
            planned = plan_server(config, facts, machine, vllm, self._replicas(card))
            if not vllm.named and not assumed and (why := own.obstacle(machine.kind)):
                raise ModelUnavailable(why)
        except ModelUnavailable as error:
            message = f"{card.name} cannot run on this machine: {error}{ATTACH_ADVICE}"
            raise ModelUnavailable(message) from error
        return vllm, planned

    def _vllm_install(self, config: ServerConfig, assumed: bool) -> VllmInstall:
        if named := self._settings.vllm_python:
            # Not resolved: a virtual environment's Python is a link to one without its packages.
            python = named.expanduser().absolute()
            try:
                packages = named_packages(python, "vllm_omni" if config.deploy else "vllm")
            except ModelUnavailable:
                if not assumed:
                    raise
                packages = ManagedEnvironment(python.parent.parent).packages
            return VllmInstall(python, packages, named=True)
        own = self.installation.environment
        return VllmInstall(own.python, own.packages, named=False)

    def _replicas(self, card: Card) -> int:
        return max(1, self._settings.replicas.get(card.id, 1))

    def _command(self, card: Card, vllm: VllmInstall, planned: ServerPlan) -> Launch:
        config, (weights, *companions) = server_config(card), parts_of(card)
        model, files = str(self.installation.folder(weights) or card.repo), {}
        if planned.deploy is None:
            # What `vllm serve` runs, without its look-up of the distribution by name.
            command = ["-m", "vllm.entrypoints.launchers.api_server.entry", "--model", model]
            command += planned.flags
        else:
            overlay = self._settings.cache_dir / "models" / card.id / "deploy.yaml"
            # JSON is YAML.
            files[overlay] = json.dumps(planned.deploy, indent=2, ensure_ascii=False)
            command = ["-m", "vllm_omni.entrypoints.cli.main", "serve", model, *planned.flags]
            command += ["--deploy-config", str(overlay)]
        if config.chat_template:
            command += ["--chat-template", str(TEMPLATE_FOLDER / config.chat_template)]
            command += ["--chat-template-content-format", "openai"]
        command += ["--served-model-name", card.repo, "--host", "127.0.0.1"]

        # The user's variables override ours, except LD_LIBRARY_PATH, which already merges both.
        theirs = (planned.env.keys() & os.environ.keys()) - {"LD_LIBRARY_PATH"}
        env = {**planned.env, **{name: os.environ[name] for name in theirs}}
        if planned.needs_plugin:
            paths = [str(PLUGIN_FOLDER), os.environ.get("PYTHONPATH")]
            env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        if extra := config.companion:
            expected = self.installation.weights.repo_dir(companions[0]) / "snapshots" / "REVISION"
            folder = self.installation.folder(companions[0]) or expected
            env[extra.variable] = os.environ.get(extra.variable) or str(folder)
        return Launch((str(vllm.python), *command), env, files, planned.device)
