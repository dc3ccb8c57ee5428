"""Downloading a card's files from one commit. An interrupted download resumes where it stopped.

Files go into the Hugging Face cache as plain files, as huggingface_hub stores them without links.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from studio.actions import Action
from studio.catalog import hub
from studio.catalog.cards import Card
from studio.catalog.weights import Receipt, RemoteFile, Weights, selects
from studio.context import Context
from studio.errors import ModelUnavailable, StorageError
from studio.files import retry_while_locked, storage_error, write_text


def download(weights: Weights, card: Card, context: Context) -> None:
    """Download whatever is missing or damaged."""
    if named := weights.named_folder(card):
        if weights.folder(card):
            return
        raise ModelUnavailable(
            f"{named} does not hold {card.name}. It needs: {', '.join(card.files)}. "
            "Put them there, or remove the model from the model_folders setting."
        )
    title = f"Downloading {card.name}"
    commit, listed = hub.list_files(
        card, lambda reason: context.report(0.0, f"{title}: {reason}" if reason else title)
    )
    for pattern in card.files:
        if not any(selects([pattern], file.name) for file in listed):
            raise ModelUnavailable(
                f"Could not download {card.name}: the hub has no '{pattern}' in {card.repo}. "
                "If you use a mirror, it may lack this model; otherwise check the card's `files`."
            )
    files = [file for file in listed if selects(card.files + card.optional_files, file.name)]
    try:
        _Download(weights, card, commit, files, context).run()
    except OSError as error:
        raise storage_error(error, weights.root) from error


class _Download:
    def __init__(
        self, weights: Weights, card: Card, commit: str, files: list[RemoteFile], context: Context
    ) -> None:
        self._weights, self._card, self._commit, self._context = weights, card, commit, context
        self._files, self._repo = files, weights.repo_dir(card)
        self._total, self._done, self._shown = sum(file.size for file in files) or 1, 0, 0

    def run(self) -> None:
        weights, card = self._weights, self._card
        required = [file for file in self._files if selects(card.files, file.name)]
        optional = [file for file in self._files if file not in required]
        optional_names = [file.name for file in optional]
        receipt = Receipt(required, False, self._commit, optional_names, card.revision)
        self._check_room()
        (self._repo / "snapshots").mkdir(parents=True, exist_ok=True)
        # A usable model keeps its old receipt until all the new files have arrived.
        if not (weights.receipt(card) and weights.folder(card)):
            weights.write_receipt(card, receipt)
        for file in required + optional:
            with self._locked(file):
                self._provide(file)
            self._done += file.size
            self._advance()
        # Offline, other programs resolve `main`. `hf cache prune` keeps commits that have a ref.
        ref = self._repo / "refs" / (card.revision or "main")
        if card.revision != self._commit or not (ref := self._repo / "refs/main").exists():
            (self._repo / "snapshots" / self._commit).mkdir(exist_ok=True)
            write_text(ref, self._commit)
        receipt.finished = True
        weights.write_receipt(card, receipt)
        shutil.rmtree(weights.partial_dir(card), ignore_errors=True)

    def _advance(self, n_bytes: int = 0, reason: str = "") -> None:
        self._shown = at = max(self._shown, self._done + n_bytes)
        megabytes = f"{at / 1e6:.0f} of {self._total / 1e6:.0f} MB"
        self._context.report(
            at / self._total, f"Downloading {self._card.name}: {reason or megabytes}"
        )

    def _check_room(self) -> None:
        root = self._weights.root
        root.mkdir(parents=True, exist_ok=True)
        needed = sum(
            file.size - _size(self._partial(file))
            for file in self._files
            if not any(_size(path) == file.size for path in self._copies(file))
        )
        if needed > (free := shutil.disk_usage(root).free):
            raise StorageError(
                f"{self._card.name} needs {needed / 1e6:.0f} MB, but the disk holding {root} has "
                f"{free / 1e6:.0f} MB free. Free some space, or set STUDIO_WEIGHTS_DIR to another "
                "disk."
            )

    @contextmanager
    def _locked(self, file: RemoteFile) -> Iterator[None]:
        """Hold the lock that huggingface_hub takes for this file, so that it is fetched once."""
        path = self._weights.root / ".locks" / self._repo.name / f"{_key(file)}.lock"
        lock = FileLock(path, mode=0o664)
        while not lock.is_locked:
            self._advance()
            with suppress(Timeout):
                lock.acquire(timeout=0.1)
        try:
            # Partial files of a killed huggingface_hub download, which it never resumes.
            for abandoned in self._repo.glob(f"blobs/{_key(file)}.*.incomplete"):
                abandoned.unlink()
            yield
        finally:
            lock.release()

    def _provide(self, file: RemoteFile) -> None:
        target, partial = self._repo / "snapshots" / self._commit / file.name, self._partial(file)
        if file.matches(target, self._advance):
            return
        partial.parent.mkdir(exist_ok=True)
        others = (path for path in self._copies(file) if path != target)
        if same := next((path for path in others if file.matches(path, self._advance)), None):
            partial.unlink(missing_ok=True)
            try:
                partial.hardlink_to(same.resolve())
            except OSError:
                shutil.copyfile(same, partial)
        elif not any(self._fetch(file) for _ in range(2)):
            raise ModelUnavailable(
                f"{file.name} of {self._card.name} arrived damaged twice. Check any proxy or "
                "mirror in use, and try again.",
                Action("download", self._card.id),
            )
        if target.is_symlink():
            self._weights.discard(self._card, {target})
        target.parent.mkdir(parents=True, exist_ok=True)
        retry_while_locked(lambda: partial.replace(target))

    def _fetch(self, file: RemoteFile) -> bool:
        """Complete the partial file. Returns False, and deletes it, if its checksum is wrong."""
        with (partial := self._partial(file)).open("ab") as out:
            self._advance(min(out.tell(), file.size))
            chunks = hub.read(
                self._card,
                self._commit,
                file,
                out.tell(),
                lambda reason: self._advance(reason=reason),
            )
            with closing(chunks):
                for chunk in chunks:
                    out.write(chunk)
                    out.flush()
                    self._advance(out.tell())
            os.fsync(out.fileno())
        if not (whole := file.matches(partial, self._advance)):
            partial.unlink()
        return whole

    def _copies(self, file: RemoteFile) -> list[Path]:
        """Where the cache may hold this file already."""
        snapshots = self._repo.glob("snapshots/*")
        return [self._repo / "blobs" / _key(file), *(folder / file.name for folder in snapshots)]

    def _partial(self, file: RemoteFile) -> Path:
        return self._weights.partial_dir(self._card) / f"{_key(file)[:16]}.part"


def _key(file: RemoteFile) -> str:
    """The file's name in `blobs/`. For a gated repository the hub sends asterisks instead."""
    return re.sub(r"\W", "0", file.sha256 or file.git_id)


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0
