"""Notes through a real server. Put `llama-server` on PATH, and name a model in GGUF_MODEL."""

import os
import shutil
import socket
import subprocess
from contextlib import suppress

import httpx
import pytest

from studio.context import Context
from studio.tasks.notes.sources import write_and_store
from tests.meeting import SAID, TRANSCRIPT
from tests.support import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def llama_url():
    program, model = shutil.which("llama-server"), os.environ.get("GGUF_MODEL")
    if not (program and model):
        pytest.skip("it needs llama-server on PATH, and an instruction-tuned model in GGUF_MODEL")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "-m", model, "--host", "127.0.0.1", "--port", str(port), "-c", "4096"]

    def ready():
        assert process.poll() is None, "llama-server has exited"
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    with subprocess.Popen([*command, "--parallel", "1"]) as process:
        try:
            wait_until(ready, 300)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()


def test_a_real_model_s_notes_and_answer_cite_the_right_lines(fresh_studio, llama_url):
    studio = fresh_studio(chat_url=llama_url)
    meeting = studio.library.transcripts.add("Launch", TRANSCRIPT, {})
    print((notes := write_and_store(studio, meeting, "", Context())).markdown())
    question = "Who will fix the payment tests, and by when?"
    print((answer := write_and_store(studio, meeting, question, Context())).markdown())
    for item in (*notes.items, *answer.items):
        assert item.quote.startswith(SAID[item.line - 1][1])
    assert any(item.line == 5 for item in notes.items)
    assert any(item.line == 5 for item in answer.items)
