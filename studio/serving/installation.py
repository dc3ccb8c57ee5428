"""Installing a served model: its weights, any companion repository, and vLLM."""

import glob
from pathlib import Path

from studio.catalog.cards import Card
from studio.catalog.catalog import Catalog
from studio.catalog.download import download
from studio.catalog.weights import Weights, selects
from studio.context import Context
from studio.errors import BadInput
from studio.serving.config import server_config
from studio.serving.environment import DISK_MB, DOWNLOAD_MB, VERSION, ManagedEnvironment
from studio.settings import Settings


def parts_of(card: Card) -> list[Card]:
    """What has to be downloaded, each part as a card that names its files."""
    config = server_config(card)
    parts = [card.model_copy(update=config.model_dump(include={"files", "optional_files"}))]
    if extra := config.companion:
        names = {"id": f"{card.id}-tokenizer", "name": extra.repo.partition("/")[2]}
        parts.append(card.model_copy(update=names | extra.model_dump(exclude={"variable"})))
    return parts


class Installation:
    def __init__(self, settings: Settings, catalog: Catalog, weights: Weights) -> None:
        self._settings, self._catalog, self.weights = settings, catalog, weights
        self.environment = ManagedEnvironment.under(settings.cache_dir)

    @property
    def _has_vllm(self) -> bool:
        return bool(self._settings.vllm_python) or self.environment.installed

    def folder(self, part: Card) -> Path | None:
        """Globs cannot prove that every shard is present, so a finished receipt is required."""
        receipt = self.weights.receipt(part)
        whole = self.weights.named_folder(part) or (receipt and receipt.finished)
        return self.weights.folder(part) if whole else None

    def is_ready(self, card: Card) -> bool:
        parts = _readable_parts(card)
        return bool(parts) and self._has_vllm and all(map(self.folder, parts))

    def download_mb(self, card: Card) -> int:
        size_mb = sum(part.size_mb for part in _readable_parts(card) or [card])
        return size_mb + (0 if self._has_vllm else DOWNLOAD_MB)

    def note(self) -> str:
        """A warning, shown before the download, if it will also install vLLM."""
        if self._has_vllm:
            return ""
        return (
            f"This also installs vLLM and vLLM-Omni {VERSION}, once, in an environment of their "
            f"own: about {DOWNLOAD_MB / 1000:g} GB of the download, and {DISK_MB / 1000:g} GB "
            "on disk."
        )

    def install(self, card: Card, context: Context) -> None:
        """Weights come first: a gated or missing repository then fails before vLLM is fetched."""
        total_mb, done_mb = self.download_mb(card) or 1, 0

        def share(size_mb: int) -> Context:
            return context.child(done_mb / total_mb, (done_mb + size_mb) / total_mb)

        for part in parts_of(card):
            download(self.weights, part, share(part.size_mb))
            done_mb += part.size_mb
        if not self._has_vllm:
            self.environment.install(share(DOWNLOAD_MB))

    def remove(self, card: Card) -> None:
        """Keep files that other models use. Removing the last served model also removes vLLM."""
        rest = [other for other in self._catalog.cards.values() if other.id != card.id]
        held = [part for other in rest for part in self._held_parts(other)]
        for part in parts_of(card):
            used = [p for o in held if o.repo == part.repo for p in o.files + o.optional_files]
            names = {
                path.relative_to(snapshot).as_posix()
                for snapshot in self.weights.repo_dir(part).glob("snapshots/*")
                for path in snapshot.rglob("*")
            }
            ours = (name for name in names if selects(part.files + part.optional_files, name))
            alone = [glob.escape(name) for name in ours if not selects(used, name)]
            self.weights.remove(part.model_copy(update={"files": alone, "optional_files": []}))
        if not any(part.served for part in held):
            self.environment.remove()

    def _held_parts(self, card: Card) -> list[Card]:
        weights = self.weights
        if not card.served:
            return [card] if weights.folder(card) else []
        return [p for p in _readable_parts(card) if weights.receipt(p) or weights.named_folder(p)]


def _readable_parts(card: Card) -> list[Card]:
    """Empty for an invalid config, which is reported elsewhere and must not break listings."""
    try:
        return parts_of(card)
    except BadInput:
        return []
