"""With its models downloaded, the studio tries to reach nothing beyond this computer."""

import os
import subprocess
import sys

import pytest

from tests.privacy.network_watch import attempts, isolated, traced
from tests.support import ROOT, find_chromium, model_folders, need, need_model

# Variables that would hide a fault: the studio must switch reporting off by itself, and a proxy
# on loopback would carry traffic unseen.
_HIDING = ("TELEMETRY", "ANALYTICS", "DO_NOT_TRACK", "OFFLINE", "_PROXY")


def plain_environment(**added):
    kept = {k: v for k, v in os.environ.items() if not any(part in k.upper() for part in _HIDING)}
    return kept | {name: str(value) for name, value in added.items()}


@pytest.mark.timeout(1200)
def test_the_page_and_every_main_job_stay_on_this_computer(
    studio, speaker_model, recordings, tmp_path
):
    namespace = isolated(tmp_path)
    need(find_chromium(), "Chromium is not installed; put it on PATH or set CHROMIUM")
    need_model(studio, "smollm2-135m")
    folders = model_folders(campplus=speaker_model)
    # A few steps of learning run the same code as all of them.
    (cards := tmp_path / "home/models").mkdir(parents=True)
    card = (ROOT / "models/kokoro.toml").read_text(encoding="utf-8")
    (cards / "kokoro.toml").write_text(card.replace("[options]", "[options]\nsteps = 2"), "utf-8")
    script = [sys.executable, "-m", "tests.privacy.main_jobs"]
    subprocess.run(
        [*namespace, *script, tmp_path, recordings / "reader-1.wav"],
        cwd=ROOT,
        env=plain_environment(STUDIO_HOME=tmp_path / "home", STUDIO_MODEL_FOLDERS=folders),
        check=True,
    )
    trace = (tmp_path / "trace").read_text()
    assert "sendto(" in trace, "the server's own replies were not traced"
    assert attempts(trace) == []


def test_a_name_lookup_by_native_code_in_a_child_process_is_noticed(tmp_path):
    lookup = "import ctypes; ctypes.CDLL(None).gethostbyname(b'studio.invalid')"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {lookup!r}])"
    watched = [*isolated(tmp_path), *traced(tmp_path / "trace")]
    subprocess.run([*watched, sys.executable, "-c", parent], check=True)
    assert attempts((tmp_path / "trace").read_text())


@pytest.mark.parametrize(
    ("address", "noticed"),
    [
        ('sin_port=htons(443), sin_addr=inet_addr("192.0.2.1")', True),
        ('sin6_port=htons(443), sin6_flowinfo=htonl(0), inet_pton(AF_INET6, "2001:db8::1")', True),
        ('sin_port=htons(7860), sin_addr=inet_addr("127.0.0.1")', False),
    ],
)
def test_only_loopback_passes_in_a_trace(address, noticed):
    assert bool(attempts(f"7 connect(3, {{sa_family=AF_INET, {address}}}, 16) = -1")) == noticed


def test_onnx_runtime_keeps_no_device_id_or_queue_of_events(tmp_path):
    (home := tmp_path / "home").mkdir()
    script = "import studio, onnxruntime"
    env = plain_environment(HOME=home, XDG_CACHE_HOME=home)
    subprocess.run([*isolated(tmp_path), sys.executable, "-c", script], env=env, check=True)
    assert list(home.iterdir()) == []
