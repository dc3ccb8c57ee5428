"""Carrying out what is dictated: typing it, erasing it, sleeping and stopping."""

import json
import urllib.request
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from studio.audio.devices import MUTED, Recorder
from studio.bridges.desktop.typist import Typist
from studio.bridges.dictation.tones import Tone
from studio.bridges.turn_stream import Event, connection_error, tls_context
from studio.running import Address
from studio.text.transcript.dictated_text import MESSAGES, DictatedText, Step

_TONES: dict[str, Tone] = {"asleep": "stop", "awake": "start", "refused": "problem"}
# About five seconds.
_MUTED_TICKS = 25


@dataclass
class Session:
    address: Address
    recorder: Recorder
    text: DictatedText
    # With none, phrases are only shown.
    typist: Typist | None
    show: Callable[[str], None]
    tell: Callable[[str], None]
    play: Callable[[Tone], None]

    def run(self, events: Iterable[Event], should_stop: Callable[[], bool]) -> None:
        n_ticks, stopped = 0, False
        for event in events:
            for notice in event.notices:
                self.tell(notice)
            if event.kind == "text" and not stopped:
                stopped = self.hear(event.text, event.language)
            elif event.kind == "failed":
                self._warn(f"A phrase was lost. {event.text}")
            n_ticks += event.kind == "tick"
            if event.kind == "tick" and n_ticks == _MUTED_TICKS and not self.recorder.has_sound:
                self._warn(MUTED)
            if stopped or should_stop():
                self.recorder.stop()
            if self.typist:
                self.typist.tidy()

    def hear(self, phrase: str, language: str) -> bool:
        """True if the user said to stop."""
        if phrase and self.typist and (cursor := self.typist.cursor()) != "unmoved":
            self.text.commit(keep_context=cursor == "unknown")
        steps = self.text.hear(phrase, language, partial(_vocabulary, self.address))
        for step in steps:
            self._carry_out(step)
        return any(step.kind == "stop" for step in steps)

    def _carry_out(self, step: Step) -> None:
        if step.kind == "write":
            # Shown first, so that the text is not lost if typing fails.
            self.show(step.text)
        if message := MESSAGES.get(step.kind):
            self.tell(message)
        if tone := _TONES.get(step.kind):
            self.play(tone)
        if self.typist:
            self.typist.press("backspace", step.erase)
            self.typist.write(step.text)
            if step.kind == "enter":
                self.typist.press("enter")

    def _warn(self, message: str) -> None:
        self.tell(message)
        self.play("problem")


def _vocabulary(address: Address) -> list[str]:
    request = urllib.request.Request(f"{address.url}/v1/audio/vocabulary", headers=address.headers)
    direct = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls_context(address))
    )
    try:
        with direct.open(request, timeout=30) as reply:
            return list(json.load(reply)["terms"])
    except OSError as error:
        raise connection_error(address, error) from error
