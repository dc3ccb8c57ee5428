import pytest

from studio.engines.base import EngineSpec
from studio.engines.voxtral import Engine
from tests.engines.voxtral.checkpoint import TINY, random_model, save


@pytest.fixture(scope="session")
def reference():
    return random_model(TINY)


@pytest.fixture(scope="session")
def folder(reference, tmp_path_factory):
    return save(reference, tmp_path_factory.mktemp("voxtral"))


@pytest.fixture(scope="session")
def engine(folder):
    return Engine(EngineSpec("voxtral", folder, folder))
