"""Detecting that a streaming model emits only blank tokens while someone speaks.

Voxtral Realtime can do so for minutes, since each blank makes the next likelier. Resetting its
state fixes that, so its engines restart from the speech that gave no words.
"""

from collections import deque
from itertools import takewhile

from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.vad.segmenter import VadSegmenter
from studio.engines.vad.silero import SileroVad
from studio.engines.vad.speech import FRAME_S

# The model counts as stuck after this much speech without a word. Less is enough at the end of a
# stream, where no delayed word can still come.
_STUCK_S, _STUCK_AT_THE_END_S = 4.0, 1.0
# Only frames with a higher VAD probability count as speech.
_CLEAR = 0.7
_LEAD_IN_S = 0.4
# Older speech is forgotten, so stray sounds do not add up and the audio to keep is bounded.
_MEMORY_S = 30.0


class BlankWatch:
    """Times count from the stream's start. No audio is decoded more than twice."""

    def __init__(self, vad: SileroVad) -> None:
        self._segmenter = VadSegmenter(vad, FRAME_S)
        # The time of each frame of speech since the last word.
        self._speech: deque[float] = deque()
        self._written_s = self._retried_s = 0.0
        self._notices: list[Notice] = []

    def hear(self, audio: Audio) -> None:
        for speech, _ in self._segmenter.push(audio):
            self._speech += (speech.index[speech.probability > _CLEAR] * FRAME_S).tolist()

    def wrote(self, end_s: float) -> None:
        """Record that the model wrote a word that ends at this time."""
        self._give_up(min(end_s - _STUCK_AT_THE_END_S, self._retried_s))
        self._drop(end_s)
        self._written_s = max(self._written_s, end_s)

    def needed_from(self) -> float:
        """The earliest time that `restart` may ask for."""
        first_s = self._speech[0] if self._speech else self._segmenter.seconds
        return max(self._written_s, first_s - _LEAD_IN_S)

    def restart(self, decided_s: float, ended: bool = False) -> float | None:
        """Where to restart if the model is stuck, given that it has decoded up to `decided_s`."""
        self._give_up(min(decided_s - _MEMORY_S, self._retried_s))
        self._drop(decided_s - _MEMORY_S)
        enough = round((_STUCK_AT_THE_END_S if ended else _STUCK_S) / FRAME_S)
        decoded = takewhile(lambda at_s: at_s <= decided_s, self._speech)
        fresh = sum(1 for at_s in decoded if at_s > self._retried_s)
        if fresh >= enough or ended:
            self._give_up(self._retried_s)
        if fresh < enough:
            return None
        self._retried_s = decided_s
        return self.needed_from()

    def notices(self) -> list[Notice]:
        """The notices since the last call, about speech that gave no words twice."""
        new, self._notices = self._notices, []
        return new

    def _drop(self, until_s: float) -> list[float]:
        dropped = []
        while self._speech and self._speech[0] <= until_s:
            dropped.append(self._speech.popleft())
        return dropped

    def _give_up(self, until_s: float) -> None:
        lost = self._drop(until_s)
        if len(lost) * FRAME_S >= _STUCK_AT_THE_END_S:
            self._notices.append(
                Notice(
                    "speech_without_words",
                    f"What sounds like speech from {lost[0]:.0f} s to {lost[-1]:.0f} s gave no "
                    "words, even on a second attempt. Try a Whisper model for that part.",
                )
            )
