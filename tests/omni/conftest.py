"""Each test that takes `served` runs for every model with one of its jobs, one server at a time."""

from contextlib import ExitStack

import pytest

from tests.engines.vllm.support import SERVED
from tests.omni.checkpoints import MODELS
from tests.omni.environment import TARGET
from tests.omni.on_cpu import studio_serving
from tests.omni.served import Served
from tests.support import ROOT, need

# A model's id, or the name of a test file that starts servers of its own.
PARTS = [*MODELS, "whisper-tiny-vllm", "several-servers", "separate-hosts"]


def pytest_addoption(parser):
    parser.addoption("--part", action="append", choices=PARTS, help="run only this part")


def pytest_configure(config):
    config.addinivalue_line("markers", "jobs(*jobs): for the models that have one of these jobs")
    config.addinivalue_line("markers", "models(*ids): for these models")
    config.addinivalue_line("markers", "part(name): its name for `.ci/omni`, if it has no model")


def pytest_generate_tests(metafunc):
    if "model" in metafunc.fixturenames:
        jobs, named = map(metafunc.definition.get_closest_marker, ("jobs", "models"))
        models = named.args if named else MODELS
        models = [m for m in models if not jobs or set(jobs.args) & set(SERVED[m].jobs)]
        metafunc.parametrize("model", models)


def _part(item):
    marker = item.get_closest_marker("part")
    return marker.args[0] if marker else item.callspec.params["model"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    ours = [item for item in items if item.path.is_relative_to(ROOT / "tests" / "omni")]
    for item in ours:
        item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.timeout(1200))
    wanted = config.getoption("part", None) or PARTS
    config.hook.pytest_deselected(items=[item for item in ours if _part(item) not in wanted])
    kept = [item for item in ours if _part(item) in wanted]
    # The tests that end a model's server come after its others.
    kept.sort(key=lambda item: (PARTS.index(_part(item)), item.path.name == "test_lifecycle.py"))
    items[:] = [item for item in items if item not in ours] + kept


@pytest.fixture(scope="session")
def _running():
    with ExitStack() as stack:
        yield stack, {}


@pytest.fixture(autouse=True)
def _one_model_at_a_time(request, _running):
    need((TARGET / "complete").exists(), "run .ci/omni, which builds the servers' environment")
    stack, running = _running
    if _part(request.node) not in running:
        stack.close()
        running.clear()


@pytest.fixture
def served(model, _running, tmp_path_factory):
    stack, running = _running
    if model not in running:
        # Stays None if the server fails to start, so that no later test waits for it again.
        running[model] = None
        studio = stack.enter_context(studio_serving(model, tmp_path_factory.mktemp("home")))
        studio.models.load(studio.models.card(model)).wait()
        running[model] = Served(studio, studio.models.card(model))
    assert running[model], "its server did not start"
    yield running[model]
    print(running[model].studio.models.log_tail(model))
