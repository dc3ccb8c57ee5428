"""Many callers, a stage that dies, and unloading. These come last for each model."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from studio.audio.clip import Audio
from tests.omni.served import is_sound
from tests.support import is_gone, wait_until


def test_32_callers_at_once(served):
    stages = served.stages()
    with ThreadPoolExecutor(32) as pool:
        assert all(pool.map(served.work, range(32)))
    assert served.stages() == stages


# One model for each kind of pipeline, since this starts the server a second time.
@pytest.mark.models("qwen3-tts-0.6b-customvoice-vllm", "qwen3-omni")
def test_a_server_that_loses_a_stage_is_replaced(served):
    first = served.processes()
    stages = served.stages()
    if "converse" in served.card.jobs:
        # Without its vocoder the server still writes answers, which then fail.
        stages[-1].kill()
        wait_until(lambda: all(is_gone(process.pid) for process in stages))
        assert served.work()
    else:
        # Without its talker the server leaves streams open.
        with ThreadPoolExecutor(1) as pool:
            stages[0].suspend()
            take = pool.submit(Audio.join, served.speech(whole=False))
            wait_until(lambda: served.worker.calls)
            stages[0].kill()
            assert is_sound(take.result())
    assert all(is_gone(process.pid) for process in first)


def test_unloading_leaves_no_process(served):
    processes = served.processes()
    assert len(served.stages()) == len(served.card.options["server"]["stages"])
    served.studio.models.unload(served.card)
    wait_until(lambda: all(is_gone(process.pid) for process in processes))
