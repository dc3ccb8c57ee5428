import os
import random
import subprocess
import sys

import pytest

from studio.errors import ModelUnavailable
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from tests.catalog.hub import Hub, Socks
from tests.support import run_cli, wait_until

FILES = {name: random.Random(name).randbytes(200_000) for name in ("a.bin", "b.bin", "other.bin")}
CARD = """
name = "Tiny"
summary = "Two files that are no model."
engine = "piper"
repo = "tests/tiny"
licence = "Apache-2.0"
jobs = ["speak"]
files = ["a.bin", "b.bin"]
size_mb = 900
memory_mb = 1
voices = [{ id = "tiny", name = "Tiny", language = "en" }]
options = { model = "a.bin" }
"""


@pytest.fixture
def hub():
    yield (hub := Hub(FILES))
    hub.stop()


@pytest.fixture
def env(hub, tmp_path):
    (tmp_path / "home/models").mkdir(parents=True)
    (tmp_path / "home/models/tiny.toml").write_text(CARD)
    return {
        "HF_ENDPOINT": hub.url,
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_DISABLE_XET": "0",
        "STUDIO_HOME": str(tmp_path / "home"),
        "STUDIO_WEIGHTS_DIR": str(tmp_path / "weights"),
        "STUDIO_CACHE_DIR": str(tmp_path / "cache"),
    }


@pytest.fixture
def pull(env):
    return lambda **more: run_cli("models", "pull", "tiny", home=env["STUDIO_HOME"], env=env | more)


@pytest.fixture
def local(env, fresh_studio, tmp_path):
    return fresh_studio(weights_dir=tmp_path / "weights", cache_dir=tmp_path / "cache")


def stored(studio):
    folder = studio.models.weights.folder(studio.models.card("tiny"))
    return folder and {path.name: path.read_bytes() for path in folder.iterdir()}


WANTED = {name: FILES[name] for name in ("a.bin", "b.bin")}


def test_a_killed_download_is_not_taken_for_whole_and_resumes(hub, env, pull, local, tmp_path):
    hub.stalls = "b.bin"
    command = [sys.executable, "-m", "studio", "models", "pull", "tiny"]
    with subprocess.Popen(command, env=os.environ | env) as process:
        assert hub.stalled.wait(60)
        wait_until(lambda: any(p.stat().st_size == 100_000 for p in tmp_path.rglob("*.part")))
        process.kill()
    assert stored(local) is None
    assert local.models.weights.interrupted(local.models.card("tiny"))
    hub.stalls = None
    assert pull().stdout == "tiny is downloaded.\n"
    assert stored(local) == WANTED
    assert hub.fetched == [("a.bin", 0), ("b.bin", 0), ("b.bin", 100_000)]
    local.models.remove(local.models.card("tiny"))
    assert not list(local.models.weights.root.rglob("*.bin"))


def test_a_damaged_file_is_named_when_loading_fails_and_a_pull_mends_it(pull, local):
    pull()
    folder = local.models.weights.folder(local.models.card("tiny"))
    (folder / "a.bin").write_bytes(bytes(200_000))
    with pytest.raises(ModelUnavailable, match=r"a\.bin is damaged.*models pull tiny"):
        list(speak(local, SpeechOptions(model="tiny"), "Hello."))
    assert pull().returncode == 0
    assert stored(local) == WANTED


def test_a_file_that_arrives_damaged_is_refused(hub, pull, local):
    hub.garbled = "b.bin"
    result = pull()
    assert result.returncode == 1 and "b.bin of Tiny arrived damaged" in result.stderr
    assert stored(local) is None


def test_a_refusing_hub_is_named(hub, pull):
    hub.status = 403
    result = pull()
    assert result.returncode == 1 and "answered 403" in result.stderr


def test_no_network_gets_one_message(hub, pull):
    hub.stop()
    result = pull()
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "could not be reached" in result.stderr.splitlines()[-1]
    assert "refused" in result.stderr


def test_offline_mode_asks_nothing(hub, pull):
    result = pull(HF_HUB_OFFLINE="1")
    assert result.returncode == 1 and "Unset HF_HUB_OFFLINE" in result.stderr
    assert not hub.tokens


@pytest.mark.parametrize("scheme", ["socks", "socks5"])
def test_a_socks_proxy_carries_a_download_and_lets_the_page_load(hub, pull, scheme, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    proxy = Socks(hub)
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.server_address[1]}/")
    try:
        assert pull().stdout == "tiny is downloaded.\n" and proxy.used
        subprocess.run([sys.executable, "-c", "import studio.ui.app"], check=True)
    finally:
        proxy.stop()


def test_a_large_model_is_offered_and_not_fetched(local):
    with pytest.raises(ModelUnavailable, match=r"not downloaded \(900 MB\).*models pull tiny"):
        local.models.prepare(local.models.select("speak", model="tiny"))
