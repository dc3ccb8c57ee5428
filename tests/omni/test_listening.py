"""Transcription, of files and live."""

import pytest

from studio.audio.decode import decode
from tests.omni.served import recording


@pytest.mark.jobs("transcribe")
def test_a_transcript_follows_the_recording(served):
    one, other = (served.transcribe(recording(number)).text for number in (2, 5))
    assert one and other and one != other


@pytest.mark.jobs("live")
def test_live_captions_follow_the_recording(served):
    one, other = (served.caption(decode(recording(number))) for number in (2, 5))
    assert one and other and one != other
