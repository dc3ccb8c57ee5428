"""Transcribing a source of any length, a few windows at a time."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby, islice

from studio.context import Notice
from studio.engines.base import Call, Progress
from studio.engines.protocols.asr import Hints, TranscribeRequest, TranscriptionInfo
from studio.engines.vad.silero import SileroVad, SpeechFrames, VadSegmenter, frames
from studio.engines.whisper import languages
from studio.engines.whisper.reader import Placed, Reader, Window, avg_logprob
from studio.text.language.codes import NAMES
from studio.text.transcript import Segment
from studio.text.transcript.segments import join_words, split_segments

_PAUSE_S = 0.8
# A window ends at the best pause between these lengths.
_SHORTEST_S, _LONGEST_S = 25.0, 29.9
_PROGRESS_EVERY_S = 60.0


def transcribe(
    reader: Reader, vad: SileroVad, request: TranscribeRequest, call: Call
) -> Iterator[Segment | Progress | Notice | TranscriptionInfo]:
    segmenter, hints = VadSegmenter(vad, _PAUSE_S), request.hints
    running: deque[Future[list[Segment | Notice]]] = deque()
    seconds: dict[str, float] = defaultdict(float)
    told = False

    def finish(leave: int) -> Iterator[Segment | Progress | Notice]:
        nonlocal told
        while running and (len(running) > leave or running[0].done()):
            done_s = 0.0
            for output in running.popleft().result():
                if isinstance(output, Segment):
                    seconds[output.language] += output.end_s - output.start_s
                    done_s = output.end_s
                    yield output if request.words else replace(output, words=())
                elif not told:
                    told = True
                    yield output
            if done_s:
                yield request.source.progress(done_s)

    def read(batch: Sequence[SpeechFrames], ready: Sequence[Window]) -> list[Segment | Notice]:
        windows = list(ready)
        for speech in batch[len(ready) :]:
            call.check()
            windows.append(reader.encode(speech))
        how = _as_told if request.hints.language else _as_spoken
        return list(how(reader, windows, hints))

    with ThreadPoolExecutor(reader.backend.parallel) as pool:
        for batch in _batches(segmenter, request, reader.backend.batch_size, call):
            if not batch:
                yield from finish(0)
                yield request.source.progress(segmenter.seconds)
                continue
            ready = []
            if not hints.language:
                ready = list(pool.map(reader.encode, batch))
                hints = replace(hints, language=_most_spoken(reader, ready, hints))
                yield TranscriptionInfo(segmenter.seconds, hints.language)
            running.append(pool.submit(read, batch, ready))
            yield from finish(reader.backend.parallel)
        yield from finish(0)
    yield TranscriptionInfo(
        segmenter.seconds, max(seconds, key=seconds.__getitem__, default=hints.language)
    )


def _batches(
    segmenter: VadSegmenter, request: TranscribeRequest, size: int, call: Call
) -> Iterator[list[SpeechFrames]]:
    """Windows packed with speech. A long silence yields empty batches, as a sign of life."""
    windows: list[SpeechFrames] = []
    speech, last_speech_s = SpeechFrames.empty(), 0.0
    for piece in segmenter.run(request.source.chunks(call)):
        call.check()
        if len(piece):
            speech, last_speech_s = speech + piece, segmenter.seconds
        elif segmenter.seconds - last_speech_s > _PROGRESS_EVERY_S:
            last_speech_s = segmenter.seconds
            yield []
        while speech.seconds > _LONGEST_S:
            cut = speech.best_cut(frames(_SHORTEST_S), frames(_LONGEST_S))
            if speech[:cut].has_speech:
                windows.append(speech[:cut])
            speech = speech[cut:]
            if len(windows) == size:
                yield windows
                windows = []
    if speech.has_speech:
        windows.append(speech)
    if windows:
        yield windows


def _most_spoken(reader: Reader, windows: Sequence[Window], hints: Hints) -> str:
    votes: dict[str, float] = defaultdict(float)
    for window in windows:
        for code, chance in languages.odds(reader, window, hints).items():
            votes[code] += chance * window.speech.speech_s
    return max(votes, key=votes.__getitem__)


def _as_spoken(reader: Reader, windows: Sequence[Window], hints: Hints) -> Iterator[Segment]:
    parts = [part for window in windows for part in languages.divide(reader, window, hints)]
    for code, run in groupby(parts, key=lambda part: part[1]):
        alike = [window for window, _ in run if window.speech.has_speech]
        rows = reader.read(alike, replace(hints, language=code))
        for window, row in zip(alike, rows, strict=True):
            yield from (_segment(window.speech, line, code) for line in _lines(window.speech, row))


def _as_told(reader: Reader, windows: Sequence[Window], hints: Hints) -> Iterator[Segment | Notice]:
    for window, row in zip(windows, reader.read(windows, hints), strict=True):
        lines = _lines(window.speech, row)
        yield from (_segment(window.speech, line, hints.language) for line in lines)
        if hints.translate or not languages.any_foreign(reader, window, hints):
            continue
        for part, code in languages.divide(reader, window, hints):
            if code != hints.language:
                first = int(part.speech.is_speech.argmax())
                minutes, seconds = divmod(int(part.speech.span(first, first + 1)[0]), 60)
                yield Notice(
                    "language_mismatch",
                    f"{NAMES.get(code, code)} seems to be spoken at {minutes}:{seconds:02}, but "
                    f"all was taken for {NAMES[hints.language]}, as asked. Leave out the "
                    "language to have each written as it is spoken.",
                )


def _lines(speech: SpeechFrames, row: Sequence[Placed]) -> list[list[Placed]]:
    rest, segments = iter(row), split_segments([word.word(speech) for word in row])
    return [list(islice(rest, len(segment.words))) for segment in segments]


def _segment(speech: SpeechFrames, line: Sequence[Placed], language: str) -> Segment:
    return replace(
        join_words([word.word(speech) for word in line]),
        language=language,
        avg_logprob=round(avg_logprob(line), 4),
        no_speech_prob=round(line[0].no_speech_prob, 4),
    )
