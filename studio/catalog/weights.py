"""Where a model's files are on this machine, and whether they are complete and undamaged."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from studio.catalog.cards import Card
from studio.errors import BadInput, StorageError
from studio.files import write_text
from studio.settings import Settings


@dataclass(frozen=True)
class RemoteFile:
    name: str
    size: int
    # The hub gives one for large files only.
    sha256: str = ""
    # Git's blob hash. For a small file it covers the content; for a large one, an LFS pointer.
    git_id: str = ""

    def matches(self, path: Path, tick: Callable[[], None] = lambda: None) -> bool:
        """Whether `path` has this file's size and checksum. `tick` may raise to cancel."""
        if not path.is_file() or path.stat().st_size != self.size:
            return False
        digest = hashlib.sha256() if self.sha256 else hashlib.sha1(b"blob %d\0" % self.size)
        with path.open("rb") as file:
            while block := file.read(2**22):
                digest.update(block)
                tick()
        return (self.sha256 or self.git_id) in ("", digest.hexdigest())


@dataclass
class Receipt:
    """The manifest of a download. It is written first, so an interrupted download is detectable."""

    required: list[RemoteFile] = field(default_factory=list)
    finished: bool = False
    # Stored receipts may lack any of the fields below.
    commit: str = ""
    optional: list[str] = field(default_factory=list)
    # The card's `revision` at the time of the download. None if that is not known.
    revision: str | None = None


def selects(patterns: list[str], name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _hub_cache() -> Path:
    """The Hugging Face cache, found as huggingface_hub does, without the cost of its import."""
    env = os.environ
    home = env.get("HF_HOME") or Path(env.get("XDG_CACHE_HOME") or "~/.cache") / "huggingface"
    cache = env.get("HF_HUB_CACHE") or env.get("HUGGINGFACE_HUB_CACHE") or Path(home) / "hub"
    return Path(os.path.expandvars(cache)).expanduser().absolute()


def _read_receipt(path: Path) -> Receipt | None:
    try:
        data = json.loads(path.read_bytes())
        return Receipt(**data | {"required": [RemoteFile(**file) for file in data["required"]]})
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _blobs(repo: Path, paths: set[Path]) -> frozenset[Path]:
    """The repository's own blobs that these paths link to."""
    return frozenset(repo / "blobs" / path.readlink().name for path in paths if path.is_symlink())


class Weights:
    def __init__(self, settings: Settings) -> None:
        self.root = settings.weights_dir or _hub_cache()
        self._named = {model: path.expanduser() for model, path in settings.model_folders.items()}

    def repo_dir(self, card: Card) -> Path:
        return self.root / f"models--{card.repo.replace('/', '--')}"

    def partial_dir(self, card: Card) -> Path:
        """The folder for partly downloaded files."""
        return self.repo_dir(card) / f"speech-studio-{card.id}.partial"

    def named_folder(self, card: Card) -> Path | None:
        """The folder that the user named for this model in place of a download."""
        return self._named.get(card.id)

    def folder(self, card: Card) -> Path | None:
        """The folder that holds every required file, if there is one. Never goes online."""
        if named := self.named_folder(card):
            return named if all(any(named.glob(pattern)) for pattern in card.files) else None
        receipt = self.receipt(card)
        wanted = [file.name for file in receipt.required] if receipt else []
        for snapshot in self._snapshots(card, receipt):
            if all(any(p.exists() for p in snapshot.glob(name)) for name in card.files + wanted):
                return snapshot
        return None

    def known_ids(self, repo: str) -> list[str]:
        """Ids of models that have a user's folder, or a download from `repo`, finished or not."""
        receipts = (self.root / f"models--{repo.replace('/', '--')}").glob("speech-studio-*.json")
        return [
            *self._named,
            *sorted(path.stem.removeprefix("speech-studio-") for path in receipts),
        ]

    def interrupted(self, card: Card) -> bool:
        receipt = self.receipt(card)
        return receipt is not None and not receipt.finished

    def damaged(self, card: Card) -> list[str]:
        """Names of the files that differ from what was downloaded. Reads them all."""
        folder, receipt = self.folder(card), self.receipt(card)
        if not folder or not receipt or self.named_folder(card):
            return []
        return [file.name for file in receipt.required if not file.matches(folder / file.name)]

    def receipt(self, card: Card) -> Receipt | None:
        return _read_receipt(self._receipt_path(card))

    def write_receipt(self, card: Card, receipt: Receipt) -> None:
        write_text(self._receipt_path(card), json.dumps(asdict(receipt)))

    def remove(self, card: Card) -> None:
        """Delete this card's files, except those that another model's download also uses."""
        if named := self.named_folder(card):
            raise BadInput(f"{card.name} lives in your own folder {named}. Delete that yourself.")
        repo = self.repo_dir(card)
        others = set(repo.glob("speech-studio-*.json")) - {self._receipt_path(card)}
        receipts = list(filter(None, map(_read_receipt, others)))
        theirs = {name for r in receipts for name in r.optional + [f.name for f in r.required]}
        files = {
            path: path.relative_to(snapshot).as_posix()
            for snapshot in repo.glob("snapshots/*")
            for path in snapshot.rglob("*")
            if not path.is_dir()
        }
        patterns = card.files + card.optional_files
        ours = {p for p, name in files.items() if selects(patterns, name) and name not in theirs}
        self.discard(card, ours)
        shutil.rmtree(self.partial_dir(card), ignore_errors=True)
        self._receipt_path(card).unlink(missing_ok=True)
        in_use = [*repo.glob("speech-studio-*"), *repo.glob("blobs/*.incomplete")]
        if ours == set(files) and not in_use:
            shutil.rmtree(repo, ignore_errors=True)

    def discard(self, card: Card, paths: set[Path]) -> None:
        """Delete files of a snapshot, and what they link to if nothing else does."""
        from huggingface_hub import DeleteCacheStrategy

        repo = self.repo_dir(card)
        blobs = _blobs(repo, paths) - _blobs(repo, set(repo.glob("snapshots/**/*")) - paths)
        # A blob may link to a store that all repositories share, which the library handles.
        none: frozenset[Path] = frozenset()
        deletion = DeleteCacheStrategy(0, blobs, none, none, none, frozenset(paths), self.root)
        try:
            deletion.execute()
        except OSError as error:
            raise StorageError(
                f"Could not delete {error.filename}: {error.strerror}. "
                "Close any program that uses it, and try again."
            ) from error

    def _snapshots(self, card: Card, receipt: Receipt | None) -> list[Path]:
        """The snapshot folders that this card may use, best first."""
        repo, fetched = self.repo_dir(card), receipt.commit if receipt else ""
        found = sorted(repo.glob("snapshots/*"), key=lambda path: -path.stat().st_mtime)
        # A download that may predate the card's pinned revision stays in use until the next pull.
        if not card.revision or (receipt and receipt.revision is None):
            return sorted(found, key=lambda path: path.name != fetched)
        ref = repo / "refs" / card.revision
        commit = ref.read_text("utf-8") if ref.is_file() else card.revision
        # What another program downloaded stays in use, whichever commit it is.
        ours = any(repo.glob("speech-studio-*.json"))
        found = [path for path in found if path.name == commit or not ours]
        return sorted(found, key=lambda path: path.name != commit)

    def _receipt_path(self, card: Card) -> Path:
        return self.repo_dir(card) / f"speech-studio-{card.id}.json"
