"""Transcribing a source of any length with a recogniser that takes one window at a time.

The VAD drops long silences, in which models invent words. What is left is cut at pauses into
windows, and several batches of those are decoded at once.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from studio.context import Notice
from studio.engines.base import Call, Progress
from studio.engines.protocols.asr import TranscribeRequest, TranscriptionInfo
from studio.engines.vad.segmenter import VadSegmenter
from studio.engines.vad.silero import SileroVad
from studio.engines.vad.speech import SpeechFrames, frames
from studio.text.transcript import Segment

# How much of each silence is kept.
_PAUSE_S = 0.8
_PROGRESS_EVERY_S = 60.0

T = TypeVar("T")
Decoding = Callable[[], Sequence[Segment | Notice]]


@dataclass(frozen=True)
class Batching:
    """Windows end at the best pause between two lengths. `parallel` batches run at once."""

    batch_size: int
    parallel: int
    shortest_s: float = 25.0
    longest_s: float = 29.9


class FileDecoder(Protocol):
    """A recogniser's state for one source."""

    @property
    def batching(self) -> Batching: ...

    @property
    def language(self) -> str:
        """The language that was named or has been detected. Empty while it is unknown."""

    def start(self, windows: Sequence[SpeechFrames], call: Call) -> Decoding:
        """Do what later batches depend on, such as detecting the language.

        Return the rest of this batch's work, which another thread will run.
        """


def transcribe(
    decoder: FileDecoder, vad: SileroVad, threads: int, request: TranscribeRequest, call: Call
) -> Iterator[Segment | Progress | Notice | TranscriptionInfo]:
    """`threads` is how many the VAD may use. Each kind of notice is given once."""
    segmenter, batching = VadSegmenter(vad, _PAUSE_S), decoder.batching
    running: deque[Future[Sequence[Segment | Notice]]] = deque()
    spoken_ms: Counter[str] = Counter()
    noticed: set[str] = set()
    # Cancelled when this generator ends, so that one batch's failure stops the others.
    batch_call = Call(call.tell)

    def collect(leave: int) -> Iterator[Segment | Progress | Notice]:
        while running and (len(running) > leave or running[0].done()):
            done_s = 0.0
            for output in _result(running.popleft(), call):
                if isinstance(output, Segment):
                    spoken_ms[output.language] += round(1000 * (output.end_s - output.start_s))
                    done_s = output.end_s
                    yield output if request.words else replace(output, words=())
                elif output.code not in noticed:
                    noticed.add(output.code)
                    yield output
            if done_s:
                yield request.source.progress(done_s)

    speech = segmenter.run(request.source.chunks(call), threads)
    with ThreadPoolExecutor(batching.parallel) as pool, ThreadPoolExecutor(1) as starter:
        try:
            for windows in _batches(speech, segmenter, batching, call):
                if not windows:
                    yield from collect(0)
                    yield request.source.progress(segmenter.seconds)
                    continue
                was_known = bool(decoder.language)
                decoding = _result(starter.submit(decoder.start, windows, batch_call), call)
                running.append(pool.submit(decoding))
                if decoder.language and not was_known:
                    yield TranscriptionInfo(segmenter.seconds, decoder.language)
                yield from collect(batching.parallel)
            yield from collect(0)
        finally:
            batch_call.cancel()
    most_spoken = max(spoken_ms, key=spoken_ms.__getitem__, default="")
    language = request.hints.language or most_spoken or decoder.language
    yield TranscriptionInfo(segmenter.seconds, language)


def _result(future: Future[T], call: Call) -> T:
    """Wait for another thread, unless the caller leaves first."""
    while not wait([future], timeout=0.05).done:
        call.check()
    return future.result()


def _batches(
    pieces: Iterable[SpeechFrames], segmenter: VadSegmenter, batching: Batching, call: Call
) -> Iterator[list[SpeechFrames]]:
    """Batches of windows. A long silence yields empty ones, so that progress is still reported."""
    shortest, longest = frames(batching.shortest_s), frames(batching.longest_s)
    windows: list[SpeechFrames] = []
    speech, last_speech_s = SpeechFrames.empty(), 0.0
    for piece in pieces:
        call.check()
        if len(piece):
            speech, last_speech_s = speech + piece, segmenter.seconds
        elif segmenter.seconds - last_speech_s >= _PROGRESS_EVERY_S:
            last_speech_s = segmenter.seconds
            yield []
        while len(speech) > longest:
            cut = speech[: longest + frames(1)].best_cut(shortest, longest)
            if speech[:cut].has_speech:
                windows.append(speech[:cut])
            speech = speech[cut:]
            if len(windows) == batching.batch_size:
                yield windows
                windows = []
    if speech.has_speech:
        windows.append(speech)
    if windows:
        yield windows
