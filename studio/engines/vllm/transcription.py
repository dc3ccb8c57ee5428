"""Transcribing a source of any length, several windows in flight."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from studio.engines.base import Call, Progress
from studio.engines.protocols.asr import TranscribeRequest, TranscriptionInfo
from studio.engines.vad.silero import SileroVad, SpeechFrames, VadSegmenter, frames
from studio.engines.vllm.servers import Servers
from studio.engines.vllm.window_transcriber import WindowTranscriber
from studio.text.transcript import Segment, Word
from studio.text.transcript.segments import split_segments

_PAUSE_S = 0.8
# A model that gives no times gets shorter windows, since their edges are then the only true times.
_TIMED_WINDOW_S, _UNTIMED_WINDOW_S = 25.0, 12.0
_PROGRESS_EVERY_S = 60.0


def transcribe(
    servers: Servers, vad: SileroVad, request: TranscribeRequest, call: Call
) -> Iterator[Segment | Progress | TranscriptionInfo]:
    served, segmenter = servers.served, VadSegmenter(vad, _PAUSE_S)
    timed = served.dialect.transcribe == "segments"
    # The windows' own, so that one's failure ends the others without cancelling the caller.
    windows_call = Call()
    reader = WindowTranscriber(servers, request.hints, windows_call)
    running: deque[Future[list[Word]]] = deque()

    def finish(leave: int) -> Iterator[Segment | Progress]:
        while len(running) > leave:
            segments = split_segments(_result(running.popleft(), call))
            yield from (s if request.words else replace(s, words=()) for s in segments)
            yield request.source.progress(segments[-1].end_s if segments else segmenter.seconds)

    with ThreadPoolExecutor(served.in_flight) as pool:
        try:
            for speech in _windows(segmenter, request, timed, call):
                if not len(speech):
                    yield from finish(0)
                    yield request.source.progress(segmenter.seconds)
                    continue
                settling_language = timed and not reader.hints.language
                running.append(pool.submit(reader.words, speech))
                yield from finish(0 if settling_language else served.in_flight - 1)
            yield from finish(0)
        finally:
            windows_call.cancel()
    yield TranscriptionInfo(segmenter.seconds, reader.hints.language)


def _result(future: Future[list[Word]], call: Call) -> list[Word]:
    while True:
        try:
            return future.result(timeout=0.05)
        except TimeoutError:
            call.check()


def _windows(
    segmenter: VadSegmenter, request: TranscribeRequest, timed: bool, call: Call
) -> Iterator[SpeechFrames]:
    """Speech alone, since models invent words for silence. Empty batch are a sign of life."""
    longest = frames(_TIMED_WINDOW_S if timed else _UNTIMED_WINDOW_S)
    speech, last_speech_s = SpeechFrames.empty(), 0.0
    for piece in segmenter.run(request.source.chunks(call)):
        call.check()
        if len(piece):
            speech, last_speech_s = speech + piece, segmenter.seconds
        elif segmenter.seconds - last_speech_s > _PROGRESS_EVERY_S:
            last_speech_s = segmenter.seconds
            yield piece
        while len(speech) > longest:
            cut = speech.best_cut(longest // 2, longest)
            if speech[:cut].has_speech:
                yield speech[:cut]
            speech = speech[cut:]
    if speech.has_speech:
        yield speech
