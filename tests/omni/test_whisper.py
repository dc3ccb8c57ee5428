"""Whisper tiny, with its real weights, on plain vLLM."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from studio.errors import StudioError
from studio.tasks.listen.transcribe import transcribe
from tests.listening import THURSDAY, TWO_LINES, scene
from tests.omni.environment import PYTHON
from tests.support import is_gone, need_model, wait_until, words

MODEL = "whisper-tiny-vllm"


@pytest.mark.part(MODEL)
def test_transcribe_kill_recover_and_unload(studio, fresh_studio):
    own, audio = fresh_studio(vllm_python=PYTHON, device="cpu"), scene(studio, TWO_LINES)
    need_model(own, MODEL)

    def heard(clip=audio):
        return words(transcribe(own, clip, model=MODEL, language="en").text)

    def family():
        return psutil.Process(own.models.workers(MODEL)[0].pid).children(recursive=True)

    assert heard() == words(TWO_LINES)
    long = scene(studio, *[audio, 1, THURSDAY, 1] * 8)
    undisturbed, first = heard(long), family()
    server = [process for process in first if "--port" in process.cmdline()][-1]
    with ThreadPoolExecutor(1) as pool:
        request = pool.submit(heard, long)
        wait_until(lambda: own.models.workers(MODEL)[0].calls)
        time.sleep(1)
        assert not request.done()
        server.kill()
        # It may be finished on a new server or fail clearly, but it must never come back short.
        with suppress(StudioError):
            assert request.result() == undisturbed
    assert heard() == words(TWO_LINES)
    second = family()
    assert server not in second
    own.models.unload(own.models.card(MODEL))
    wait_until(lambda: all(is_gone(process.pid) for process in first + second))
