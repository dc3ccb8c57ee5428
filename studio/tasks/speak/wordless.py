"""Speech for programs that send a text sentence by sentence, some of which have no words."""

from collections.abc import Iterator

from studio.audio.clip import Audio
from studio.models.selection import Needs
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import plan_speech
from studio.tasks.speak.prepare import prepare
from studio.tasks.speak.speech import Speech, speak
from studio.tasks.studio import Studio
from studio.text.pauses import LONGEST_S, split_pauses
from studio.text.pieces import Wordless

_MOMENT_S = 0.25


class _Pause(Speech):
    def __init__(self, studio: Studio, options: SpeechOptions, text: str, live: bool) -> None:
        plan = plan_speech(studio, options, needs=Needs(real_time=live))
        super().__init__(studio, prepare(studio, plan), text, [], False, True)
        self._pause_s = min(LONGEST_S, sum(seconds for _, seconds in split_pauses(text)))
        self.notices.append("The text has no words or numbers, so this is a moment of silence.")

    def _audio(self) -> Iterator[Audio]:
        return self._silence(self._pause_s or _MOMENT_S)


def speak_or_pause(
    studio: Studio, options: SpeechOptions, text: str, *, keep: bool = False, whole: bool = False
) -> Speech:
    """Like `speak`, but text without words gives silence, unless it is empty or `keep` is set."""
    try:
        return speak(studio, options, text, keep=keep, whole=whole)
    except Wordless:
        if keep or not text.strip():
            raise
        return _Pause(studio, options, text, live=not whole)
