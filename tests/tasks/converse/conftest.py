import pytest

from studio.audio.clip import Audio
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from tests.engines.chat.server import answer, chat_server


@pytest.fixture
def chat(studio, monkeypatch):
    """A scripted chat server, which the shared studio uses for the length of a test."""
    with chat_server(answer("Paris.")) as server:
        monkeypatch.setattr(studio.settings, "chat_url", server.url)
        yield server


@pytest.fixture(scope="session")
def spoken_question(studio):
    return Audio.join(speak(studio, SpeechOptions(), "What is the capital of France?"))
