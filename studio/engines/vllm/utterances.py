"""Live captions from an offline model: partial results during speech, and finals at pauses."""

from collections.abc import Iterable, Iterator

from studio.engines.base import Call
from studio.engines.protocols.asr import Hints, LiveUpdate
from studio.engines.vad.silero import Detector, Gate, Tape, frames
from studio.engines.vllm.servers import Servers
from studio.engines.vllm.window_transcriber import WindowTranscriber, spaced

_PAUSE_S = 0.6
_DRAFT_EVERY_S = 0.7
_LONGEST_S = 15.0


def listen(servers: Servers, detector: Detector, hints: Hints, call: Call) -> Iterator[LiveUpdate]:
    stream = _UtteranceStream(WindowTranscriber(servers, hints, call), Gate(detector, _PAUSE_S))
    yield LiveUpdate(0.0)
    for audio in call.feed():
        yield from stream.take(stream.gate.push(audio))
        # Skip the partial result if more audio is queued, since it would already be stale.
        yield from stream.report(draft=call.inputs.empty())
    yield from stream.take([*stream.gate.flush(), (Tape.empty(), True)])
    yield LiveUpdate(stream.gate.seconds, language=stream.reader.hints.language)


class _UtteranceStream:
    def __init__(self, reader: WindowTranscriber, gate: Gate) -> None:
        self.reader, self.gate = reader, gate
        self._tape, self._unsettled, self._reported_s = Tape.empty(), "", 0.0

    def take(self, pieces: Iterable[tuple[Tape, bool]]) -> Iterator[LiveUpdate]:
        for piece, paused in pieces:
            self._tape += piece
            while self._tape.seconds > _LONGEST_S:
                cut = self._tape.best_cut(frames(_LONGEST_S / 2), frames(_LONGEST_S))
                yield self._settle(cut, pause=False)
            if paused and len(self._tape):
                yield self._settle(len(self._tape), pause=True)

    def report(self, draft: bool) -> Iterator[LiveUpdate]:
        if self.gate.seconds - self._reported_s < _DRAFT_EVERY_S:
            return
        self._reported_s = self.gate.seconds
        if draft and self._tape.has_speech:
            self._unsettled = spaced(self.reader.text(self._tape))
        yield LiveUpdate(self.gate.seconds, (), self._unsettled, False, self.reader.hints.language)

    def _settle(self, cut: int, pause: bool) -> LiveUpdate:
        spoken, self._tape, self._unsettled = self._tape[:cut], self._tape[cut:], ""
        words = self.reader.words(spoken) if spoken.has_speech else []
        return LiveUpdate(self.gate.seconds, tuple(words), "", pause, self.reader.hints.language)
