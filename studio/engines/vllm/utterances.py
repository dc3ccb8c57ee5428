"""Live captions from an offline model: partial results during speech, and finals at pauses."""

from collections.abc import Iterable, Iterator

from studio.engines.base import Call
from studio.engines.protocols.asr import Hints, LiveUpdate
from studio.engines.vad.silero import SileroVad, SpeechFrames, VadSegmenter, frames
from studio.engines.vllm.servers import Servers
from studio.engines.vllm.window_transcriber import WindowTranscriber, spaced

_PAUSE_S = 0.6
_DRAFT_EVERY_S = 0.7
_LONGEST_S = 15.0


def listen(servers: Servers, vad: SileroVad, hints: Hints, call: Call) -> Iterator[LiveUpdate]:
    stream = _UtteranceStream(WindowTranscriber(servers, hints, call), VadSegmenter(vad, _PAUSE_S))
    yield LiveUpdate(0.0)
    for audio in call.feed():
        yield from stream.take(stream.segmenter.push(audio))
        # Skip the partial result if more audio is queued, since it would already be stale.
        yield from stream.report(draft=call.inputs.empty())
    yield from stream.take([*stream.segmenter.flush(), (SpeechFrames.empty(), True)])
    yield LiveUpdate(stream.segmenter.seconds, language=stream.reader.hints.language)


class _UtteranceStream:
    def __init__(self, reader: WindowTranscriber, segmenter: VadSegmenter) -> None:
        self.reader, self.segmenter = reader, segmenter
        self._speech, self._partial, self._reported_s = SpeechFrames.empty(), "", 0.0

    def take(self, pieces: Iterable[tuple[SpeechFrames, bool]]) -> Iterator[LiveUpdate]:
        for piece, paused in pieces:
            self._speech += piece
            while self._speech.seconds > _LONGEST_S:
                cut = self._speech.best_cut(frames(_LONGEST_S / 2), frames(_LONGEST_S))
                yield self._settle(cut, pause=False)
            if paused and len(self._speech):
                yield self._settle(len(self._speech), pause=True)

    def report(self, draft: bool) -> Iterator[LiveUpdate]:
        if self.segmenter.seconds - self._reported_s < _DRAFT_EVERY_S:
            return
        self._reported_s = self.segmenter.seconds
        if draft and self._speech.has_speech:
            self._partial = spaced(self.reader.text(self._speech))
        yield LiveUpdate(
            self.segmenter.seconds, (), self._partial, False, self.reader.hints.language
        )

    def _settle(self, cut: int, pause: bool) -> LiveUpdate:
        spoken, self._speech, self._partial = self._speech[:cut], self._speech[cut:], ""
        words = self.reader.words(spoken) if spoken.has_speech else []
        return LiveUpdate(
            self.segmenter.seconds, tuple(words), "", pause, self.reader.hints.language
        )
