"""Switches that a command reads from its environment before it has loaded the settings."""

import os


def is_off(name: str) -> bool:
    """Whether `STUDIO_<name>` has one of the values that the settings read as false."""
    return os.environ.get(f"STUDIO_{name}", "").lower() in ("0", "off", "f", "false", "n", "no")
