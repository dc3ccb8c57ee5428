import pytest

from studio.errors import BadInput
from studio.settings import load_settings
from studio.tasks.system.outlook import outlook
from studio.tasks.system.preferences import Preference, change, preferences

FILE = """# Mine
idle_s = 60 # short
chat_url = "http://me:hunter2@127.0.0.1:1/v1"
chat_key = "hunter2"

[replicas]
kokoro = 1
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "home").mkdir()
    (path := tmp_path / "home/settings.toml").write_text(FILE)
    return path


def test_a_change_is_saved_with_the_comments_and_says_when_it_needs_a_restart(file, fresh_studio):
    change(studio := fresh_studio(), {"idle_s": 120, "threads": 1, "device": "cpu"})
    assert file.read_text().startswith("# Mine\nidle_s = 120 # short\n")
    now, restarted = studio.settings, load_settings(home=file.parent)
    assert (now.idle_s, now.threads, now.device) == (120, 1, "auto")
    assert (restarted.idle_s, restarted.threads, restarted.device) == (120, 1, "cpu")
    assert [name for name, one in preferences(now).items() if one.needs_restart] == ["device"]
    assert preferences(restarted)["device"] == Preference("cpu", "", False)
    change(studio, {"threads": None})
    assert "threads" not in file.read_text()


@pytest.mark.parametrize(
    "bad",
    [{"host": "0.0.0.0"}, {"vllm_python": "x"}, {"threads": 0}, {"device": "x"}, {"chat_url": "x"}],
)
def test_one_bad_value_saves_nothing(file, fresh_studio, bad):
    with pytest.raises(BadInput):
        change(studio := fresh_studio(), {"idle_s": 5} | bad)
    assert (file.read_text(), studio.settings.idle_s) == (FILE, 60)


def test_a_variable_is_named_and_wins(file, fresh_studio, monkeypatch):
    monkeypatch.setenv("STUDIO_IDLE_S", "7")
    studio = fresh_studio()
    assert preferences(studio.settings)["idle_s"] == Preference(7, "STUDIO_IDLE_S", False)
    with pytest.raises(BadInput, match="STUDIO_IDLE_S"):
        change(studio, {"idle_s": 5})


def test_a_key_is_not_shown_and_does_not_follow_to_another_server(file, fresh_studio):
    studio = fresh_studio()
    assert "hunter2" not in repr(preferences(studio.settings))
    assert "removed" in change(studio, {"chat_url": "http://127.0.0.1:2/v1"})[0].message
    assert studio.settings.chat_key is None
    assert "hunter2" not in file.read_text()
    change(studio, {"chat_key": "new"})
    assert studio.settings.chat_key.get_secret_value() == "new"


def test_without_models_the_outlook_offers_speech_first(fresh_studio, tmp_path):
    studio = fresh_studio(
        weights_dir=tmp_path / "w", cache_dir=tmp_path / "c", device="cpu", auto_download=False
    )
    found = outlook(studio)
    assert found.best == "kokoro"
    assert found.sentence.startswith("This computer has no models yet; ")
    assert found.sentence.endswith(", to speak.")
