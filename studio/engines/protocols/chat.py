"""The protocols of the `chat`, `understand` and `converse` jobs.

Each request carries the whole conversation, so an engine's state is only ever a cache.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.base import Call, Engine


@dataclass(frozen=True)
class Media:
    """The bytes of an image or video file. `mime` is its type, such as `image/png`."""

    data: bytes = field(repr=False)
    mime: str
    # A video's soundtrack, if it has one.
    sound: Audio | None = field(default=None, repr=False)

    @property
    def kind(self) -> str:
        return self.mime.partition("/")[0]


@dataclass(frozen=True)
class Turn:
    """One message. An assistant's turn holds only text, which is partial if it was interrupted."""

    role: Literal["user", "assistant"]
    text: str = ""
    audio: tuple[Audio, ...] = ()
    media: tuple[Media, ...] = ()


@dataclass(frozen=True)
class ChatRequest:
    """`turns` is oldest first and ends with the user's."""

    turns: tuple[Turn, ...]
    # A model that needs a system prompt of its own puts that first.
    system: str = ""
    max_tokens: int = 512
    seed: int | None = None
    # For `converse`: one of the card's voices; empty means its default.
    voice: str = ""
    # Values for the card's controls, such as temperature.
    options: Mapping[str, float] = field(default_factory=dict)

    def messages(self) -> list[dict[str, str]]:
        """The text alone, in the form that chat templates and OpenAI's API share."""
        system = [{"role": "system", "content": self.system}] if self.system else []
        return system + [{"role": turn.role, "content": turn.text} for turn in self.turns]


@dataclass(frozen=True)
class TextDelta:
    """The next part of an answer: whole characters and no special tokens. Parts concatenate."""

    text: str


def cut_short(request: ChatRequest) -> Notice:
    return Notice("answer_cut", f"The answer was cut at its limit of {request.max_tokens} tokens.")


class ChatEngine(Engine, Protocol):
    def chat(self, request: ChatRequest, call: Call) -> Iterator[TextDelta | Notice]:
        """Answer text with text. An answer cut at `max_tokens` ends with a notice."""


class AudioChatEngine(Engine, Protocol):
    def understand(self, request: ChatRequest, call: Call) -> Iterator[TextDelta | Notice]:
        """Answer with text, about audio and whatever media the card accepts."""


class SpokenChatEngine(Engine, Protocol):
    def converse(self, request: ChatRequest, call: Call) -> Iterator[TextDelta | Audio | Notice]:
        """Like `understand`, and also speak the answer. Text and audio may come in any order."""
