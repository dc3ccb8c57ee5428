"""Answers in text and speech, through chat completions."""

import base64
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace

from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.base import Call
from studio.engines.protocols.chat import ChatRequest, TextDelta, cut_short
from studio.engines.vllm import bodies
from studio.engines.vllm.servers import Server, Servers
from studio.engines.vllm.transport import StatusError, events
from studio.errors import BadInput, ModelUnavailable

SHORTEST_TAKE_S = 0.01
_SPECIAL = re.compile(r"<\|\w+\|>")
# How the server's frame samplers fail, with a 500, on a video of one frame.
_ONE_FRAME = re.compile(r"division by zero|larger than temporal_factor")


class Cut:
    """Marks an answer that reached its token limit."""


def completion(
    server: Server, body: bodies.Body, call: Call, rate: int
) -> Iterator[TextDelta | Audio | Cut]:
    """Stream one chat completion. `rate` is the sample rate if the server states none."""
    cut = False
    for event in events(
        server.post(call, "chat/completions", json={"model": server.model, **body})
    ):
        cut |= (event.get("usage") or {}).get("completion_tokens", 0) >= body["max_tokens"]
        for choice in event["choices"]:
            content = (choice.get("delta") or {}).get("content") or ""
            if event.get("modality") == "audio":
                rate = (choice.get("audio_metadata") or {}).get("sample_rate_hz") or rate
                if content:
                    yield Audio.from_pcm16(base64.b64decode(content), rate)
                continue
            cut |= choice.get("finish_reason") == "length"
            if text := _SPECIAL.sub("", content):
                yield TextDelta(text)
    if cut:
        yield Cut()


def answer(
    servers: Servers, request: ChatRequest, call: Call, spoken: bool
) -> Generator[TextDelta | Audio | Notice]:
    """Retries only before the first output, since a second answer would differ from the first."""
    served = servers.served
    body = bodies.answer(served.dialect, request, spoken)
    begun, spoken_s = False, 0.0
    # A server whose talker or vocoder has died still writes the text, and fails only after it.
    for attempt in servers.attempts(call, check_health=spoken):
        with attempt as server, _video_faults(request, served.name):
            for part in completion(server, body, call, served.sample_rate):
                begun = True
                spoken_s += part.seconds if isinstance(part, Audio) else 0
                limited = replace(request, max_tokens=body["max_tokens"])
                yield cut_short(limited) if isinstance(part, Cut) else part
            if spoken and spoken_s < SHORTEST_TAKE_S:
                yield Notice(
                    "no_speech",
                    f"{served.name} gave no speech for this answer. Ask again to hear it.",
                )
            if (longest_s := served.dialect.longest_speech_s) and spoken_s >= longest_s - 0.5:
                yield Notice(
                    "speech_cut",
                    f"{served.name} speaks for {longest_s:.0f} s at most, so the rest of the "
                    "answer is only written. Another model's voice would speak all of it.",
                )
            return
        if begun:
            raise ModelUnavailable(
                f"The server for {served.name} failed partway through its answer. Ask again."
            )


@contextmanager
def _video_faults(request: ChatRequest, name: str) -> Iterator[None]:
    try:
        yield
    except StatusError as error:
        kinds = {media.kind for turn in request.turns for media in turn.media}
        if "video" in kinds and _ONE_FRAME.search(str(error)):
            raise BadInput(
                f"{name} needs a video of at least two frames. Attach a longer one, or an image."
            ) from error
        raise
