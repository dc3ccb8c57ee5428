"""Synthesis through a server, with retries that neither lose a finished take nor repeat audio."""

import base64
import random
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from studio.audio.clip import Audio, Samples
from studio.audio.resample import resample_stream
from studio.context import Notice
from studio.engines.base import Call, SpeakRequest
from studio.engines.vllm import bodies
from studio.engines.vllm.answers import SHORTEST_TAKE_S, Cut, completion
from studio.engines.vllm.servers import Server, Servers
from studio.engines.vllm.transport import RetryableError, StatusError, events
from studio.engines.vllm.wav import from_wav
from studio.errors import ModelUnavailable
from studio.text.sentences import break_points

# A byte of text costs MiMo about 0.45 steps of audio and up to 0.3 of text, in any script.
_BYTES_PER_STEP = 1.0
# A retry with the same seed is the same take if no sample differs by more than this.
_SAME_TAKE = 0.01
# At its token limit, Qwen3-TTS Base ends with this error. Only a stream keeps the audio before it.
_NEVER_ENDED = "did not emit codec EOS"


def speak(servers: Servers, request: SpeakRequest, call: Call) -> Iterator[Audio | Notice]:
    steps = servers.served.dialect.max_spoken_steps
    parts = _within(request.text, int(steps * _BYTES_PER_STEP)) if steps else [request.text]
    for text in parts:
        yield from _speak_part(servers, replace(request, text=text), call)


def _within(text: str, n_bytes: int) -> list[str]:
    if len(text.encode()) <= n_bytes:
        return [text]
    at = next(break_points(text), len(text) // 2)
    halves = (text[:at].strip(), text[at:].strip())
    return [part for half in halves if half for part in _within(half, n_bytes)]


def _speak_part(servers: Servers, request: SpeakRequest, call: Call) -> Iterator[Audio | Notice]:
    """A take that is not urgent is buffered until complete, so that a retry can replace it."""
    given: list[Audio] = []
    seed = 0
    for attempt in servers.attempts(call):
        # Always seeded: a retry can then continue a take, and the server's fixed default seed
        # does not make every take the same.
        if not given:
            seed = random.getrandbits(31) if request.seed is None else request.seed
        with attempt as server:
            take = _Take(servers, server, request, seed, call)
            if request.urgent:
                for chunk in _after(take.chunks(), given, servers.served.name):
                    given.append(chunk)
                    yield chunk
            else:
                yield Audio.join(take.chunks())
            if take.capped:
                yield Notice(
                    "speech_cut",
                    f"The model did not finish “{request.text[:40]}”, so it was cut off.",
                )
            return


class _Take:
    def __init__(
        self, servers: Servers, server: Server, request: SpeakRequest, seed: int, call: Call
    ) -> None:
        self._served, self._server = servers.served, server
        self._request, self._seed, self._call = request, seed, call
        self.capped = False

    def chunks(self) -> Iterator[Audio]:
        """The audio at the card's rate, cut at `longest_take_s`. Under 10 ms in all is an error."""
        rate = self._served.sample_rate
        room = round(bodies.longest_take_s(self._request.text, self._request.speed) * rate)
        held: Samples | None = np.zeros(0, np.float32)
        for chunk in resample_stream(self._received(), rate):
            samples = chunk.samples if held is None else np.concatenate([held, chunk.samples])
            if held is not None and len(samples) < SHORTEST_TAKE_S * rate:
                held = samples
                continue
            held = None
            yield Audio(samples[:room], rate)
            if (room := room - len(samples)) <= 0:
                self.capped = True
                return
        if held is not None:
            raise RetryableError("it gave less than 10 ms of audio")

    def _received(self) -> Iterator[Audio]:
        dialect, server, request = self._served.dialect, self._server, self._request
        if dialect.speak == "chat":
            body = bodies.spoken_chat(dialect, request, self._seed)
            for part in completion(server, body, self._call, self._served.sample_rate):
                self.capped |= isinstance(part, Cut)
                if isinstance(part, Audio):
                    yield part
            return
        # The server cannot change the speed of a stream.
        stream = (request.urgent or dialect.task_type == "Base") and request.speed == 1
        body = {"model": server.model, **bodies.speech(dialect, request, self._seed, stream)}
        blocks = server.post(self._call, "audio/speech", json=body)
        deltas = (base64.b64decode(event.get("audio", "")) for event in events(blocks))
        try:
            if body["response_format"] == "pcm":
                yield from (Audio.from_pcm16(delta, self._served.sample_rate) for delta in deltas)
            else:
                yield from from_wav(deltas if stream else blocks)
        except StatusError as error:
            if _NEVER_ENDED not in str(error):
                raise
            self.capped = True


def _after(chunks: Iterator[Audio], given: list[Audio], name: str) -> Iterator[Audio]:
    """Skip the audio that the caller already has. Raise if the retry does not match it."""
    expected = Audio.join(given).samples if given else np.zeros(0, np.float32)
    for chunk in chunks:
        overlap = min(len(expected), len(chunk.samples))
        if not np.allclose(chunk.samples[:overlap], expected[:overlap], atol=_SAME_TAKE):
            break
        expected = expected[overlap:]
        if overlap < len(chunk.samples):
            yield Audio(chunk.samples[overlap:], chunk.rate)
    if len(expected):
        raise ModelUnavailable(
            f"The server for {name} failed partway through a sentence that was already playing. "
            "Try again."
        )
