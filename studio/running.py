"""How a command finds the studio that is serving its home.

`dictate`, `mcp` and `doctor` call its routes, at an `Address`. Other commands are forwarded to its
`CommandPort`, and must start at once, so the slower imports here wait until they are needed.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from studio.errors import BadInput
from studio.paths import RUN_FOLDER

COOKIE = "studio_session"
_SESSION, _COMMANDS = "server.session", f"{RUN_FOLDER}/commands.json"
# A command that looks for the studio holds the lock for a moment.
_WAIT_S = 0.3


class Address(NamedTuple):
    """`session` is accepted instead of the API key, which a desktop shortcut may not have."""

    url: str
    session: str

    @property
    def headers(self) -> dict[str, str]:
        return {"Cookie": f"{COOKIE}={self.session}"}


class CommandPort(NamedTuple):
    """A port on 127.0.0.1. Each side proves itself with a secret that lasts for one run."""

    protocol: int
    port: int
    command_secret: str
    studio_secret: str


@contextmanager
def announced(home: Path, address: Address) -> Iterator[None]:
    """Publish the server's address. A second server is refused, as it would repeat the jobs."""
    from filelock import FileLock, Timeout

    from studio.files import write_text

    lock, url = FileLock(home / "server.lock", thread_local=False), home / "server.url"
    try:
        lock.acquire(timeout=_WAIT_S)
    except Timeout:
        where = f" at {url.read_text('utf-8')}" if url.exists() else ""
        raise BadInput(
            f"Another studio is already running on {home}{where}. "
            "Use that one, stop it, or set STUDIO_HOME to another folder."
        ) from None
    try:
        write_text(url, address.url)
        with _private_file(home / _SESSION, address.session):
            yield
    finally:
        lock.release()


def find(home: Path) -> Address | None:
    from filelock import FileLock, Timeout

    with suppress(OSError):
        address = Address(*((home / name).read_text("utf-8") for name in ("server.url", _SESSION)))
        # The files remain after a crash, so only the lock shows that the studio is running.
        try:
            with FileLock(home / "server.lock", timeout=0):
                return None
        except Timeout:
            return address
    return None


@contextmanager
def announced_for_commands(home: Path, port: CommandPort) -> Iterator[None]:
    """Use it inside `announced`, which makes sure that there is only one studio."""
    from studio.files import private_folder

    # On Windows a file's mode does not keep other users out, but a folder's does.
    private_folder(home / RUN_FOLDER)
    with _private_file(home / _COMMANDS, json.dumps(port)):
        yield


def find_for_commands(home: Path) -> CommandPort | None:
    """The record may be left from a crash. Only the right `studio_secret` shows that it is not."""
    try:
        return CommandPort(*json.loads((home / _COMMANDS).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


@contextmanager
def _private_file(path: Path, text: str) -> Iterator[None]:
    from studio.files import atomic_write, discard

    try:
        with atomic_write(path) as temporary:
            temporary.touch(mode=0o600)
            temporary.write_text(text, "utf-8")
        yield
    finally:
        discard(path, wait=False)
