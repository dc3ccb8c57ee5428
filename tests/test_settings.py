from pathlib import Path

import pytest

from studio.errors import BadInput
from studio.settings import Settings, load_settings
from tests.support import ROOT


def test_arguments_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text("port = 1\nidle_s = 1\nmax_queue = 1", "utf-16")
    monkeypatch.setenv("STUDIO_IDLE_S", "2")
    monkeypatch.setenv("STUDIO_MAX_QUEUE", "2")
    settings = load_settings(home=tmp_path, max_queue=3)
    assert (settings.port, settings.idle_s, settings.max_queue) == (1, 2, 3)


@pytest.mark.parametrize(
    ("content", "named"), [("prot = 1", "'prot'"), ('port = "x"', "'port'"), ("port =", "Invalid")]
)
def test_a_bad_setting_names_the_file_and_the_fault(tmp_path, content, named):
    (tmp_path / "settings.toml").write_text(content)
    with pytest.raises(BadInput, match=r"settings\.toml") as caught:
        load_settings(home=tmp_path)
    assert named in str(caught.value)


def test_model_folders_do_not_depend_on_where_a_worker_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STUDIO_MODEL_FOLDERS")
    settings = load_settings(model_folders={"near": "weights", "own": "~/weights"})
    assert settings.model_folders == {"near": tmp_path / "weights", "own": Path.home() / "weights"}


def test_the_manual_has_every_setting():
    manual = (ROOT / "docs/settings.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in manual] == []
