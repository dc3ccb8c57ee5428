"""Installed away from the checkout, `speech-studio` does the same jobs."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import httpx
import pytest

from studio.audio.decode import decode
from tests.support import ROOT, need

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "-q"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install into a new environment that borrows this one's dependencies, but not the studio."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STUDIO_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def installed(source):
        venv.create(base := tmp_path / "an environment", symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", vars={"base": base, "platbase": base})
        with (base / paths["purelib"] / "borrowed.pth").open("w") as file:
            file.write(sysconfig.get_path("purelib"))
        python = shutil.which("python", path=paths["scripts"])
        subprocess.run([python, *PIP[1:], "install", "-I", *OFFLINE, source], check=True)
        where = subprocess.check_output([python, "-c", "import studio; print(studio.__file__)"])
        assert where.decode().startswith(str(base))
        return shutil.which("speech-studio", path=paths["scripts"])

    return installed


def test_a_wheel_speaks_and_serves_the_page(studio, install, tmp_path):
    subprocess.run([*PIP, "wheel", *OFFLINE, "-w", tmp_path, ROOT], check=True)
    command = install(next(tmp_path.glob("*.whl")))
    listed = json.loads(subprocess.check_output([command, "models", "--json"]))
    assert {model["id"] for model in listed} == {path.stem for path in ROOT.glob("models/*.toml")}
    serve = [command, "--port", "0", "--no-browser"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http\S+", process.stdout.readline())[0]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as web:
                assert "studio-frame" in web.get("/").text
                assert web.get("/studio/assets/js/capture-worklet.js").is_success
                speech = web.post("/v1/audio/speech", json={"input": "Hi.", "preset": "narrator"})
        finally:
            process.terminate()
    (tmp_path / "hi.mp3").write_bytes(speech.content)
    assert decode(tmp_path / "hi.mp3").seconds > 0.3
    assert process.returncode == 0 or os.name == "nt"


def test_a_git_url_brings_the_cards_and_presets(install):
    need(shutil.which("git") and (ROOT / ".git").exists(), "this is not a git checkout")
    command = install(f"git+{ROOT.as_uri()}")
    said = subprocess.check_output([command, "say", "$2", "--preset", "narrator", "--dry-run"])
    assert said.decode().strip() == "Two dollars"
    refused = subprocess.run([command, "say", "Hi", "--voice", "x"], capture_output=True, text=True)
    assert "`speech-studio voices`" in refused.stderr
