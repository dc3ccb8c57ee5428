"""Reading from the Hugging Face hub: a commit's list of files, and a file's bytes from any offset.

huggingface_hub's own download neither resumes after a stop nor, over Xet, lets itself be stopped.
So this makes plain ranged requests with its client, which brings the endpoint, the token, proxies
and offline mode, and drops the token on a redirect to another host.
"""

import os
import queue
import re
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import PureWindowsPath
from typing import TypeVar

from studio.catalog.cards import Card
from studio.catalog.weights import RemoteFile
from studio.errors import ModelUnavailable, StudioError
from studio.paths import COMMAND

T = TypeVar("T")
# Called several times a second while the network is silent. It may raise to stop.
Tick = Callable[[], None]

_REACH_S = 60
# Before each further try at a file. Any new byte starts the list again.
_PAUSES_S = (0, 1, 2, 4, 8, 15)


def list_files(card: Card, tick: Tick) -> tuple[str, list[RemoteFile]]:
    """The commit that the card's revision means now, and every file in it."""
    (listing,) = _in_background(_listing(card), card, tick)
    return listing


def read(card: Card, commit: str, file: RemoteFile, start: int, tick: Tick) -> Generator[bytes]:
    """The file from `start` on, across dropped connections."""
    return _in_background(_chunks(card, commit, file, start), card, tick)


def _listing(card: Card) -> Generator[tuple[str, list[RemoteFile]]]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import HfApi
    from huggingface_hub.hf_api import RepoFile

    commit = HfApi().model_info(card.repo, revision=card.revision or None, timeout=_REACH_S).sha
    if not commit or not re.fullmatch(r"[0-9a-f]{40}", commit):
        raise ValueError("its answer names no commit")
    files = [
        RemoteFile(entry.path, entry.size, entry.lfs.sha256 if entry.lfs else "", entry.blob_id)
        for entry in HfApi().list_repo_tree(card.repo, revision=commit, recursive=True)
        if isinstance(entry, RepoFile)
    ]
    for path in (PureWindowsPath(file.name) for file in files):
        if path.anchor or ".." in path.parts:
            raise ValueError(f"it lists {path.as_posix()}, which is outside the repository")
    yield commit, files


def _chunks(card: Card, commit: str, file: RemoteFile, at: int) -> Generator[bytes]:
    from huggingface_hub import constants, get_session, hf_hub_url
    from huggingface_hub.utils import (  # type: ignore[attr-defined]
        build_hf_headers,
        hf_raise_for_status,
    )

    url, pauses = hf_hub_url(card.repo, file.name, revision=commit), iter(_PAUSES_S)
    while at < file.size:
        headers = build_hf_headers() | {"Accept-Encoding": "identity", "Range": f"bytes={at}-"}
        try:
            with get_session().stream(
                "GET", url, headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT
            ) as response:
                hf_raise_for_status(response)
                # Some mirrors ignore the range, and send the whole file.
                position = at if response.status_code == 206 else 0
                for chunk in response.iter_bytes():
                    yield (new := chunk[at - position : file.size - position])
                    position += len(chunk)
                    if new:
                        at, pauses = at + len(new), iter(_PAUSES_S)
                    if position > file.size:
                        return
            if at < file.size:
                raise ConnectionError(f"{file.name} ended early")
        except Exception as error:
            refused = 400 <= (status := _status(error)) < 500 and status not in (408, 429)
            if refused or (pause := next(pauses, None)) is None:
                raise
            time.sleep(pause)
            # A reader that has left ends the tries here.
            yield b""


def _in_background(items: Generator[T], card: Card, tick: Tick) -> Generator[T]:
    """Wait for the network in a thread that writes nothing, so that it can be left at any time."""
    ready: queue.Queue[T | Exception | None] = queue.Queue(16)
    left = threading.Event()

    def produce() -> None:
        try:
            with closing(items):
                for item in items:
                    if left.is_set():
                        return
                    ready.put(item)
            ready.put(None)
        except Exception as error:
            ready.put(error)

    def take() -> T | Exception | None:
        while True:
            with suppress(queue.Empty):
                return ready.get(timeout=0.1)
            tick()

    threading.Thread(target=produce, daemon=True).start()
    try:
        while (item := take()) is not None:
            if isinstance(item, Exception):
                raise _explain(item, card) from item
            yield item
    finally:
        left.set()
        while not ready.empty():
            ready.get()


def _status(error: Exception) -> int:
    return getattr(getattr(error, "response", None), "status_code", 0)


def _explain(error: Exception, card: Card) -> StudioError:
    from huggingface_hub.errors import OfflineModeIsEnabled, RevisionNotFoundError

    if isinstance(error, OfflineModeIsEnabled):
        cause = "offline mode is on. Unset HF_HUB_OFFLINE"
    elif isinstance(error, RevisionNotFoundError):
        cause = (
            f"the hub has no revision '{card.revision or 'main'}' of {card.repo}. "
            f"Change or remove `revision` in the card {card.id}.toml"
        )
    elif status := _status(error):
        cause = f"the hub answered {status} for {card.repo}. " + (
            "If the model is gated, accept its terms on the hub and set HF_TOKEN"
            if status in (401, 403, 404)
            else "Wait a little"
        )
    else:
        cause = (
            f"the hub could not be reached ({type(error).__name__}: {error}). "
            "Check the network and any proxy or mirror"
        )
    return ModelUnavailable(
        f"Could not download {card.name}: {cause}, then press Download on the System tab "
        f"or run `{COMMAND} models pull {card.id}`."
    )
