"""The engine interface: what every engine is given, and one small protocol per job.

A job is a generator method that takes a request and a `Call`. The worker runs each call in its own
thread, at most the card's `concurrency` at once, and closes the generator if the caller cancels or
disconnects. Requests and outputs cross the process boundary by pickle.
"""

import queue
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from studio.audio.clip import Audio
from studio.context import Notice
from studio.errors import Cancelled
from studio.runtime.compute import Compute
from studio.text.transcript import Word


def ignore_status(text: str) -> None:
    pass


@dataclass(frozen=True)
class EngineSpec:
    """`folder` holds the card's files; `cache_dir` is for whatever is derived from them."""

    model: str
    folder: Path
    cache_dir: Path
    compute: Compute = field(default_factory=Compute)
    options: Mapping[str, Any] = field(default_factory=dict)
    # An engine that is slow to load calls this to tell the user what it is doing.
    on_status: Callable[[str], None] = ignore_status
    # A second model for the same worker to load, if the card names one.
    companion: "EngineSpec | None" = None


@dataclass(frozen=True)
class Progress:
    """The progress of long work, from 0 to 1. It is also a heartbeat: the worker has not hung."""

    fraction: float
    message: str = ""


@dataclass(frozen=True)
class Timing:
    """Word timestamps from a piece's first sample. Words not yet spoken have zero duration."""

    words: tuple[Word, ...]


class Call:
    """An engine's handle on one request: its cancellation, its streamed input and its notices."""

    def __init__(self, tell: Callable[[Notice], None] = lambda notice: None) -> None:
        # Sends the caller a notice from code that cannot yield one.
        self.tell = tell
        self.cancelled = threading.Event()
        # None marks the end of the input.
        self.inputs: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def cancel(self) -> None:
        self.cancelled.set()
        self.inputs.put(None)

    def check(self) -> None:
        """Raise if the caller has cancelled. Call this during long work between outputs."""
        if self.cancelled.is_set():
            raise Cancelled("Stopped.")

    def feed(self) -> Iterator[Any]:
        """Yield the caller's streamed input, blocking for each item, until it ends."""
        while (item := self.inputs.get()) is not None:
            yield item
        self.check()


@dataclass(frozen=True)
class Reference:
    """A cloned voice. `cache_dir` belongs to this voice and this model, and may not exist yet.

    It holds the result of one enrolment, complete in itself, and selects what `speak` uses. So a
    voice keeps a quick and an extended result by having a folder for each.
    """

    audio: Audio
    transcript: str
    cache_dir: Path
    language: str = ""


@dataclass(frozen=True)
class SpeakRequest:
    """One piece of text within the model's limit, in a stock voice, a blend or a clone."""

    text: str
    voice: str = ""
    blend: Mapping[str, float] = field(default_factory=dict)
    reference: Reference | None = None
    language: str = ""
    speed: float = 1.0
    seed: int | None = None
    instructions: str = ""
    # Values for the card's controls, such as temperature.
    options: Mapping[str, float] = field(default_factory=dict)
    # A listener is waiting, so favour time to first audio over throughput.
    urgent: bool = False
    # Ask for a `Timing` before each chunk of audio, if the engine has word timestamps.
    timed: bool = False


@dataclass(frozen=True)
class Phrase:
    """A few seconds of an actor's recording, and the words said in them."""

    text: str
    audio: Audio


@dataclass(frozen=True)
class PerformRequest:
    """A request for prosody transfer. `voice` has no text, and its language is the recording's."""

    voice: SpeakRequest
    phrases: tuple[Phrase, ...]


# The limits of an extended enrolment, in seconds: of one clip, and of all its clips together.
MAX_CLIP_S = 20
MAX_TRAINING_S = 600


@dataclass(frozen=True)
class TrainingClip:
    """An audio file of one speaker, and exactly the words said in it, in the reference's language.

    Clips of 3 to 15 s that are cut in pauses work best. The engine reads them one at a time, so the
    files must stay until the enrolment ends.
    """

    path: Path
    transcript: str


@dataclass(frozen=True)
class EnrolRequest:
    """A quick enrolment learns from the reference. One with `clips` is extended.

    An extended enrolment learns from the clips alone, so make the reference one of them unless they
    already hold its speech. Only a model whose card has the option `refines` accepts clips.
    """

    reference: Reference
    clips: tuple[TrainingClip, ...] = ()


@dataclass(frozen=True)
class Enrolled:
    """The last output of an extended enrolment, sent once its result is stored."""

    used: tuple[Path, ...]
    # The duration of the clips that were used.
    seconds: float
    # Each other clip, and why it was left out, as a clause such as "it has no pitch".
    dropped: Mapping[Path, str] = field(default_factory=dict)


class Engine(Protocol):
    """Built once per worker, as `Engine(spec)`, which loads the model and warms it up."""

    def describe(self) -> dict[str, str]:
        """The configuration in use: always `device`; perhaps dtype, attention, graphs or notes."""


class TTSEngine(Engine, Protocol):
    def speak(self, request: SpeakRequest, call: Call) -> Iterator[Audio | Notice | Timing]:
        """Yield audio as it is made, with the piece's natural closing pause."""


class G2PEngine(Engine, Protocol):
    def phonemes(self, request: SpeakRequest, call: Call) -> Iterator[str]:
        """Yield one string: the phonemes that `speak` would give the model."""


class Performer(Engine, Protocol):
    def perform(self, request: PerformRequest, call: Call) -> Iterator[Audio | Notice | Progress]:
        """Yield one `Audio` for each phrase, with that phrase's duration and prosody."""


class Enroller(Engine, Protocol):
    def enrol(self, request: EnrolRequest, call: Call) -> Iterator[Progress | Enrolled]:
        """Derive what `speak` needs, into the reference's `cache_dir`.

        The result replaces any earlier one in that folder atomically, at the very end, so the voice
        speaks as before until then, and also after a failure or a cancellation.

        An extended enrolment drops clips that it cannot read or align, clips over `MAX_CLIP_S`, and
        those that come after `MAX_TRAINING_S` are filled. It raises `BadInput` if none is left. It
        saves checkpoints in the folder, and an enrolment of the same audio and transcripts resumes
        from the latest, whether the first was cancelled or killed. Finishing deletes them. To
        abandon them, delete the folder.
        """

    def enrolment_time(self, seconds: float, call: Call) -> Iterator[float]:
        """Yield one estimate of how many seconds an extended enrolment from this much speech takes.

        It times a few training steps, which takes some seconds. Call it in the worker that will
        enrol, since that has its own device and threads.
        """
