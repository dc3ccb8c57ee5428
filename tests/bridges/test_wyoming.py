"""The Wyoming port, through the `wyoming` package, in the order that Home Assistant calls it."""

import asyncio
import socket
import time

import pytest
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.info import Describe, Info
from wyoming.tts import (
    Synthesize,
    SynthesizeChunk,
    SynthesizeStart,
    SynthesizeStop,
    SynthesizeVoice,
)

from studio.audio.clip import Audio
from studio.bridges.wyoming_server import WyomingServer
from studio.errors import BadInput
from studio.tasks.listen.transcribe import transcribe
from tests.listening import MODEL, THURSDAY, TWO_LINES, blocks, scene
from tests.support import wait_until, words


@pytest.fixture(scope="module")
def port(studio):
    server = WyomingServer(studio, 0)
    with server.running():
        yield server.port


def exchange(port, *steps):
    """Send each event. At a name, read up to an event of that type. Returns all that was read."""

    async def talk():
        read = []
        async with AsyncTcpClient("127.0.0.1", port) as client:
            for step in steps:
                if not isinstance(step, str):
                    await client.write_event(step.event())
                while isinstance(step, str) and (not read or read[-1].type != step):
                    read.append(await client.read_event())
                    assert read[-1], read
        return read

    return asyncio.run(talk())


def heard(studio, events):
    chunks = [AudioChunk.from_event(event) for event in events if event.type == "audio-chunk"]
    audio = Audio.join(Audio.from_pcm16(chunk.audio, chunk.rate) for chunk in chunks)
    return words(transcribe(studio, audio, model=MODEL, language="en").text)


def test_a_listed_voice_speaks(studio, port):
    info = Info.from_event(*exchange(port, Describe(), "info"))
    assert {voice.name: voice.languages for voice in info.tts[0].voices}["ff_siwis"] == ["fr"]
    assert "de" in next(model for model in info.asr[0].models if model.name == MODEL).languages
    events = exchange(port, Synthesize(THURSDAY, SynthesizeVoice("bf_emma")), "audio-stop")
    assert events[0].type == "audio-start" and heard(studio, events) == words(THURSDAY)


def test_streamed_text_is_spoken_before_its_end_and_only_once(studio, port):
    first, rest = TWO_LINES.split(" walked")
    opening = SynthesizeStart(), SynthesizeChunk(first[:9]), SynthesizeChunk(first[9:] + " walk")
    closing = SynthesizeChunk(f"ed{rest} 😊"), Synthesize(TWO_LINES), SynthesizeStop()
    events = exchange(port, *opening, "audio-chunk", *closing, "synthesize-stopped")
    marks = [event.type for event in events if event.type != "audio-chunk"]
    assert marks == ["audio-start", "audio-stop", "synthesize-stopped"]
    assert heard(studio, events) == words(TWO_LINES)


def test_speech_is_transcribed_and_not_stored(studio, port):
    before = len(studio.library.transcripts.search())
    chunks = [AudioChunk(16000, 2, 1, b.to_pcm16()) for b in blocks(scene(studio, THURSDAY), 1024)]
    start = Transcribe(MODEL, "en-GB"), AudioStart(16000, 2, 1)
    (answer,) = exchange(port, *start, *chunks, AudioStop(), "transcript")
    assert words(Transcript.from_event(answer).text) == words(THURSDAY)
    assert exchange(port, *start, AudioStop(), "transcript")[0].data["text"] == ""
    assert len(studio.library.transcripts.search()) == before


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ('{"type": "synthesize", "data": {"text": "A.", "voice": {"name": "x"}}}', "no voice"),
        ('{"type": "synthesize", "data": {}}', "lacks a field"),
        ('{"type": "transcribe", "data": {"language": "Klingon"}}', "no language"),
        ('{"type": "audio-chunk", "data": {"rate": 0, "width": 2, "channels": 1}}', "192 kHz"),
        ('{"type": "audio-chunk", "payload_length": 16000000}', "15 MB"),
    ],
)
def test_a_bad_event_gets_an_error_and_the_line_closes(port, line, told):
    with socket.create_connection(("127.0.0.1", port), 60) as caller:
        caller.sendall(f"{line}\n".encode())
        answer = caller.makefile().read()
    assert '"type": "error"' in answer and told in answer


def test_only_listed_addresses_get_in(fresh_studio):
    def admitted(server):
        callers = ["127.0.0.1", "192.0.2.7", "::ffff:192.0.2.7", "192.0.2.200"]
        return [server.verify_request(None, (caller, 1)) for caller in callers]

    with WyomingServer(fresh_studio(), 0) as server:
        assert server.server_address[0] == "127.0.0.1"
        assert admitted(server) == [True, False, False, False]
    with WyomingServer(fresh_studio(wyoming_allow="192.0.2.0/28"), 0) as server:
        assert admitted(server) == [True, True, True, False]
    with pytest.raises(BadInput, match="List addresses"):
        WyomingServer(fresh_studio(wyoming_allow="homeassistant.local"), 0)


def test_with_a_key_even_this_computer_must_be_listed(fresh_studio):
    key = {"api_key": "a long secret"}
    with pytest.raises(BadInput, match="--wyoming-allow 127"):
        WyomingServer(fresh_studio(**key), 0)
    for listed, admitted in (("127.0.0.2", False), ("127.0.0.1", True)):
        with WyomingServer(fresh_studio(wyoming_allow=listed, **key), 0) as server:
            assert server.verify_request(None, ("127.0.0.1", 1)) is admitted
            assert server.callers == [listed]


def test_a_model_that_was_used_stays_loaded(scripted_studio):
    studio = scripted_studio(idle_s=1.5)
    server = WyomingServer(studio, 0)
    with server.running():
        exchange(server.port, Synthesize("Hello.", SynthesizeVoice("tone")), "audio-stop")
        time.sleep(2.5)
        assert studio.models.workers("scripted")
    wait_until(lambda: not studio.models.workers("scripted"))
