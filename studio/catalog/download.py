"""Fetching a card's files from the Hugging Face hub. Finished files survive an interruption."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from studio.catalog.cards import Card
from studio.catalog.weights import Receipt, RemoteFile, Weights, selects
from studio.errors import ModelUnavailable, StorageError, StudioError
from studio.files import storage_error
from studio.paths import COMMAND

OnProgress = Callable[[float, str], None]

# A partial file this old belongs to a download that was killed.
_ABANDONED_S = 120
_REACH_S = 60


def download(weights: Weights, card: Card, on_progress: OnProgress) -> None:
    """Fetch whatever is missing or damaged. `on_progress` may raise to stop."""
    if named := weights.named_folder(card):
        if weights.folder(card):
            return
        raise ModelUnavailable(
            f"{named} does not hold {card.name}. It needs: {', '.join(card.files)}. "
            "Put them there, or remove the model from the model_folders setting."
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        _download(weights, card, on_progress)
    except StudioError:
        raise
    except Exception as error:
        raise _explain(error, weights, card) from error


def _download(weights: Weights, card: Card, on_progress: OnProgress) -> None:
    on_progress(0.0, f"Downloading {card.name}")
    required, optional = _list_files(card)
    _make_room(weights, card, required + optional)
    weights.write_receipt(card, Receipt(required))
    total, done = sum(file.size for file in required + optional) or 1, 0

    def advance(n_bytes: int) -> None:
        at = min(done + n_bytes, total)
        on_progress(at / total, f"Downloading {card.name}: {at / 1e6:.0f} of {total / 1e6:.0f} MB")

    for file in required + optional:
        _fetch(weights, card, file, advance)
        done += file.size
        advance(0)
    weights.write_receipt(card, Receipt(required, finished=True))


def _list_files(card: Card) -> tuple[list[RemoteFile], list[RemoteFile]]:
    from huggingface_hub import HfApi
    from huggingface_hub.hf_api import RepoFile

    # The listing retries for half a minute; this says at once that there is no network.
    HfApi().model_info(card.repo, timeout=_REACH_S)
    listed = [
        RemoteFile(entry.path, entry.size, entry.lfs.sha256 if entry.lfs else "")
        for entry in HfApi().list_repo_tree(card.repo, recursive=True)
        if isinstance(entry, RepoFile)
    ]
    for pattern in card.files:
        if not any(selects([pattern], file.name) for file in listed):
            raise ModelUnavailable(
                f"Could not download {card.name}: the hub has no '{pattern}' in {card.repo}. "
                "If you use a mirror, it may lack this model; otherwise check the card's `files`."
            )
    required = [file for file in listed if selects(card.files, file.name)]
    optional = [f for f in listed if f not in required and selects(card.optional_files, f.name)]
    return required, optional


def _make_room(weights: Weights, card: Card, files: list[RemoteFile]) -> None:
    repo = weights.repo_dir(card)
    for partial in repo.glob("blobs/*.incomplete"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_S:
                partial.unlink()
    weights.root.mkdir(parents=True, exist_ok=True)
    needed = sum(file.size for file in files if not any(repo.glob(f"snapshots/*/{file.name}")))
    if needed > (free := shutil.disk_usage(weights.root).free):
        raise StorageError(
            f"{card.name} needs {needed / 1e6:.0f} MB, but the disk holding {weights.root} has "
            f"{free / 1e6:.0f} MB free. Free some space, or set STUDIO_WEIGHTS_DIR to another disk."
        )


def _fetch(weights: Weights, card: Card, file: RemoteFile, advance: Callable[[int], None]) -> None:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Relay(tqdm):  # type: ignore[misc]
        received = 0

        def __init__(self, **options: Any) -> None:
            super().__init__(disable=True, total=options.get("total"))

        def update(self, n: float | None = 1) -> None:
            self.received += int(n or 0)
            advance(self.received)

    for force in (False, True):
        path = hf_hub_download(
            card.repo, file.name, cache_dir=weights.root, force_download=force, tqdm_class=Relay
        )
        if file.matches(weights.root / path.removesuffix(os.path.normpath(file.name))):
            return
    for damaged in (Path(path).resolve(), Path(path)):
        damaged.unlink(missing_ok=True)
    raise ModelUnavailable(
        f"{file.name} of {card.name} arrived damaged twice. Check any proxy or mirror in use, "
        f"then run `{COMMAND} models pull {card.id}`."
    )


def _explain(error: Exception, weights: Weights, card: Card) -> StudioError:
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    if isinstance(error, OfflineModeIsEnabled):
        cause = "offline mode is on. Unset HF_HUB_OFFLINE"
    elif isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        cause = f"the hub answered {status} for {card.repo}. " + (
            "If the model is gated, accept its terms on the hub and set HF_TOKEN"
            if status in (401, 403, 404)
            else "Wait a little"
        )
    elif isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
        return storage_error(error, weights.root)
    else:
        cause = f"the hub could not be reached ({type(error).__name__}). Check the network"
    return ModelUnavailable(
        f"Could not download {card.name}: {cause}, then press Download on the System tab "
        f"or run `{COMMAND} models pull {card.id}`."
    )
