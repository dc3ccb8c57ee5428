import io

import pytest
import soundfile
from websockets.exceptions import ConnectionClosed

from tests.speech_socket import DONE, TONE, speech_socket, text
from tests.support import wait_until

LIVE = TONE | {"stream_audio": True, "response_format": "pcm", "split_granularity": "sentence"}


@pytest.fixture
def own(scripted_studio):
    return scripted_studio(max_text_chars=200, max_queue=2)


def audio(frames):
    return b"".join(frame["data"] for frame in frames if frame["type"] == "bytes")


def is_closed(client):
    with pytest.raises(ConnectionClosed):
        client.until("nothing")
    return True


def test_sentences_are_spoken_as_they_come_and_can_be_cancelled(own, serve_api):
    api = serve_api(own)
    with speech_socket(api) as client:
        client.send(LIVE, text("Ask Dr. "), text("Lee. "))
        first = client.until("audio.done")
        assert first[0]["sentence_text"] == "Ask Dr. Lee."
        assert len(audio(first)) == first[-1]["total_bytes"] == 24000

        client.send(text("Refuse this. Now dawdle. Never said. "))
        error, done = client.until("audio.done")[-2:]
        assert (error["message"], done["error"]) == ("This engine refuses that.", True)
        client.until("bytes")
        client.send({"type": "input.cancel"}, text("Next."), DONE)
        *_, done, ended, _ = client.until("input.cancelled")
        assert (done["cancelled"], ended["cancelled"], ended["total_sentences"]) == (True, True, 3)
        start = client.until("session.done")[0]
        assert (start["utterance_index"], start["sentence_text"]) == (1, "Next.")

        client.send(TONE, text("One. "), text("Two."), DONE)
        assert soundfile.info(io.BytesIO(audio(client.until("session.done")))).duration == 1
        client.send(LIVE | {"response_format": "mulaw"}, text("One."), DONE)
        sent = audio(client.until("session.done"))
        request = {"model": "scripted", "input": "One.", "response_format": "mulaw"}
        assert len(sent) == 4000 and sent == api.post("/v1/audio/speech", json=request).content

        client.send(text("Dawdle. "))
        client.until("bytes")
    wait_until(lambda: own.models.workers()[0].state == "ready")


def test_bad_messages_and_limits(own, serve_api):
    api = serve_api(own)
    with speech_socket(api) as client, speech_socket(api) as other:
        client.send(TONE)
        for bad, cause in [
            ([], "object"),
            ({"type": "input.text", "text": 5}, "string"),
            (TONE | {"speaker": "nobody"}, "nobody"),
            (TONE | {"word_timestamps": True}, "stream_audio"),
            (TONE | {"ref_audio": "A" * 100_000}, "/v1/audio/voices"),
        ]:
            client.send(bad)
            assert cause in client.until("error")[-1]["message"]
        with speech_socket(api) as third:
            assert third.until("error")[0]["code"] == "queue_full" and is_closed(third)
        other.send(text("Hello."))
        assert "session.config" in other.until("error")[0]["message"] and is_closed(other)
        client.send(text("word " * 30), text("word " * 30))
        assert client.until("error")[0]["code"] == "too_large" and is_closed(client)
