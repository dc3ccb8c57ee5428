"""Where a model's files are on this machine, and whether they are whole."""

import hashlib
import json
import os
import shutil
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from studio.catalog.cards import Card
from studio.errors import BadInput
from studio.files import write_text
from studio.settings import Settings


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    # The hub gives one for large files only.
    sha256: str = ""

    def matches(self, folder: Path) -> bool:
        path = folder / self.name
        if not path.is_file() or path.stat().st_size != self.size:
            return False
        if not self.sha256:
            return True
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


@dataclass
class Receipt:
    """What a download set out to fetch. It is how an interrupted one is recognised."""

    required: list[RemoteFile] = field(default_factory=list)
    finished: bool = False


def selects(patterns: list[str], name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _hub_cache() -> Path:
    """The Hugging Face cache, found as huggingface_hub does, without the cost of its import."""
    env = os.environ
    home = env.get("HF_HOME") or Path(env.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    cache = env.get("HF_HUB_CACHE") or env.get("HUGGINGFACE_HUB_CACHE") or Path(home) / "hub"
    return Path(os.path.expandvars(cache)).expanduser()


class Weights:
    def __init__(self, settings: Settings) -> None:
        self.root = settings.weights_dir or _hub_cache()
        self._named = {model: path.expanduser() for model, path in settings.model_folders.items()}

    def repo_dir(self, card: Card) -> Path:
        return self.root / f"models--{card.repo.replace('/', '--')}"

    def named_folder(self, card: Card) -> Path | None:
        """The folder that the user named for this model in place of a download."""
        return self._named.get(card.id)

    def folder(self, card: Card) -> Path | None:
        """The folder that holds every required file, if there is one. Never goes online."""
        if named := self.named_folder(card):
            return named if all(any(named.glob(pattern)) for pattern in card.files) else None
        # Cards that share a repository may have been fetched at different revisions.
        snapshots = self.repo_dir(card).glob("snapshots/*")
        receipt = self.receipt(card)
        wanted = [file.name for file in receipt.required] if receipt else []
        for snapshot in sorted(snapshots, key=lambda path: -path.stat().st_mtime):
            if all(any(p.exists() for p in snapshot.glob(name)) for name in card.files + wanted):
                return snapshot
        return None

    def interrupted(self, card: Card) -> bool:
        receipt = self.receipt(card)
        return receipt is not None and not receipt.finished

    def damaged(self, card: Card) -> list[str]:
        """Names of the files that differ from what was downloaded. Reads them all."""
        folder, receipt = self.folder(card), self.receipt(card)
        if not folder or not receipt or self.named_folder(card):
            return []
        return [file.name for file in receipt.required if not file.matches(folder)]

    def receipt(self, card: Card) -> Receipt | None:
        try:
            data = json.loads(self._receipt_path(card).read_bytes())
            return Receipt([RemoteFile(**file) for file in data["required"]], data["finished"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def write_receipt(self, card: Card, receipt: Receipt) -> None:
        write_text(self._receipt_path(card), json.dumps(asdict(receipt)))

    def remove(self, card: Card) -> None:
        """Delete this card's files and leave the rest of its repository alone."""
        if named := self.named_folder(card):
            raise BadInput(f"{card.name} lives in your own folder {named}. Delete that yourself.")
        repo = self.repo_dir(card)
        files = {
            path: path.relative_to(snapshot).as_posix()
            for snapshot in repo.glob("snapshots/*")
            for path in snapshot.rglob("*")
            if not path.is_dir()
        }
        ours = {p for p, name in files.items() if selects(card.files + card.optional_files, name)}
        kept = {path.resolve() for path in files if path not in ours}
        for path in ours:
            if (blob := path.resolve()) not in kept:
                blob.unlink(missing_ok=True)
            path.unlink(missing_ok=True)
        self._receipt_path(card).unlink(missing_ok=True)
        if not kept:
            shutil.rmtree(repo, ignore_errors=True)

    def _receipt_path(self, card: Card) -> Path:
        return self.repo_dir(card) / f"speech-studio-{card.id}.json"
