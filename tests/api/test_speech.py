"""OpenAI's speech and model routes, through the official client, on the real Kokoro."""

import base64
import io
import json
import wave

import openai
import pytest

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.tasks.listen.transcribe import transcribe
from tests.support import words

COLOURS = "Red. Green. Blue."


@pytest.fixture(scope="module")
def client(server):
    with openai.OpenAI(base_url=f"{server}/v1", api_key="any", max_retries=0) as client:
        yield client


@pytest.fixture
def hear(studio, tmp_path):
    def heard(data, format):
        (path := tmp_path / "answer").write_bytes(data)
        audio = Audio.from_pcm16(data, 24000) if format == "pcm" else decode(path)
        return words(transcribe(studio, audio, model="whisper-base", language="en").text)

    return heard


def say(speech, text=COLOURS, **options):
    return speech.create(**{"model": "tts-1", "voice": "alloy", "input": text, **options})


@pytest.mark.parametrize(
    ("format", "magic"),
    [("mp3", b"ID3"), ("opus", b"OggS"), ("aac", b"\xff"), ("flac", b"fLaC"), ("pcm", b"")],
)
def test_every_format_holds_the_words(client, hear, format, magic):
    data = say(client.audio.speech, "The door is open.", response_format=format).content
    assert data.startswith(magic)
    assert hear(data, format) == ["the", "door", "is", "open"]


def test_a_streamed_wav_has_one_header_and_every_word(client, hear):
    streaming = client.audio.speech.with_streaming_response
    with say(streaming, response_format="wav", stream_format="audio") as response:
        assert "content-length" not in response.headers
        data = response.read()
    assert data.count(b"RIFF") == 1
    assert hear(data, "wav") == words(COLOURS)


def test_events_hold_the_audio_and_end_with_done(client, hear):
    with say(client.audio.speech.with_streaming_response, stream_format="sse") as response:
        *deltas, done = (json.loads(line[6:]) for line in response.iter_lines() if line)
    assert {delta["type"] for delta in deltas} == {"speech.audio.delta"} and len(deltas) >= 3
    assert done["type"] == "speech.audio.done"
    cues = list({cue["index"]: cue for event in (*deltas, done) for cue in event["cues"]}.values())
    assert "".join(cue["text"] for cue in cues).strip() == COLOURS
    times = [time for cue in cues for time in (cue["start"], cue["end"])]
    assert times == sorted(times) and round(times[-1] / 0.08) == done["usage"]["output_tokens"]
    assert hear(b"".join(base64.b64decode(d["audio"]) for d in deltas), "mp3") == words(COLOURS)


def test_speed_shortens_a_wav_whose_header_is_true(client):
    def seconds(speed):
        data = say(
            client.audio.speech, "The rain fell all day.", response_format="wav", speed=speed
        )
        with wave.open(io.BytesIO(data.content)) as file:
            assert len(file.readframes(10**9)) == 2 * file.getnframes()
            return file.getnframes() / file.getframerate()

    assert 1.25 < seconds(1) / seconds(1.5) < 1.8


def test_unused_instructions_are_owned_up_to(client):
    raw = client.audio.speech.with_raw_response
    response = say(raw, "Hi.", model="gpt-4o-mini-tts", voice="marin", instructions="Whisper.")
    assert response.headers["X-Studio-Model"] == "kokoro"
    assert "takes no instructions" in response.headers["X-Studio-Notice"]


def test_every_stock_voice_name_of_openai_s_means_a_voice(studio):
    from studio.tasks.speak.options import SpeechOptions
    from studio.tasks.speak.prepare import set_up

    names = ["alloy", "ash", "ballad", "coral", "echo", "fable", "nova", "onyx", "sage"]
    names += ["shimmer", "verse", "marin", "cedar"]
    assert len({set_up(studio, SpeechOptions(voice=n)).request.voice for n in names}) == len(names)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"voice": "af_haert"}, 400, "Did you mean 'af_heart'"),
        ({"input": "   "}, 400, "Nothing to say"),
        ({"input": "?!…", "extra_body": {"store": True}}, 400, "Nothing to say"),
        ({"input": "오늘은 날씨가 맑습니다."}, 400, "models pull"),
        ({"input": "word " * 20_001}, 413, "100,000"),
        ({"speed": 4.5}, 400, "from 0.25 to 4"),
        ({"response_format": "midi"}, 400, "response_format"),
        ({"model": "nonesuch"}, 404, "kokoro"),
        ({"model": "whisper-base"}, 400, "cannot speak"),
        ({"extra_body": {"ref_audio": "file:///clip.wav"}}, 400, "/v1/audio/voices"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_come_in_openai_s_shape_before_any_audio(client, options, status, cause):
    with pytest.raises(openai.APIStatusError) as caught:
        say(client.audio.speech, **options)
    assert caught.value.status_code == status
    assert caught.value.type == "invalid_request_error"
    assert cause in caught.value.body["message"]


def test_models_list_ours_and_openai_s_names(client):
    assert {"kokoro", "whisper-base", "tts-1", "whisper-1"} <= {m.id for m in client.models.list()}
    assert client.models.retrieve("kokoro").downloaded
