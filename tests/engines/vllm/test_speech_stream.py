"""Our streaming socket, against vLLM-Omni's own handler and schema."""

from itertools import groupby

from studio.api.speech_stream import StreamConfig
from tests.speech_socket import DONE, TONE, speech_socket, text

STREAMED = {"stream_audio": True, "response_format": "pcm", "split_granularity": "sentence"}
CONFIGS = [{}, STREAMED, STREAMED | {"word_timestamps": True, "split_granularity": "clause"}]
SAME = ("type", "utterance_index", "sentence_index", "sentence_text", "format", "total_sentences")


def outline(frames):
    """A sentence may come in any number of chunks."""
    return [next(same) for _, same in groupby(frames, lambda frame: frame["type"])]


def test_the_same_messages_get_the_same_frames(referee, scripted_studio, serve_api):
    api = serve_api(scripted_studio())
    for config in CONFIGS:
        texts = text("Well, it is "), text("late. We "), text("walked."), DONE, text("Go."), DONE
        messages = [TONE | config, *texts, {"type": "session.close"}]
        theirs, defaults = referee("speech_stream", messages)
        with speech_socket(api) as client:
            client.send(*messages)
            ours = client.until("session.done") + client.until("session.done")
        for our, their in zip(outline(ours), outline(theirs), strict=True):
            assert {key: type(our[key]) for key in their} == {k: type(v) for k, v in their.items()}
            assert [our.get(key) for key in SAME] == [their.get(key) for key in SAME]
    given = {key: value for key, value in defaults.items() if value is not None}
    assert StreamConfig(**given) == StreamConfig(speed=1.0)
