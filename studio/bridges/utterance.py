"""Transcribing one utterance from the microphone. Nothing is stored."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from studio.audio.clip import Audio
from studio.audio.devices import MUTED, Recorder
from studio.bridges.turn_stream import turn_stream
from studio.errors import StudioError
from studio.running import Address

# Timeouts for speech to start, and for it to end.
WAIT_S, LONGEST_S = 10, 300


@dataclass
class Utterance:
    text: str = ""
    language: str = ""
    notices: list[str] = field(default_factory=list)


def transcribe_utterance(
    address: Address,
    recorder: Recorder,
    blocks: Iterable[Audio],
    pause_s: float,
    hints: Mapping[str, Any],
) -> Utterance:
    """Transcribe `blocks`, the recorder's audio, until a pause or until the recorder stops.

    A turn with no words, such as a cough, does not count.
    """
    utterance, deadline = Utterance(), time.monotonic() + LONGEST_S
    with turn_stream(address, recorder, blocks, pause_s, hints) as stream:
        for event in stream:
            utterance.notices += event.notices
            if event.kind == "failed":
                raise StudioError(event.text)
            if event.text:
                utterance.text, utterance.language = event.text, event.language
                break
            if event.kind != "tick":
                deadline = time.monotonic() + (LONGEST_S if event.kind == "started" else WAIT_S)
            elif time.monotonic() > deadline:
                recorder.stop()
    if not utterance.text:
        silence = "No speech was heard. Try again." if recorder.has_sound else MUTED
        raise stream.failure or StudioError(silence)
    utterance.notices += [str(stream.failure)] if stream.failure else []
    return utterance
