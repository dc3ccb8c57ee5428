import os
import shutil
from importlib.util import find_spec

import pytest
import soundfile

from tests.support import ROOT, need_model, run_cli


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """piper, where its data's path is not ASCII and is too long for espeak-ng on any system."""
    folder = tmp_path_factory.mktemp("packages") / ("José " + "张伟" * 35)
    shutil.copytree(find_spec("piper").submodule_search_locations[0], folder / "piper")
    return folder


@pytest.mark.parametrize("model", ["kokoro", "piper-ljspeech"])
def test_speech_needs_no_plain_path_and_relative_folders_still_work(
    studio, packages, tmp_path, model
):
    folder = studio.models.weights.folder(need_model(studio, model))
    shutil.copytree(folder, tmp_path / "weights")
    env = {
        "PYTHONPATH": os.pathsep.join(map(str, (packages, ROOT))),
        "STUDIO_MODEL_FOLDERS": f'{{"{model}": "weights"}}',
    }
    arguments = ("say", "Good morning to you.", "--model", model, "-o", "a.wav")
    said = run_cli(*arguments, home="home", env=env, cwd=tmp_path)
    assert said.returncode == 0, said.stderr
    assert 0.7 < soundfile.info(tmp_path / "a.wav").duration < 3
