"""What becomes of turns while the model is behind. Its captioner is one that the test holds up."""

import queue
import threading
from types import SimpleNamespace

import pytest

from studio.audio.clip import Audio
from studio.context import Context
from studio.tasks.listen.live import Caption
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.turns import TurnDetector
from studio.text.transcript import Word
from tests.support import wait_until


@pytest.fixture
def held(fresh_studio, monkeypatch):
    """A turn's text is its prompt, and comes once `release` is set."""
    studio, release, captioners, done = fresh_studio(), threading.Event(), [], queue.SimpleQueue()

    class Captioner:
        seconds, finished, cancelled = 0.0, False, False

        def __init__(self, studio, options, context, save):
            context.on_cancel(self.cancel)
            self.text = options.prompt
            captioners.append(self)

        def send(self, audio):
            pass

        def finish(self):
            self.finished = True

        def cancel(self):
            self.cancelled = True

        def __iter__(self):
            wait_until(lambda: self.cancelled or (self.finished and release.is_set()))
            yield Caption(self.text, "", True, 0, "en", (Word(self.text, 0, 0.1),))

    setup = SimpleNamespace(card=None, settings={}, notices=())
    monkeypatch.setattr("studio.tasks.listen.turns.start_captions", Captioner)
    monkeypatch.setattr("studio.tasks.listen.turns.set_up", lambda *_: setup)
    monkeypatch.setattr(studio.models._workers, "start", lambda *_: None)
    others = set(threading.enumerate())
    turns = TurnDetector(studio, lambda step, turn: step == "done" and done.put(turn.text))
    (scribe,) = set(threading.enumerate()) - others

    def say(text, store):
        turns.configure(ListenOptions(prompt=text), None, store, Context())
        turns.send(Audio.silence(0.1, 16000))
        turns.commit()

    yield SimpleNamespace(
        studio=studio, turns=turns, say=say, release=release, captioners=captioners, done=done
    )
    release.set()
    scribe.join(30)


def test_a_turn_is_stored_only_if_that_was_asked_when_it_was_spoken(held):
    for text, store in [("Before.", False), ("Kept.", True), ("After.", False)]:
        held.say(text, store)
    held.release.set()
    assert [held.done.get(timeout=30) for _ in range(3)] == ["Before.", "Kept.", "After."]
    assert [one.text for one in held.studio.library.transcripts.search()] == ["Kept."]
    held.turns.close()


@pytest.mark.parametrize("store", [False, True])
def test_a_caller_that_leaves_stops_a_committed_turn_unless_it_is_stored(held, store):
    held.say("Long.", store)
    wait_until(lambda: held.captioners and held.captioners[0].finished)
    held.turns.close()
    assert held.captioners[0].cancelled is not store
