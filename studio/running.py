"""How a command finds the studio that is serving its home."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from studio.errors import BadInput
from studio.files import atomic_write, discard, write_text

COOKIE = "studio_session"
# A command that looks for the studio holds the lock for a moment.
_WAIT_S = 0.3


@dataclass(frozen=True)
class Address:
    """`session` is accepted instead of the API key, which a desktop shortcut may not have."""

    url: str
    session: str

    @property
    def headers(self) -> dict[str, str]:
        return {"Cookie": f"{COOKIE}={self.session}"}


@contextmanager
def announced(home: Path, address: Address) -> Iterator[None]:
    """Publish the server's address. A second server is refused, as it would repeat the jobs."""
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
        with atomic_write(home / "server.session") as temporary:
            temporary.touch(mode=0o600)
            temporary.write_text(address.session, "utf-8")
        yield
    finally:
        discard(home / "server.session", wait=False)
        lock.release()


def find(home: Path) -> Address | None:
    with suppress(OSError):
        address = Address(*((home / f"server.{n}").read_text("utf-8") for n in ("url", "session")))
        # The files remain after a crash, so only the lock shows that the studio is running.
        try:
            with FileLock(home / "server.lock", timeout=0):
                return None
        except Timeout:
            return address
    return None
