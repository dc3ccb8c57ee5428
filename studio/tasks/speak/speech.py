"""Speaking a text of any length as one stream of audio."""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace

from studio.actions import Action
from studio.audio.clip import Audio, silence
from studio.context import Context, Notice
from studio.errors import BadTake, TooLarge
from studio.library.dictionary import Dictionary
from studio.models.facade import Models
from studio.models.selection import Needs
from studio.paths import COMMAND
from studio.tasks.speak.options import SpeechOptions, with_preset
from studio.tasks.speak.plan import SpeechPlan, plan_speech
from studio.tasks.speak.prepare import SpeechSetup, prepare
from studio.tasks.speak.take_recorder import TakeRecorder
from studio.tasks.speak.utterance import Utterance
from studio.tasks.speak.verify import RETAKES, Verifier
from studio.tasks.speak.voice_names import follow_alias
from studio.tasks.studio import Studio
from studio.text.pieces import Piece, preprocess
from studio.text.pieces import prepare as prepare_text
from studio.text.transcript import Segment


def preview(studio: Studio, options: SpeechOptions, text: str) -> tuple[list[Piece], list[Notice]]:
    """What `speak` would say, and its notices or its refusal. Nothing is downloaded or loaded."""
    plan = plan_take(studio, options, text, real_time=False)
    return pieces_of(studio.library.dictionary, plan), plan.warnings + _text_notices(plan)


def speak(
    studio: Studio,
    options: SpeechOptions,
    text: str,
    context: Context | None = None,
    *,
    keep: bool = False,
    whole: bool = False,
) -> "Speech":
    """Check the request and return its stream.

    With `keep`, the finished take is stored. `whole` means that it is not played as it streams.
    """
    # A take that is kept can be played again, so a slow model is acceptable for it.
    plan = plan_take(studio, options, text, real_time=not (whole or keep))
    chosen = with_preset(studio, follow_alias(studio, options)) if keep else None
    return speak_plan(studio, plan, context or Context(), keep=keep, whole=whole, chosen=chosen)


def speak_plan(
    studio: Studio,
    plan: SpeechPlan,
    context: Context,
    *,
    keep: bool = False,
    whole: bool = False,
    chosen: SpeechOptions | None = None,
) -> "Speech":
    # Before `prepare`, so that bad text is refused without waiting for a download or enrolment.
    pieces = pieces_of(studio.library.dictionary, plan)
    setup = prepare(studio, plan, context)
    if setup.plan is not plan:
        pieces = pieces_of(studio.library.dictionary, setup.plan)
    context.notify(*_text_notices(plan))
    recorder = TakeRecorder(studio.library.takes, studio.scratch, context, chosen) if keep else None
    return Speech(studio.models, setup, pieces, context, whole, recorder)


def plan_take(
    studio: Studio, options: SpeechOptions, text: str, real_time: bool, likely_language: str = ""
) -> SpeechPlan:
    if len(text) > (limit := studio.settings.max_text_chars):
        raise TooLarge(
            f"The text has {len(text):,} characters, past the limit of {limit:,} for one take. "
            "The Projects tab takes long texts.",
            Action("hint", f"So does `{COMMAND} say -f FILE`."),
        )
    # JSON and command lines can carry lone surrogates, which no store or tokenizer accepts.
    text = text.encode(errors="ignore").decode()
    return plan_speech(studio, options, text, Needs(real_time=real_time), likely_language)


def _text_notices(plan: SpeechPlan) -> list[Notice]:
    return list(preprocess(plan.text)[1]) if plan.options.normalise else []


def pieces_of(dictionary: Dictionary, plan: SpeechPlan) -> list[Piece]:
    return prepare_text(
        plan.text,
        language=plan.options.language,
        max_chars=plan.card.max_chars,
        normalise=bool(plan.options.normalise),
        dictionary=dictionary.entries(),
    )


class Speech:
    """Iterate it once for the audio. `cues` grows meanwhile."""

    def __init__(
        self,
        models: Models,
        setup: SpeechSetup,
        pieces: list[Piece],
        context: Context,
        whole: bool,
        recorder: TakeRecorder | None = None,
    ) -> None:
        self.setup, self.pieces, self.context = setup, pieces, context
        self.rate = setup.card.sample_rate
        self.cues: list[Segment] = []
        # Set it before iterating, to get word times in the cues if the model gives them.
        self.timed = recorder is not None
        self._models, self._recorder = models, recorder
        self._underway: deque[Utterance] = deque()
        self._n_samples = 0
        self._saying: Segment | None = None

        # Splitting the first sentence for an early start helps only if it is heard at once.
        self._urgent = not (whole or setup.options.proof)
        # A model slower than real time sends whole sentences, so playback never stalls mid-word.
        self._by_sentence = (models.real_time_factor(setup.card) or 0) > 1

    @property
    def take_id(self) -> str | None:
        """The id under which the finished take will be stored, if it will be."""
        return self._recorder.take_id if self._recorder else None

    @property
    def seconds(self) -> float:
        return self._n_samples / self.rate

    def cues_from(self, first: int) -> list[Segment]:
        """The cues from index `first` on, then a partial cue for the sentence being spoken."""
        return self.cues[first:] + ([self._so_far(self._saying)] if self._saying else [])

    def __iter__(self) -> Generator[Audio]:
        with self.context.scope() as context:
            chunks = self._audio(context)
            if self._recorder:
                chunks = self._recorder.record(chunks, self.setup, self.cues)
            yield from chunks

    def _audio(self, context: Context) -> Iterator[Audio]:
        verifier = Verifier(self._models, self.setup, context) if self.setup.options.proof else None
        waiting = deque(self.pieces)
        # One more than the model runs at once, so that it never waits for us.
        window = self._models.concurrency(self.setup.card) + 1

        def start(count: int, urgent: bool = False) -> None:
            while waiting and len(self._underway) < count:
                spoken = waiting.popleft().spoken
                self._underway.append(
                    Utterance(
                        self._models, self.setup, spoken, context, urgent=urgent, timed=self.timed
                    )
                )

        # Until the first sound, nothing else competes for the model.
        start(1 if self._urgent else window, self._urgent)
        for piece in self.pieces:
            context.check()
            yield from self._silence(piece.lead_s)
            self._saying = cue = Segment(f" {piece.written}", self.seconds, self.seconds)
            for chunk in self._said(piece, self._underway[0], verifier):
                start(window)
                self._n_samples += len(chunk.samples)
                yield chunk
            self.cues.append(self._so_far(cue))
            self._saying = None
            self._underway.popleft()
            start(window)
            yield from self._silence(piece.pause_s)

    def _so_far(self, cue: Segment) -> Segment:
        return self._underway[0].with_words(replace(cue, end_s=self.seconds))

    def _said(
        self, piece: Piece, utterance: Utterance, verifier: Verifier | None
    ) -> Iterator[Audio]:
        if verifier is None:
            yield from [utterance.whole()] if self._by_sentence else utterance
            return
        try:
            first = utterance.whole()
        except BadTake:
            utterance.said = ()
            first = verifier.say(piece.spoken, RETAKES + 1)
        audio, verdict = verifier.best(piece.spoken, first, piece.written)
        if audio is not first:
            utterance.said = ()
        if not verdict.passed:
            self.context.notify(verdict.notice())
        yield audio

    def _silence(self, seconds: float) -> Iterator[Audio]:
        for block in silence(seconds, self.rate):
            self._n_samples += len(block.samples)
            yield block
