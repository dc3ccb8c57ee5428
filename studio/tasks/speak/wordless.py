"""Speech for programs that send a text sentence by sentence, some of which have no words."""

from collections.abc import Iterator

from studio.audio.clip import Audio
from studio.context import Context, Notice
from studio.models.facade import Models
from studio.models.selection import Needs
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import plan_speech
from studio.tasks.speak.prepare import SpeechSetup, prepare
from studio.tasks.speak.speech import Speech, speak
from studio.tasks.studio import Studio
from studio.text.pauses import LONGEST_S, split_pauses
from studio.text.pieces import Wordless

_MOMENT_S = 0.25


class _Pause(Speech):
    def __init__(self, models: Models, setup: SpeechSetup, text: str, context: Context) -> None:
        super().__init__(models, setup, [], context, whole=True)
        self._pause_s = min(LONGEST_S, sum(seconds for _, seconds in split_pauses(text)))
        message = "The text has no words or numbers, so this is a moment of silence."
        context.notify(Notice("no_words", message))

    def _audio(self, context: Context) -> Iterator[Audio]:
        return self._silence(self._pause_s or _MOMENT_S)


def speak_or_pause(
    studio: Studio,
    options: SpeechOptions,
    text: str,
    context: Context,
    *,
    keep: bool = False,
    whole: bool = False,
) -> Speech:
    """Like `speak`, but text without words gives silence, unless it is empty or `keep` is set."""
    try:
        return speak(studio, options, text, context, keep=keep, whole=whole)
    except Wordless:
        if keep or not text.strip():
            raise
        plan = plan_speech(studio, options, needs=Needs(real_time=not whole))
        return _Pause(studio.models, prepare(studio, plan, context), text, context)
