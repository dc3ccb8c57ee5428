"""Translating pip's index settings for uv, which does not read them."""

import ast
import os
import re
from collections.abc import Mapping
from pathlib import Path

from bootstrap.places import PYTHON
from bootstrap.steps import output_of

_PYPI = "https://pypi.org/simple"
# Variables, not arguments: these may hold passwords, and commands are logged.
_VARIABLES = {
    "index-url": ("UV_DEFAULT_INDEX",),
    "find-links": ("UV_FIND_LINKS",),
    "trusted-host": ("UV_INSECURE_HOST",),
    "cert": ("SSL_CERT_FILE",),
    "client-cert": ("SSL_CLIENT_CERT",),
    "proxy": ("HTTP_PROXY", "HTTPS_PROXY"),
    "keyring-provider": ("UV_KEYRING_PROVIDER",),
    "no-cache-dir": ("UV_NO_CACHE",),
}


def pip_settings() -> dict[str, str]:
    return parse(output_of(PYTHON, "-m", "pip", "config", "list"))


def parse(listing: str) -> dict[str, str]:
    """The settings in force for `pip install`, from `pip config list`, except disabled ones."""
    found = {
        name: ast.literal_eval(value).strip()
        for section in ("global", "install", ":env:")
        for name, value in re.findall(rf"^{section}\.([\w-]+)=(.+)$", listing, re.MULTILINE)
    }
    off = ("", "0", "false", "no", "off", _PYPI)
    return {name: value for name, value in found.items() if value.rstrip("/").lower() not in off}


def replaces_pypi(settings: Mapping[str, str]) -> bool:
    """Whether pip is set to use a mirror, or no index at all."""
    return bool(settings.keys() & {"index-url", "no-index"})


def has_extra_sources(settings: Mapping[str, str]) -> bool:
    """Whether pip looks in more than one place."""
    places = f"{settings.get('extra-index-url', '')} {settings.get('find-links', '')}".split()
    return len(places) > (1 if "no-index" in settings else 0)


def uv_environment(settings: Mapping[str, str]) -> dict[str, str]:
    # As pip does, trust the system's certificates.
    env = {"UV_SYSTEM_CERTS": "1"}
    for name, variables in _VARIABLES.items():
        if name in settings:
            env |= dict.fromkeys(variables, os.path.expanduser(settings[name].replace("\n", " ")))  # noqa: PTH111
    if seconds := settings.get("timeout") or settings.get("default-timeout"):
        env["UV_HTTP_TIMEOUT"] = seconds.partition(".")[0]
    return env


def uv_arguments(settings: Mapping[str, str]) -> list[str | Path]:
    """The settings that uv must get as arguments, since its variables cannot carry them."""
    constraints = [f"--constraint={name}" for name in settings.get("constraint", "").split()]
    return [*constraints, *(["--no-index"] if "no-index" in settings else [])]
