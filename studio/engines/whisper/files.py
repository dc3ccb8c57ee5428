"""Transcribing a source of any length, a few windows at a time."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from studio.engines.base import Call, Progress
from studio.engines.listening import Heard, Hints, TranscribeRequest
from studio.engines.vad import Detector, Gate, Tape, frames
from studio.engines.whisper.reader import Batch, Reader
from studio.text.segments import split_segments
from studio.text.transcript import Segment

_PAUSE_S = 0.8
# A window ends at the best pause between these lengths.
_SHORTEST_S, _LONGEST_S = 16.0, 25.0
_PROGRESS_EVERY_S = 60.0


def transcribe(
    reader: Reader, detector: Detector, request: TranscribeRequest, call: Call
) -> Iterator[Segment | Progress | Heard]:
    gate, hints = Gate(detector, _PAUSE_S), request.hints
    running: deque[Future[list[Segment]]] = deque()

    def finish(leave: int) -> Iterator[Segment | Progress]:
        while len(running) > leave:
            segments = running.popleft().result()
            yield from (s if request.words else replace(s, words=()) for s in segments)
            yield request.source.progress(segments[-1].end_s if segments else gate.seconds)

    with ThreadPoolExecutor(reader.backend.parallel) as pool:
        for tapes in _batches(gate, request, reader.backend.batch_size, call):
            if not tapes:
                yield from finish(0)
                yield request.source.progress(gate.seconds)
                continue
            batch = None
            if not hints.language:
                batch = reader.encode(tapes)
                votes = reader.languages(batch)
                hints = replace(hints, language=max(votes, key=votes.__getitem__))
                yield Heard(gate.seconds, hints.language)
            running.append(pool.submit(_segments, reader, tapes, batch, hints))
            yield from finish(reader.backend.parallel - 1)
        yield from finish(0)
    yield Heard(gate.seconds, hints.language)


def _batches(gate: Gate, request: TranscribeRequest, size: int, call: Call) -> Iterator[list[Tape]]:
    """Windows packed with speech. A long silence yields empty batches, as a sign of life."""
    windows: list[Tape] = []
    tape, last_speech_s = Tape.empty(), 0.0
    for piece in gate.run(request.source.chunks(call)):
        call.check()
        if len(piece):
            tape, last_speech_s = tape + piece, gate.seconds
        elif gate.seconds - last_speech_s > _PROGRESS_EVERY_S:
            last_speech_s = gate.seconds
            yield []
        while tape.seconds > _LONGEST_S:
            cut = tape.best_cut(frames(_SHORTEST_S), frames(_LONGEST_S))
            if tape[:cut].has_speech:
                windows.append(tape[:cut])
            tape = tape[cut:]
            if len(windows) == size:
                yield windows
                windows = []
    if tape.has_speech:
        windows.append(tape)
    if windows:
        yield windows


def _segments(
    reader: Reader, tapes: Sequence[Tape], batch: Batch | None, hints: Hints
) -> list[Segment]:
    rows = reader.read(batch or reader.encode(tapes), hints)
    return [
        segment
        for tape, row in zip(tapes, rows, strict=True)
        for segment in split_segments([word.word(tape) for word in row])
    ]
