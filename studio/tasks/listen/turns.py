"""A live stream cut into turns, by its pauses or by its caller."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from studio.audio.clip import Audio, Samples
from studio.audio.resample import Resampler
from studio.engines.protocols.asr import RATE
from studio.engines.vad.silero import FRAME, frames
from studio.tasks.listen.options import ListenOptions, set_up
from studio.tasks.listen.turn_transcriber import Scribe, Step, Turn
from studio.tasks.listen.vad_client import Voicing
from studio.tasks.studio import Studio

# Speech goes on until its chance falls below this share of the threshold.
_GOES_ON = 0.6
# A click can fool the detector for a frame or two.
_ONSET_FRAMES = 3
# The silence that a model hears at the end of a turn. More would only set off another draft.
_TAIL_FRAMES = frames(0.16)
# What a commit can still take of audio in which no speech was found.
_UNCLAIMED_FRAMES = frames(30)


@dataclass(frozen=True)
class PauseRule:
    """A turn has `lead_s` of what came before its speech, and ends after `silence_s`."""

    silence_s: float = 0.5
    lead_s: float = 0.3
    threshold: float = 0.5


class Turns:
    """Call it from one thread. `tell` is called from several, and turns are done in order."""

    def __init__(self, studio: Studio, tell: Callable[[Step, Turn], None]) -> None:
        self._studio, self._tell = studio, tell
        self._scribe = Scribe(studio, tell)
        self._options = ListenOptions()
        self._stored_as: dict[str, object] | None = None
        self._rule: PauseRule | None = None
        self._voicing: Voicing | None = None
        self._resampler = Resampler(RATE)
        # Less than a frame, and before it the frames that no turn has been given yet.
        self._rest: Samples = np.zeros(0, np.float32)
        self._held: deque[Samples] = deque(maxlen=_UNCLAIMED_FRAMES)
        self._n_samples = self._n_loud = self._n_quiet = 0
        self._turn: Turn | None = None

    def configure(self, options: ListenOptions, rule: PauseRule | None, store: bool) -> list[str]:
        """Start what is needed, and return any notices. Options apply from the next turn on."""
        setup = set_up(self._studio, "live", options)
        self._studio.models.start(setup.card, "live")
        if rule and not self._voicing:
            self._voicing = Voicing(self._studio)
        self._options, self._rule = options, rule
        self._stored_as = setup.settings if store else None
        if self._turn and not store:
            self._turn.stored_as = None
        return list(setup.notices)

    def send(self, audio: Audio) -> None:
        samples = np.concatenate([self._rest, self._resampler.push(audio).samples])
        whole, self._rest = np.split(samples, [len(samples) // FRAME * FRAME])
        rows = whole.reshape(-1, FRAME)
        if self._rule and self._voicing and len(rows):
            for row, chance in zip(rows, self._voicing.chances(rows), strict=True):
                self._hold(row)
                self._judge(chance, self._rule)
        else:
            for row in rows:
                self._hold(row)
                self._pass_on()

    def commit(self) -> bool:
        """End the turn here. False if there has been no audio since the last one."""
        self._flush()
        if self._held:
            self._pass_on()
        return self._end()

    def clear(self) -> None:
        """Forget the audio since the last turn."""
        self._flush()
        self._held.clear()
        self._n_loud = 0
        if turn := self._turn:
            turn.dropped, self._turn = True, None
            self._scribe.put(turn, None)

    def close(self) -> None:
        """Nobody listens any more. What is being stored is still heard to its end."""
        self._scribe.abandon()
        if self._turn and self._turn.stored_as is not None:
            self.commit()
        self._scribe.put(None, None)
        if self._voicing:
            self._voicing.close()

    def _hold(self, samples: Samples) -> None:
        self._held.append(samples)
        self._n_samples += len(samples)

    def _flush(self) -> None:
        if len(rest := np.concatenate([self._rest, self._resampler.flush().samples])):
            self._hold(rest)
        self._rest = rest[:0]

    def _judge(self, chance: float, rule: PauseRule) -> None:
        if self._turn is None:
            self._n_loud = self._n_loud + 1 if chance > rule.threshold else 0
            if self._n_loud >= _ONSET_FRAMES:
                while len(self._held) > _ONSET_FRAMES + frames(rule.lead_s):
                    self._held.popleft()
                self._tell("started", self._begin())
                self._pass_on()
            return
        self._n_quiet = 0 if chance > _GOES_ON * rule.threshold else self._n_quiet + 1
        if self._n_quiet <= _TAIL_FRAMES:
            self._pass_on()
        if self._n_quiet >= max(1, frames(rule.silence_s)):
            self._turn.end_s = self._n_samples / RATE
            self._tell("stopped", self._turn)
            self._end()

    def _begin(self) -> Turn:
        start_s = (self._n_samples - sum(map(len, self._held))) / RATE
        self._turn, self._n_quiet = Turn(self._options, start_s, self._stored_as), 0
        return self._turn

    def _pass_on(self) -> None:
        turn = self._turn or self._begin()
        while self._held:
            self._scribe.put(turn, Audio(self._held.popleft(), RATE))

    def _end(self) -> bool:
        turn, self._turn, self._n_loud = self._turn, None, 0
        if turn:
            turn.end_s = self._n_samples / RATE
            self._tell("committed", turn)
            self._scribe.put(turn, None)
        return turn is not None
