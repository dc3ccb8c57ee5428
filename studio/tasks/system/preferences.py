"""The common settings, changed while the studio runs.

None of them affects access control or names a program to run, and keys are never returned.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr

from studio.context import Notice
from studio.errors import BadInput
from studio.hardware.plan import DTYPES
from studio.serving.attach import base_url, plain_key
from studio.settings import Settings, settings_file
from studio.tasks.studio import Studio

MOST_THREADS = 1024
LONGEST_IDLE_S = 365 * 24 * 3600

# The hardware plan is made from these, once.
_AT_START = ("device", "dtype")
_NAMES = (*_AT_START, "threads", "idle_s", "auto_download", "chat_url", "chat_model", "chat_key")


@dataclass(frozen=True)
class Preference:
    # For a key, only whether there is one.
    value: object
    # The variable that overrides it, if one does.
    variable: str
    needs_restart: bool


def preferences(settings: Settings) -> dict[str, Preference]:
    with settings_file(settings) as document:
        stored = document.unwrap()
    found = {}
    for name in _NAMES:
        variable, value = _variable(name), getattr(settings, name)
        wanted = stored.get(name, value) if name in _AT_START and not variable else value
        found[name] = Preference(_shown(name, wanted), variable, wanted != value)
    return found


def change(studio: Studio, given: Mapping[str, Any]) -> list[Notice]:
    """Save all of them or none. Returns notices."""
    settings, notices = studio.settings, []
    values = {name: _checked(name, value) for name, value in given.items()}
    host = urlsplit(values.get("chat_url") or "").netloc
    if host and host != urlsplit(settings.chat_url).netloc and "chat_key" not in values:
        if variable := _variable("chat_key"):
            raise BadInput(
                f"The key in {variable} would go to that server. "
                "To allow that, put the address in STUDIO_CHAT_URL."
            )
        if settings.chat_key:
            values["chat_key"] = None
            message = "The saved key was for another server, so it has been removed."
            notices.append(Notice("key_removed", message))
    with settings_file(settings) as document:
        for name, value in values.items():
            if value is None:
                document.pop(name, None)
            else:
                document[name] = value
    for name, value in values.items():
        if name not in _AT_START:
            setattr(settings, name, SecretStr(value) if name == "chat_key" and value else value)
    if values.get("auto_download"):
        studio.models.pull_missing()
    if "threads" in values and studio.models.workers():
        message = "Models that are loaded keep their thread count until they are unloaded."
        notices.append(Notice("reload_needed", message))
    return notices


def _checked(name: str, value: Any) -> Any:
    if variable := _variable(name):
        raise BadInput(f"{variable} overrides that setting. Change the variable, and restart.")
    match name, value:
        case "device", str() if re.fullmatch(r"auto|cpu|(cuda|rocm|xpu|mps)(:\d+)?", value):
            return value
        case "dtype", str() if value in ("auto", *DTYPES):
            return value
        case "threads", _:
            if value is None or (type(value) is int and 1 <= value <= MOST_THREADS):
                return value
            raise BadInput(f"Threads must be a whole number from 1 to {MOST_THREADS:,}, or empty.")
        case "idle_s", int() | float() if 0 < value <= LONGEST_IDLE_S:
            return value
        case "auto_download", bool():
            return value
        case "chat_url", str():
            if url := value.strip():
                base_url(url, "the chat server")
            return url
        case "chat_model", str() if value.isprintable():
            return value.strip()
        case "chat_key", str():
            return plain_key(value, "the chat server") or None
    raise BadInput("That is not a valid value for this setting.")


def _shown(name: str, value: Any) -> object:
    if name == "chat_key":
        return bool(value)
    return without_secrets(value) if name == "chat_url" else value


def without_secrets(url: str) -> str:
    """An address that was typed into the file may hold a password or a key."""
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", url)


def _variable(name: str) -> str:
    wanted = f"STUDIO_{name}".upper()
    return next((key for key, value in os.environ.items() if value and key.upper() == wanted), "")
