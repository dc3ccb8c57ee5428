"""Parakeet's part in transcribing a file."""

from collections.abc import Sequence

from studio.engines.asr.long_form import Batching, Decoding
from studio.engines.asr.words import DecodedWord, to_segments
from studio.engines.base import Call
from studio.engines.parakeet.languages import LANGUAGES, Router
from studio.engines.vad.speech import SpeechFrames
from studio.text.transcript import Segment

# A window costs in proportion to its length, so there is no need to fill it. The wide range
# finds better pauses.
_SHORTEST_S, _LONGEST_S = 15.0, 29.0


class ParakeetFile:
    def __init__(self, router: Router) -> None:
        backend = router.parakeet.backend
        self.batching = Batching(backend.batch_size, backend.parallel, _SHORTEST_S, _LONGEST_S)
        self.language = router.hints.language
        self._router = router

    def start(self, windows: Sequence[SpeechFrames], call: Call) -> Decoding:
        router = self._router
        done: list[list[DecodedWord]] = []
        if not self.language:
            done = router.parakeet.transcribe(windows[:1])
            self.language = router.identify(windows[0], done[0])

        def decode() -> list[Segment]:
            call.check()
            rows: Sequence[list[DecodedWord] | None] = [None] * len(windows)
            if self.language in LANGUAGES:
                rows = done + router.parakeet.transcribe(windows[len(done) :])
            segments = []
            for speech, words in zip(windows, rows, strict=True):
                call.check()
                for passage in router.passages(speech, words, self.language):
                    segments += to_segments(speech, passage.words, passage.language)
            return segments

        return decode
