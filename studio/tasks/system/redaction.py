"""Removing private data from a report: keys, names, folders, addresses and texts."""

import getpass
import platform
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from studio.paths import MODELS
from studio.settings import Settings

_SECRET_VARIABLE = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
# A shorter value is a switch, such as 1 or true.
_SHORTEST_SECRET = 6
_GENERIC = (
    (r"(?i)\b(?:https?|wss?|socks5h?)://(?!127\.0\.0\.1[:/])[^\s'\"<>]+", "<address>"),
    (r"\b(?:hf_|sk-)[\w-]{8,}|(?<=Bearer )\S+", "<key>"),
    (r"(?i)(?<=[\\/])(home|Users)[\\/]+[^\\/\n'\"]+", r"\1/<user>"),
)
_FRAME = re.compile(r'\s*File "(?:.*[\\/])?((?:[\w.-]+[\\/])[\w.-]+\.py)", (line \d+, in [\w<>.]+)')
_RAISED = re.compile(r"((?:[a-z_]\w*\.)*[A-Z]\w*(?:Error|Exception|Memory))(?::|$)")
_STAMP = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d+ (?:WARNING|ERROR|CRITICAL)")


def outline(log: str) -> list[str]:
    """A log's times, frames and exception types. Messages are dropped, as they may quote users."""
    lines = []
    for line in log.splitlines():
        if frame := _FRAME.fullmatch(line):
            lines.append(f"  {frame[1]}, {frame[2]}")
        elif found := _STAMP.match(line) or _RAISED.match(line):
            memory = " (out of memory)" if "out of memory" in line.lower() else ""
            lines.append(found[0].rstrip(":") + memory)
    return lines


class Redactor:
    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        known = dict(_private(settings, environ))
        # Longest first, so that a path is replaced before the user name inside it.
        self._known = [
            (_pattern(text, placeholder), placeholder)
            for text, placeholder in sorted(known.items(), key=lambda pair: -len(pair[0]))
            if len(text) > 1
        ]

    def __call__(self, value: Any) -> Any:
        """A redacted copy of JSON-like data."""
        if isinstance(value, Mapping):
            return {key: self(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self(item) for item in value]
        if isinstance(value, str):
            for pattern, placeholder in (*_GENERIC[:2], *self._known, *_GENERIC[2:]):
                value = re.sub(pattern, placeholder, value)
        return value


def _pattern(text: str, placeholder: str) -> str:
    """A name matches only as a whole word. A path matches with either slash, single or doubled."""
    if placeholder == "<key>":
        return re.escape(text)
    body = r"[\\/]+".join(map(re.escape, re.split(r"[\\/]", text)))
    return rf"(?i)(?<![^\W_])(?<!<){body}(?![^\W_])"


def _private(settings: Settings, environ: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    with suppress(OSError, KeyError, ImportError):
        yield getpass.getuser(), "<user>"
    yield platform.node(), "<computer>"
    servers = settings.servers.values()
    for url in (settings.chat_url, *(url for server in servers for url in server.urls)):
        with suppress(ValueError):
            yield urlsplit(url).hostname or "", "<server>"
    folders = {
        "~": Path.home(),
        "<program>": MODELS.parent,
        "<home>": settings.home,
        "<cache>": settings.cache_dir,
        "<weights>": settings.weights_dir,
        "<vllm>": settings.vllm_python and settings.vllm_python.parent.parent,
    }
    yield from ((str(path), name) for name, path in folders.items() if path)
    yield from ((str(path), "<model folder>") for path in settings.model_folders.values())
    for key in (settings.api_key, settings.chat_key, *(server.key for server in servers)):
        yield key.get_secret_value() if key else "", "<key>"
    for name, value in environ.items():
        if _SECRET_VARIABLE.search(name) and len(value) >= _SHORTEST_SECRET:
            yield value, "<key>"
