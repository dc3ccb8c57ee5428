"""Two whole servers attached by URL, one of which is killed in the middle of a project."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psutil
import pytest

from studio.audio.decode import decode
from studio.documents import read_text
from studio.engines.base import Call, ignore_status
from studio.engines.vllm.launcher import LocalServer
from studio.tasks.projects import create_project, render
from studio.tasks.projects.exporting import export
from studio.tasks.speak.options import SpeechOptions
from tests.omni.on_cpu import launch_of, studio_serving
from tests.omni.served import same_sound
from tests.support import wait_until

MODEL, KEY, N_SENTENCES = "qwen3-tts-0.6b-customvoice-vllm", "secret", 24
SCRIPT = " ".join(f"Go {number}." for number in range(N_SENTENCES))


@pytest.fixture
def two_servers(tmp_path):
    with studio_serving(MODEL, tmp_path / "launcher") as studio, ExitStack() as stack:
        launch = launch_of(studio, MODEL)
        servers = [
            stack.enter_context(closing(LocalServer(n, launch, ignore_status))) for n in "AB"
        ]
        for server in servers:
            server.key = KEY
        with ThreadPoolExecutor(2) as pool:
            yield servers, list(pool.map(lambda server: server.url(Call()), servers))


@pytest.mark.part("several-servers")
def test_a_server_killed_mid_project_loses_and_repeats_no_sentence(
    two_servers, fresh_studio, tmp_path
):
    def begin(name, urls):
        studio = fresh_studio(home=tmp_path / name)
        studio.models.attach(studio.models.card(MODEL), urls, KEY)
        options = SpeechOptions(model=MODEL, seed=1, proof=False)
        project = create_project(studio, read_text(SCRIPT), options)
        return studio, project, render(studio, project.id)

    def takes():
        return {row.id: row.take for row in studio.library.projects.rows(project) if row.take}

    def exported(name):
        job.wait()
        export(studio, project.id, tmp_path / f"{name}.wav")
        return decode(tmp_path / f"{name}.wav")

    (victim, _), urls = two_servers
    studio, project, job = begin("both", urls)
    wait_until(lambda: len(takes()) >= N_SENTENCES // 4, 600)
    before = takes()
    for process in psutil.Process(victim._run.supervisor.pid).children(recursive=True):
        process.kill()
    disturbed = exported("both")
    assert f"{urls[0]} failed: it dropped the connection" in studio.models.log_tail(MODEL)
    assert len(before) < len(takes()) == N_SENTENCES and before.items() <= takes().items()

    studio, project, job = begin("one", urls[1:])
    assert same_sound(disturbed, exported("one"))
