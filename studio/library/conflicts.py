"""Refusing a save that was made on something that another window has changed since."""

from collections.abc import Collection

from studio.errors import BadInput


class StaleEdit(BadInput):
    """The edit was made on a version that is no longer the stored one."""

    code = "stale_edit"

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} was changed in another window. Check it, and try again.")


def check_seen(what: str, stored: object, seen: Collection[object] | None) -> None:
    """Refuse unless the stored value is among those `seen`. None skips the check.

    A window that saves as the user types has seen the value that it loaded, and each one typed
    since, any of which may already be stored. Call this inside the transaction that writes.
    """
    if seen is not None and stored not in seen:
        raise StaleEdit(what)
