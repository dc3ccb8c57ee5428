import re
import socket
import struct
from urllib.parse import urlsplit

import httpx
import openai
import pytest

from studio.audio.clip import Audio
from studio.audio.encode import write_audio
from tests.listening import MODEL, THURSDAY, TWO_LINES, scene, wav
from tests.support import wait_until, words


@pytest.fixture(scope="module")
def audio(server):
    with openai.OpenAI(base_url=f"{server}/v1", api_key="unused", max_retries=0) as client:
        yield client.audio


@pytest.fixture(scope="module")
def clip(studio, tmp_path_factory):
    return wav(tmp_path_factory.mktemp("clip") / "two lines.wav", scene(studio, 1, TWO_LINES, 1))


def test_the_stock_model_name_gives_json(audio, studio, tmp_path):
    file = wav(tmp_path / "a.wav", scene(studio, THURSDAY))
    result = audio.transcriptions.create(model="whisper-1", file=file, temperature=0)
    assert words(result.text) == words(THURSDAY)
    assert result.usage.seconds == 2


def test_text_and_subtitles(audio, clip):
    def ask(format):
        return audio.transcriptions.create(
            model=MODEL, file=clip, language="en", response_format=format
        )

    assert words(ask("text")) == words(TWO_LINES)
    assert re.fullmatch(r"(\d\n00:00:0\d,\d{3} --> 00:00:0\d,\d{3}\n.+\n\n){2}", ask("srt"))
    assert re.fullmatch(r"WEBVTT\n\n(00:00:0\d\.\d{3} --> 00:00:0\d\.\d{3}\n.+\n\n){2}", ask("vtt"))


def test_verbose_json_has_words_only_when_asked(audio, clip):
    ask = {"model": MODEL, "file": clip, "response_format": "verbose_json"}
    plain = audio.transcriptions.create(**ask)
    timed = audio.transcriptions.create(**ask, timestamp_granularities=["word", "segment"])
    for result in (plain, timed):
        type(result).model_validate(result.to_dict())
        assert (result.language, len(result.segments)) == ("english", 2)
        assert result.segments[0].start == pytest.approx(1, abs=0.3)
        assert result.segments[1].end == pytest.approx(result.duration - 1, abs=0.3)
    assert plain.words is None
    assert words(" ".join(word.word for word in timed.words)) == words(TWO_LINES)
    times = [time for word in timed.words for time in (word.start, word.end)]
    assert times == sorted(times)


def test_streaming(audio, clip):
    *deltas, done = audio.transcriptions.create(model=MODEL, file=clip, stream=True)
    assert [event.type for event in deltas] == ["transcript.text.delta"] * 2
    assert (done.type, done.text) == ("transcript.text.done", "".join(e.delta for e in deltas))
    assert words(done.text) == words(TWO_LINES)


def test_a_prompt_decides_a_spelling(audio, studio, tmp_path):
    ask = {"model": MODEL, "file": wav(tmp_path / "a.wav", scene(studio, "Ask Catherine today."))}
    assert "Kathryn" not in audio.transcriptions.create(**ask).text
    assert "Kathryn" in audio.transcriptions.create(**ask, prompt="Kathryn joined the team.").text


@pytest.mark.parametrize("format", ["json", "text", "srt", "vtt", "verbose_json"])
def test_translations(audio, shared, format):
    file = shared / "speech" / "fleurs-es-002.flac"
    result = audio.translations.create(model=MODEL, file=file, response_format=format)
    assert {"people", "the"} <= set(words(getattr(result, "text", result)))
    if format == "verbose_json":
        assert (result.language, result.duration) == ("english", pytest.approx(9.72, abs=0.01))


@pytest.mark.parametrize(
    ("fields", "status", "reason"),
    [
        ({"file": ("notes.wav", b"Not audio at all.")}, 400, "notes.wav is not audio"),
        ({"file": ("notes.wav", b"Not audio at all."), "stream": True}, 400, "is not audio"),
        ({"file": ("empty.mp3", b"")}, 400, "empty.mp3 is empty"),
        ({"model": "nothing"}, 404, "nothing"),
        ({"model": "kokoro"}, 400, "cannot transcribe"),
        ({"language": "xx"}, 400, "no language 'xx'"),
        ({"language": "yue", "stream": True}, 400, "does not know the language"),
        ({"response_format": "docx"}, 400, "response_format"),
        ({"response_format": "srt", "stream": True}, 400, "can be streamed"),
        ({"timestamp_granularities": ["word"]}, 400, "verbose_json"),
        ({"prompt": "x" * 5000}, 413, "Shorten it"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_errors_have_openais_shape_and_leave_no_file(audio, clip, studio, fields, status, reason):
    before = set(studio.scratch.folder.iterdir())
    with pytest.raises(openai.APIStatusError) as raised:
        audio.transcriptions.create(**{"model": MODEL, "file": clip, **fields})
    assert raised.value.status_code == status
    assert reason in raised.value.body["message"]
    wait_until(lambda: set(studio.scratch.folder.iterdir()) <= before)


def test_a_file_past_the_longest_duration_is_refused_unread(audio, tmp_path):
    data = bytearray(wav(tmp_path / "a.flac", Audio.silence(1, 16000)).read_bytes())
    # FLAC's header counts the samples here.
    struct.pack_into(">I", data, 22, 13 * 3600 * 16000)
    with pytest.raises(openai.APIStatusError, match="limit of 12 hours") as raised:
        audio.transcriptions.create(model=MODEL, file=("long.flac", bytes(data)))
    assert raised.value.status_code == 413


def test_a_caller_that_leaves_frees_the_worker(studio, server, tmp_path):
    file = wav(tmp_path / "long.wav", scene(studio, *[TWO_LINES] * 400))
    request = httpx.Request(
        "POST", server, data={"model": MODEL}, files={"file": file.read_bytes()}
    )
    headers = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    address = urlsplit(server)

    def busy():
        return any(w.calls for w in studio.models.workers(MODEL) if w.lane == "main")

    with socket.create_connection((address.hostname, address.port)) as caller:
        caller.sendall(f"POST /v1/audio/transcriptions HTTP/1.1\r\n{headers}\r\n".encode())
        caller.sendall(request.read())
        wait_until(busy)
    # The whole file, of nearly half an hour, would take minutes.
    wait_until(lambda: not busy(), 45)


def test_lost_sound_reaches_the_caller_as_a_notice(studio, server, tmp_path):
    sound = scene(studio, THURSDAY, 1, TWO_LINES)
    write_audio(path := tmp_path / "cut.flac", [sound], "flac", sound.rate)
    file = {"file": ("cut.flac", path.read_bytes()[: path.stat().st_size // 2])}
    url = f"{server}/v1/audio/transcriptions"
    reply = httpx.post(url, files=file, data={"model": MODEL}, timeout=300, trust_env=False)
    assert "cut.flac is missing or damaged from" in reply.headers["X-Studio-Notice"]
