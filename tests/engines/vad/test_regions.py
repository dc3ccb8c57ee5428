import pytest

from studio.context import Context
from studio.tasks.listen.transcribe import find_speech
from tests.listening import THURSDAY, said, scene, wav


def test_speech_is_found_without_loading_a_recogniser(studio, fresh_studio, tmp_path):
    own, path = fresh_studio(), wav(tmp_path / "a.wav", scene(studio, 2.0, THURSDAY, 2.0))
    regions, _ = find_speech(own.models, path, "a.wav", Context())
    end_s = 2 + said(studio, THURSDAY).seconds
    assert [regions[0][0], regions[-1][1]] == pytest.approx([2, end_s], abs=0.25)
    assert [worker.model for worker in own.models.workers()] == ["voice-detector"]
