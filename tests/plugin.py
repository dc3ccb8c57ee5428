"""Which tests are left out, and how test files are shared out among processes."""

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
    parser.addoption(
        "--passed",
        type=Path,
        metavar="FILE",
        help="leave out the tests listed in FILE, and append to it each test that passes",
    )


def _is_costly(item):
    return _COSTLY_FIXTURES & set(item.fixturenames) or hasattr(item.module, "need_model")


def pytest_collection_modifyitems(config, items):
    quick, record = config.getoption("quick"), config.getoption("passed")
    passed = set(record.read_text("utf-8").splitlines()) if record and record.exists() else set()
    left_out = {item for item in items if item.nodeid in passed or (quick and _is_costly(item))}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_terminal_summary(terminalreporter, config):
    """The main process appends to the `--passed` file. It omits tests with teardown errors."""
    if (record := config.getoption("passed")) and not hasattr(config, "workerinput"):
        stats = terminalreporter.stats
        errors = {report.nodeid for report in stats.get("error", [])}
        passed = [one.nodeid for one in stats.get("passed", []) if one.nodeid not in errors]
        with record.open("a", encoding="utf-8") as file:
            file.writelines(f"{name}\n" for name in passed)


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
