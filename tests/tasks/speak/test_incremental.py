import itertools
import threading

import pytest

from studio.audio.clip import Audio
from studio.context import Context
from studio.errors import BadInput
from studio.tasks.speak.incremental import IncrementalSpeech
from studio.tasks.speak.options import SpeechOptions
from tests.support import wait_until


def test_text_is_spoken_while_it_arrives(scripted_studio):
    studio, heard = scripted_studio(), threading.Event()

    def speech(texts):
        return IncrementalSpeech(studio, SpeechOptions(model="scripted"), texts, Context())

    def tokens():
        yield from ("Ask", " Dr.", " Lee.")
        assert heard.wait(60)
        yield " Then go"

    chunks = iter(both := speech(tokens()))
    first = next(chunks)
    heard.set()
    assert Audio.join([first, *chunks]).seconds == 1
    cues = [(cue.text, cue.start_s) for cue in both.cues]
    assert cues == [(" Ask Dr. Lee.", 0), (" Then go", 0.5)]

    with pytest.raises(ZeroDivisionError):
        list(speech(str(1 / n) for n in (1, 0)))
    for texts, cause in [([], "Nothing to say"), ([b"Hi."], "bytes")]:
        with pytest.raises(BadInput, match=cause):
            list(speech(texts))

    next(endless := iter(speech(itertools.repeat("Dawdle. "))))
    endless.close()
    wait_until(lambda: studio.models.workers()[0].state == "ready")
