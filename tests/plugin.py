"""Which tests `--quick` runs, and how test files are shared out among processes."""

import os
from pathlib import Path

import psutil
import pytest

from tests.support import ROOT

_COSTLY_FIXTURES = {
    *("studio", "parakeet_studio", "open_page", "serve_api"),  # Models, browser, server.
    *("checkpoints", "reference", "referee"),  # Other projects' implementations.
    *("install", "checkout"),  # New environments.
}
# Each process loads models of its own.
_MEMORY_FOR_EACH = 6 * 2**30


def pytest_addoption(parser):
    parser.addoption(
        "--quick", action="store_true", help="only tests that need no model or browser"
    )


def _is_costly(item):
    return _COSTLY_FIXTURES & set(item.fixturenames) or hasattr(item.module, "need_model")


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        costly = [item for item in items if _is_costly(item)]
        config.hook.pytest_deselected(items=costly)
        items[:] = [item for item in items if item not in costly]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    files = {argument.partition("::")[0] for argument in config.args}
    if len(files) == 1 and Path(*files).is_file():
        return 0
    count = min(4, os.cpu_count() or 1, psutil.virtual_memory().total // _MEMORY_FOR_EACH)
    return count if count > 1 else 0


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from xdist.scheduler import LoadFileScheduling

    class ByFile(LoadFileScheduling):
        def _split_scope(self, nodeid):
            """An engine's files stay together, since they build and share its checkpoints."""
            file = Path(super()._split_scope(nodeid))
            shares = "engines" in file.parts and (ROOT / file.with_name("conftest.py")).exists()
            return str(file.parent if shares else file)

    return ByFile(config, log)
