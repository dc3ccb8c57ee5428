"""Speaking a text while it is still arriving, such as a chat model's answer."""

import queue
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace

from studio.audio.clip import Audio
from studio.audio.resample import resample_stream
from studio.context import Context, Notice
from studio.errors import BadInput
from studio.models.selection import Needs
from studio.tasks.read_ahead import ReadAhead
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import plan_speech
from studio.tasks.speak.prepare import SpeechSetup, prepare
from studio.tasks.speak.speech import Speech, plan_take, speak_plan
from studio.tasks.speak.take_recorder import TakeRecorder
from studio.tasks.speak.wordless import speak_or_pause
from studio.tasks.studio import Studio
from studio.text.pieces import Wordless
from studio.text.sentence_feed import QUIET_S, SentenceFeed
from studio.text.transcript import Segment

# Enough that playback has no gaps, and little enough that endless text needs no more memory.
_TEXTS_AHEAD, _CHUNKS_AHEAD = 4096, 8


class SentenceSpeaker:
    """Speaks the sentences of one text in turn. Making one checks the options and loads the model.

    A sentence that is too short to show its language is taken to be in that of the one before.
    """

    def __init__(self, studio: Studio, options: SpeechOptions, context: Context) -> None:
        self._studio, self._options, self._language = studio, options, ""
        plan = plan_speech(studio, options, needs=Needs(real_time=True))
        self.setup = prepare(studio, plan, context)
        studio.models.start(self.setup.card)

    def speak(self, text: str, context: Context, *, whole: bool = False) -> Speech:
        plan = plan_take(self._studio, self._options, text, True, self._language)
        try:
            speech = speak_plan(self._studio, plan, context, whole=whole)
        except Wordless:
            return speak_or_pause(self._studio, self._options, text, context)
        self._language = speech.setup.options.language
        return speech


class IncrementalSpeech:
    """Iterate it once for the audio, which is all at one rate. `cues` grows meanwhile.

    `texts` is read in another thread, and its items are joined as they are. With `keep`, the whole
    is stored as one take.
    """

    def __init__(
        self,
        studio: Studio,
        options: SpeechOptions,
        texts: Iterable[str],
        context: Context,
        *,
        keep: bool = False,
    ) -> None:
        self._studio, self._texts, self._context = studio, texts, context
        self._speaker = SentenceSpeaker(studio, options, context)
        self._recorder = (
            TakeRecorder(studio.library.takes, studio.scratch, context) if keep else None
        )
        # The first sentence's, once there is one.
        self.setup = self._speaker.setup
        self.rate = self.setup.card.sample_rate
        self.cues: list[Segment] = []
        self.seconds = 0.0
        self._kept_text = ""

    def __iter__(self) -> Generator[Audio]:
        with self._context.scope() as context:
            chunks: Iterator[Audio] = ReadAhead(self._audio(context), context, _CHUNKS_AHEAD)
            if self._recorder:
                chunks = self._recorder.record(chunks, self.setup, self.cues, self._whole_setup)
            yield from chunks

    def _audio(self, context: Context) -> Iterator[Audio]:
        for sentence in _sentences(ReadAhead(self._texts, context, _TEXTS_AHEAD)):
            speech = self._speaker.speak(sentence, context)
            speech.timed = self._recorder is not None
            self.setup = self.setup if self.seconds else speech.setup
            yield from resample_stream(speech, self.rate)
            self.cues += (_later(cue, self.seconds) for cue in speech.cues)
            self.seconds += speech.seconds
            self._keep(sentence)
        if not self.seconds:
            raise Wordless("Nothing to say: the text has no words or numbers.")

    def _keep(self, sentence: str) -> None:
        if not (self._recorder and self._recorder.take_id):
            return
        self._kept_text = f"{self._kept_text} {sentence}".lstrip()
        if len(self._kept_text) > (limit := self._studio.settings.max_text_chars):
            self._recorder.take_id = None
            message = f"The text is past {limit:,} characters, so it is not kept in the library."
            self._context.notify(Notice("not_stored", message))

    def _whole_setup(self) -> SpeechSetup:
        return replace(self.setup, plan=replace(self.setup.plan, text=self._kept_text))


def _sentences(texts: ReadAhead[str]) -> Iterator[str]:
    feed = SentenceFeed(skip_code=False)
    while True:
        try:
            text = texts.get(QUIET_S)
        except queue.Empty:
            yield from feed.settle()
            continue
        except StopIteration:
            yield from feed.flush()
            return
        if not isinstance(text, str):
            raise BadInput(f"The text must come as strings, not as {type(text).__name__}.")
        yield from feed.push(text)


def _later(cue: Segment, by_s: float) -> Segment:
    words = tuple(replace(w, start_s=w.start_s + by_s, end_s=w.end_s + by_s) for w in cue.words)
    return replace(cue, start_s=cue.start_s + by_s, end_s=cue.end_s + by_s, words=words)
