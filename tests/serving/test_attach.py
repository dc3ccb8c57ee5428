import pytest

from studio.errors import BadInput
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from tests.engines.vllm.stand_in import StandIn

MODEL = "qwen3-tts-0.6b-customvoice-vllm"


@pytest.fixture
def remote(fresh_studio):
    server = StandIn(fresh_studio().catalog.card(MODEL).repo, key="secret")
    yield server
    server.close()


def test_an_attached_model_speaks_outlasts_a_restart_and_detaches(fresh_studio, remote):
    studio = fresh_studio()
    (file := studio.settings.home / "settings.toml").write_text("# Mine\nidle_s = 60\n")
    card = studio.models.card(MODEL)
    assert studio.models.attach(card, [f"{remote.url}/v1/"], "secret") == []
    assert studio.models.info(studio.models.card(MODEL)).state == "attached"

    later = fresh_studio()
    assert sum(part.seconds for part in speak(later, SpeechOptions(model=MODEL), "Hello.")) > 0
    with pytest.raises(BadInput, match="Detach it"):
        later.models.remove(card)
    later.models.detach(card)
    assert not later.models.workers() and not later.models.is_ready(later.models.card(MODEL))
    assert file.read_text().strip() == "# Mine\nidle_s = 60"


@pytest.mark.parametrize(
    ("address", "key", "cause"),
    [("{}", "", "needs a key"), ("{}", "wrong", "refused that key"), ("gpu-box", "", "http://")],
)
def test_nothing_is_saved_of_a_server_that_refuses(fresh_studio, remote, address, key, cause):
    studio = fresh_studio()
    card = studio.models.card(MODEL)
    with pytest.raises(BadInput, match=cause):
        studio.models.attach(card, [address.format(remote.url)], key)
    assert not studio.settings.servers and not fresh_studio().settings.servers


def test_a_server_from_the_environment_cannot_be_detached(fresh_studio, remote):
    studio = fresh_studio(servers={MODEL: {"urls": [remote.url]}})
    with pytest.raises(BadInput, match="STUDIO_SERVERS"):
        studio.models.detach(studio.models.card(MODEL))
