"""Cutting a live stream into turns, by VAD endpointing or by the client's commits."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from studio.audio.clip import Audio, Samples
from studio.audio.resample import Resampler
from studio.context import Context
from studio.engines.protocols.asr import RATE
from studio.engines.vad.speech import FRAME, frames
from studio.tasks.listen.live import start_captions
from studio.tasks.listen.live_transcript import open_live_transcript
from studio.tasks.listen.options import ListenOptions, ListenPlan, set_up
from studio.tasks.listen.turn_transcriber import Step, Turn, TurnTranscriber
from studio.tasks.listen.vad_client import VADClient
from studio.tasks.studio import Studio

# Once speech has started, it lasts until its probability falls below this share of the threshold.
_HYSTERESIS = 0.6
# Consecutive speech frames needed to start a turn. A click can fool the VAD for one or two.
_ONSET_FRAMES = 3
# Trailing silence sent to the ASR model. More would only trigger another partial decode.
_TAIL_FRAMES = frames(0.16)
# Audio in which the VAD found no speech is buffered this long, in case the client commits it.
_BUFFER_FRAMES = frames(30)


@dataclass(frozen=True)
class Endpointing:
    """A turn starts `prefix_s` before its speech, and ends after `silence_s` of silence."""

    silence_s: float = 0.5
    prefix_s: float = 0.3
    threshold: float = 0.5


class TurnDetector:
    """Call it from one thread. `on_step` is called from several, and turns finish in order."""

    def __init__(self, studio: Studio, on_step: Callable[[Step, Turn], None]) -> None:
        self._studio, self._on_step = studio, on_step
        self._transcriber = TurnTranscriber(
            partial(start_captions, studio, save=False),
            partial(open_live_transcript, studio),
            on_step,
        )
        self._options = ListenOptions()
        self._stored_settings: dict[str, object] | None = None
        self._endpointing: Endpointing | None = None
        self._vad: VADClient | None = None
        self._resampler = Resampler(RATE)
        # `_rest` is the incomplete last frame. `_buffer` has the frames not yet sent to a turn.
        self._rest: Samples = np.zeros(0, np.float32)
        self._buffer: deque[Samples] = deque(maxlen=_BUFFER_FRAMES)
        self._n_samples = self._n_speech = self._n_silence = 0
        self._turn: Turn | None = None

    def configure(
        self, options: ListenOptions, endpointing: Endpointing | None, store: bool, context: Context
    ) -> ListenPlan:
        """Start the workers. The options apply from the next turn on."""
        models, plan = self._studio.models, set_up(self._studio, "live", options, context)
        models.start(plan.card, "live")
        if endpointing and not self._vad:
            self._vad = VADClient(models)
        self._options, self._endpointing = options, endpointing
        self._stored_settings = plan.settings if store else None
        if self._turn and not store:
            self._turn.stored_settings = None
        return plan

    def send(self, audio: Audio) -> None:
        samples = np.concatenate([self._rest, self._resampler.push(audio).samples])
        whole, self._rest = np.split(samples, [len(samples) // FRAME * FRAME])
        rows = whole.reshape(-1, FRAME)
        if self._endpointing and self._vad and len(rows):
            for row, probability in zip(rows, self._vad.probabilities(rows), strict=True):
                self._buffer_frame(row)
                self._detect(probability, self._endpointing)
        else:
            for row in rows:
                self._buffer_frame(row)
                self._forward()

    def commit(self) -> bool:
        """End the turn here. False if there has been no audio since the last one."""
        self._flush()
        if self._buffer:
            self._forward()
        return self._end()

    def clear(self) -> None:
        """Discard the audio since the last turn."""
        self._flush()
        self._buffer.clear()
        self._n_speech = 0
        if turn := self._turn:
            turn.dropped, self._turn = True, None
            self._transcriber.put(turn, None)

    def close(self) -> None:
        """The client has left. Turns that are being stored are still transcribed to their end."""
        self._transcriber.abandon()
        if self._turn and self._turn.stored_settings is not None:
            self.commit()
        self._transcriber.put(None, None)
        if self._vad:
            self._vad.close()

    def _buffer_frame(self, samples: Samples) -> None:
        self._buffer.append(samples)
        self._n_samples += len(samples)

    def _flush(self) -> None:
        if len(rest := np.concatenate([self._rest, self._resampler.flush().samples])):
            self._buffer_frame(rest)
        self._rest = rest[:0]

    def _detect(self, probability: float, endpointing: Endpointing) -> None:
        if self._turn is None:
            self._n_speech = self._n_speech + 1 if probability > endpointing.threshold else 0
            if self._n_speech >= _ONSET_FRAMES:
                while len(self._buffer) > _ONSET_FRAMES + frames(endpointing.prefix_s):
                    self._buffer.popleft()
                self._on_step("started", self._begin())
                self._forward()
            return
        self._n_silence = (
            0 if probability > _HYSTERESIS * endpointing.threshold else self._n_silence + 1
        )
        if self._n_silence <= _TAIL_FRAMES:
            self._forward()
        if self._n_silence >= max(1, frames(endpointing.silence_s)):
            self._turn.end_s = self._n_samples / RATE
            self._on_step("stopped", self._turn)
            self._end()

    def _begin(self) -> Turn:
        start_s = (self._n_samples - sum(map(len, self._buffer))) / RATE
        self._turn, self._n_silence = Turn(self._options, start_s, self._stored_settings), 0
        return self._turn

    def _forward(self) -> None:
        turn = self._turn or self._begin()
        while self._buffer:
            self._transcriber.put(turn, Audio(self._buffer.popleft(), RATE))

    def _end(self) -> bool:
        turn, self._turn, self._n_speech = self._turn, None, 0
        if turn:
            turn.end_s = self._n_samples / RATE
            self._on_step("committed", turn)
            self._transcriber.put(turn, None)
        return turn is not None
