"""Helpers for tests in every folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
PARAKEET = "parakeet-tdt-0.6b-v3"
IN_CI = bool(os.environ.get("CI"))
QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def need(present, reason):
    """Skip for want of something that CI provides; in CI, fail."""
    if not present:
        (pytest.fail if IN_CI else pytest.skip)(reason)


def need_model(studio, model):
    """Download a model if it is missing, and return its card."""
    from studio.errors import StudioError

    card = studio.models.card(model)
    if not studio.models.is_ready(card):
        try:
            studio.models.pull(card).wait()
        except StudioError as error:
            need(False, str(error))
    return card


def model_folders(**added):
    """A value for STUDIO_MODEL_FOLDERS that still hides Parakeet."""
    hidden = json.loads(os.environ["STUDIO_MODEL_FOLDERS"])
    return json.dumps(hidden | {model: str(folder) for model, folder in added.items()})


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


def words(text):
    return re.findall(r"[\w']+", text.lower().replace("’", "'"))


def wait_until(condition, timeout_s=30):
    """Return the condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out waiting"
        time.sleep(0.02)
    return value


def run_cli(*arguments, home, env=None, **options):
    """Run a command as a user would, in a process of its own."""
    return subprocess.run(
        [sys.executable, "-m", "studio", *map(str, arguments)],
        env={**os.environ, "STUDIO_HOME": str(home), **(env or {})},
        capture_output=True,
        encoding="utf-8",
        **options,
    )


def is_gone(pid):
    import psutil

    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def notice_texts(context):
    """A context's notices as the command line shows them."""
    return list(map(str, context.notices))
