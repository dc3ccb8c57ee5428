"""Reading from the Hugging Face hub: a commit's list of files, and a file's bytes from any offset.

huggingface_hub's own download cannot resume in the middle of a file, nor be cancelled over Xet,
and its file listing has no timeout. So this module makes plain requests with the library's HTTP
client, which supplies the endpoint, proxies and offline mode, and drops the token on a redirect to
another host.
"""

import os
import posixpath
import queue
import re
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from studio.actions import Action
from studio.catalog.cards import Card
from studio.catalog.weights import RemoteFile
from studio.errors import ModelUnavailable, StudioError

T = TypeVar("T")
# Called several times a second while no data arrives, with the reason if one is known.
# It may raise to cancel.
OnIdle = Callable[[str], None]

_LISTING_TIMEOUT_S = 30
# The pause before each retry. Receiving any new byte resets the sequence.
_PAUSES_S = (0, 1, 2, 4, 8, 15)
# The hub counts requests in five-minute windows. A longer wait is reported as a failure.
_MAX_RATE_LIMIT_WAIT_S = 330
_MAX_RATE_LIMIT_WAITS = 3


class _TokenRefused(Exception):
    """The hub rejected the saved token, and refused the same request without it."""


@dataclass(frozen=True)
class _Status:
    """Tells the waiting thread why no data is arriving. An empty `reason` ends the wait."""

    reason: str = ""


def list_files(card: Card, on_idle: OnIdle) -> tuple[str, list[RemoteFile]]:
    """The commit that the card's revision resolves to, and the files that the card might select."""
    (listing,) = _in_background(_listing(card), card, on_idle)
    return listing


def read(
    card: Card, commit: str, file: RemoteFile, start: int, on_idle: OnIdle
) -> Generator[bytes]:
    """The file's bytes from offset `start`, reconnecting after a dropped connection."""
    return _in_background(_chunks(card, commit, file, start), card, on_idle)


def _listing(card: Card) -> Generator[tuple[str, list[RemoteFile]] | _Status]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import constants
    from huggingface_hub.errors import EntryNotFoundError

    api = f"{constants.ENDPOINT}/api/models/{quote(card.repo)}"
    revision = f"/revision/{quote(card.revision, safe='')}" if card.revision else ""
    commit = (yield from _api_response(api + revision)).json().get("sha")
    if not commit or not re.fullmatch(r"[0-9a-f]{40}", commit):
        raise ValueError("its answer names no commit")
    folder = _common_folder(card.files + card.optional_files)
    try:
        entries = yield from _pages(f"{api}/tree/{commit}/{quote(folder, safe='')}".rstrip("/"))
    except EntryNotFoundError:
        entries = []
    files = [
        RemoteFile(one["path"], one["size"], (one.get("lfs") or {}).get("oid", ""), one["oid"])
        for one in entries
        if one["type"] == "file"
    ]
    for path in (PureWindowsPath(file.name) for file in files):
        if path.anchor or ".." in path.parts:
            raise ValueError(f"it lists {path.as_posix()}, which is outside the repository")
    yield commit, files


def _common_folder(patterns: list[str]) -> str:
    """The deepest folder that holds every possible match, to spare listing a large repository."""
    folders = [posixpath.dirname(re.split(r"[*?\[]", pattern)[0]) for pattern in patterns]
    return posixpath.commonpath(folders) if folders else ""


def _pages(url: str) -> Generator[_Status, None, list[dict[str, Any]]]:
    """A mirror's link to the next page may name the hub itself, so only its query is used."""
    entries: list[dict[str, Any]] = []
    query, seen = "recursive=true", set()
    while query not in seen:
        seen.add(query)
        response = yield from _api_response(f"{url}?{query}")
        entries += response.json()
        if "next" not in response.links:
            return entries
        query = urlsplit(response.links["next"]["url"]).query
    raise ValueError("its file listing repeats a page")


def _api_response(url: str) -> Generator[_Status, None, Any]:
    retries = _Retries()
    while True:
        try:
            with _get(url, _LISTING_TIMEOUT_S, {}) as response:
                response.read()
                return response
        except Exception as error:
            # With no network, or a silent hub, the user is told after one attempt.
            if not _status(error):
                raise
            yield from retries.wait_or_raise(error)


def _chunks(card: Card, commit: str, file: RemoteFile, at: int) -> Generator[bytes | _Status]:
    from huggingface_hub import constants, hf_hub_url

    url, retries = hf_hub_url(card.repo, file.name, revision=commit), _Retries()
    while at < file.size:
        headers = {"Accept-Encoding": "identity", "Range": f"bytes={at}-"}
        try:
            with _get(url, constants.HF_HUB_DOWNLOAD_TIMEOUT, headers) as response:
                # Some mirrors ignore the range, and send the whole file.
                position = at if response.status_code == 206 else 0
                for chunk in response.iter_bytes():
                    yield (new := chunk[at - position : file.size - position])
                    position += len(chunk)
                    if new:
                        at, retries = at + len(new), _Retries()
                    if position > file.size:
                        return
            if at < file.size:
                raise ConnectionError(f"{file.name} ended early")
        except Exception as error:
            yield from retries.wait_or_raise(error)


@contextmanager
def _get(url: str, timeout_s: float, headers: Mapping[str, str]) -> Iterator[Any]:
    """The hub rejects an expired token even for public files, so a 401 is retried without it."""
    from huggingface_hub import get_session
    from huggingface_hub.utils import (  # type: ignore[attr-defined]
        build_hf_headers,
        hf_raise_for_status,
    )

    usual, anonymous = ({**build_hf_headers(token=token), **headers} for token in (None, False))
    with get_session().stream("GET", url, headers=usual, timeout=timeout_s) as response:
        if response.status_code != 401 or usual == anonymous:
            hf_raise_for_status(response)
            yield response
            return
    with get_session().stream("GET", url, headers=anonymous, timeout=timeout_s) as response:
        if response.status_code in (401, 403):
            raise _TokenRefused
        hf_raise_for_status(response)
        yield response


class _Retries:
    """The retries that one request has left."""

    def __init__(self) -> None:
        self._pauses_s, self._n_rate_limits = iter(_PAUSES_S), 0

    def wait_or_raise(self, error: Exception) -> Iterator[_Status]:
        status = _status(error)
        if isinstance(error, _TokenRefused) or (400 <= status < 500 and status not in (408, 429)):
            raise error
        if (pause_s := _rate_limit_s(error)) is not None:
            self._n_rate_limits += 1
            if pause_s > _MAX_RATE_LIMIT_WAIT_S or self._n_rate_limits > _MAX_RATE_LIMIT_WAITS:
                raise error
            yield _Status(f"waiting {pause_s} s for the hub's rate limit, which HF_TOKEN raises")
        elif (pause_s := next(self._pauses_s, None)) is None:
            raise error
        time.sleep(pause_s)
        # If the download was cancelled meanwhile, the generator is closed at this yield.
        yield _Status()


def _rate_limit_s(error: Any) -> int | None:
    """How long a 429 response asks to wait, plus a second since the hub rounds down."""
    if _status(error) != 429:
        return None
    from huggingface_hub.utils import parse_ratelimit_headers  # type: ignore[attr-defined]

    if limit := parse_ratelimit_headers(error.response.headers):
        return limit.reset_in_seconds + 1
    retry_after = error.response.headers.get("Retry-After", "")
    return int(retry_after) + 1 if retry_after.isdecimal() else None


def _in_background(items: Generator[T | _Status], card: Card, on_idle: OnIdle) -> Generator[T]:
    """Run `items` in a thread. It writes no files, so cancelling can simply abandon it."""
    ready: queue.Queue[T | _Status | Exception | None] = queue.Queue(16)
    abandoned, reason = threading.Event(), ""

    def produce() -> None:
        try:
            with closing(items):
                for item in items:
                    if abandoned.is_set():
                        return
                    ready.put(item)
            ready.put(None)
        except Exception as error:
            ready.put(error)

    def take() -> T | _Status | Exception | None:
        while True:
            with suppress(queue.Empty):
                return ready.get(timeout=0.1)
            on_idle(reason)

    threading.Thread(target=produce, daemon=True).start()
    try:
        while (item := take()) is not None:
            if isinstance(item, Exception):
                raise _explain(item, card) from item
            if isinstance(item, _Status):
                on_idle(reason := item.reason)
            else:
                yield item
    finally:
        abandoned.set()
        while not ready.empty():
            ready.get()


def _status(error: Exception) -> int:
    return getattr(getattr(error, "response", None), "status_code", 0)


def _explain(error: Exception, card: Card) -> StudioError:
    from huggingface_hub.errors import OfflineModeIsEnabled, RevisionNotFoundError

    status = _status(error)
    if isinstance(error, OfflineModeIsEnabled):
        cause = "offline mode is on. Unset HF_HUB_OFFLINE"
    elif isinstance(error, RevisionNotFoundError):
        cause = (
            f"the hub has no revision '{card.revision or 'main'}' of {card.repo}. "
            f"Change or remove `revision` in the card {card.id}.toml"
        )
    elif isinstance(error, _TokenRefused):
        cause = (
            f"the hub refused your saved token, and does not serve {card.repo} without one. "
            "Set HF_TOKEN to a new token"
        )
    elif status == 429:
        cause = (
            "the hub's rate limit was reached (429). "
            "Wait five minutes, or set HF_TOKEN for a limit of your own"
        )
    elif status:
        cause = f"the hub answered {status} for {card.repo}. " + (
            "If the model is gated, accept its terms on the hub and set HF_TOKEN"
            if status in (401, 403, 404)
            else "Wait a few minutes"
        )
    else:
        cause = (
            f"the hub could not be reached ({type(error).__name__}: {error}). "
            "Check the network and any proxy or mirror"
        )
    return ModelUnavailable(
        f"Could not download {card.name}: {cause}, and try again.", Action("download", card.id)
    )
