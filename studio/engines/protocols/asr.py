"""The protocols of the `transcribe` and `live` jobs.

All audio here is at `RATE`, and all times count from the start of the file or the stream.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from studio.audio.clip import Audio
from studio.audio.window import LevelProfile, Span
from studio.context import Notice
from studio.engines.base import Call, Engine, Progress
from studio.text.transcript import Segment, Word

RATE = 16000


@dataclass(frozen=True)
class Source:
    """A file or a clip. The worker decodes it as it goes, so length costs no memory."""

    content: Path | Audio
    # The file's name in messages, since its path may be a temporary one.
    name: str | None = None
    # Zero when it is not known.
    seconds: float = 0.0
    # The audio track, counted from 1. None means the file's default track.
    track: int | None = None

    def chunks(self, call: Call) -> Iterator[Audio]:
        if isinstance(self.content, Audio) and self.content.rate == RATE:
            return iter([self.content])
        # Imported late, because the torch engines must load on a machine without codecs.
        from studio.audio.decode import decode_stream
        from studio.audio.resample import resample

        if isinstance(self.content, Audio):
            return iter([resample(self.content, RATE)])
        return decode_stream(self.content, RATE, name=self.name, track=self.track, tell=call.tell)

    def progress(self, done_s: float) -> Progress:
        return Progress(min(1.0, done_s / self.seconds) if self.seconds else 0.0)


@dataclass(frozen=True)
class Hints:
    """What is known about the speech. An engine gives a notice for a hint it cannot use."""

    # A code such as `de`; empty means detect it.
    language: str = ""
    # Names and terms to expect, or the text that came before.
    prompt: str = ""
    # Write English, whatever is spoken.
    translate: bool = False
    # The only codes that detection may choose from; empty means all.
    languages: tuple[str, ...] = ()
    # The user's vocabulary list. It applies to every request, so an engine that cannot use it
    # gives no notice.
    terms: tuple[str, ...] = ()


@dataclass(frozen=True)
class TranscribeRequest:
    source: Source
    hints: Hints = Hints()
    # Fill in `Segment.words`, with each word's times.
    words: bool = False


@dataclass(frozen=True)
class TranscriptionInfo:
    """The last output of `transcribe`. An engine may also give one as soon as it has a language.

    `language` is the one spoken most so far, or empty if the model does not report it.
    """

    seconds: float
    language: str = ""


@dataclass(frozen=True)
class LiveRequest:
    hints: Hints = Hints()
    # How long the model may wait for context before it writes a word; None is its default.
    delay_s: float | None = None


@dataclass(frozen=True)
class LiveUpdate:
    """One step of a stream. There is one at least every second of audio, silence included."""

    # How much of the stream has been processed. The gap to what was sent is the backlog.
    processed_s: float
    # New words that will never change. A piece without a leading space continues the last word.
    final: tuple[Word, ...] = ()
    # The text after the final words, which may still change. It replaces the previous one.
    partial: str = ""
    # The speaker paused after these words, so a line may end here.
    pause: bool = False
    language: str = ""


class Transcriber(Engine, Protocol):
    def transcribe(
        self, request: TranscribeRequest, call: Call
    ) -> Iterator[Segment | Progress | Notice | TranscriptionInfo]:
        """Yield segments in order as they are ready, then one `TranscriptionInfo`."""


class SpeechFinder(Engine, Protocol):
    def regions(self, source: Source, call: Call) -> Iterator[Span | Progress | LevelProfile]:
        """Yield the start and end of each stretch of speech, then the levels of the whole source.

        Gaps under 0.1 s do not end a stretch.
        """


class StreamingTranscriber(Engine, Protocol):
    def live(self, request: LiveRequest, call: Call) -> Iterator[LiveUpdate | Notice]:
        """Transcribe `Audio` of any sizes from `call.feed()`. At its end, all words are final."""
