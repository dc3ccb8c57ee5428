"""Speaking a text of any length as one stream of audio."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import soundfile

from studio.audio.clip import Audio, silence
from studio.audio.encode import SYNTHETIC
from studio.errors import BadTake, Cancelled, StorageError, TooLarge
from studio.library.store import new_id
from studio.models.selection import Needs
from studio.paths import COMMAND
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import SpeechPlan, plan_speech
from studio.tasks.speak.prepare import SpeechSetup, prepare
from studio.tasks.speak.utterance import Utterance
from studio.tasks.speak.verify import RETAKES, Verifier
from studio.tasks.studio import Studio
from studio.text.pieces import Piece, preprocess
from studio.text.pieces import prepare as prepare_text
from studio.text.transcript import Segment


def preview(studio: Studio, options: SpeechOptions, text: str) -> tuple[list[Piece], list[str]]:
    """What `speak` would say, and its notices or its refusal. Nothing is downloaded or loaded."""
    plan = _plan(studio, options, text, real_time=False)
    return _pieces(studio, plan), plan.warnings + _text_notices(plan)


def speak(
    studio: Studio, options: SpeechOptions, text: str, *, keep: bool = False, whole: bool = False
) -> "Speech":
    """Check the request and return its stream.

    With `keep`, the finished take is stored. `whole` means that it is not played as it streams.
    """
    # A take that is kept can be played again, so a slow model is acceptable for it.
    plan = _plan(studio, options, text, real_time=not (whole or keep))
    # Before `prepare`, so that bad text is refused without waiting for a download or enrolment.
    pieces = _pieces(studio, plan)
    setup = prepare(studio, plan)
    if setup.plan is not plan:
        pieces = _pieces(studio, setup.plan)
    setup = replace(setup, notices=(*setup.notices, *_text_notices(plan)))
    return Speech(studio, setup, plan.text, pieces, keep, whole)


def _plan(studio: Studio, options: SpeechOptions, text: str, real_time: bool) -> SpeechPlan:
    if len(text) > (limit := studio.settings.max_text_chars):
        raise TooLarge(
            f"The text has {len(text):,} characters, past the limit of {limit:,} for one take. "
            f"The Script tab takes long texts. So does `{COMMAND} say -f FILE`."
        )
    # JSON and command lines can carry lone surrogates, which no store or tokenizer accepts.
    text = text.encode(errors="ignore").decode()
    return plan_speech(studio, options, text, Needs(real_time=real_time))


def _text_notices(plan: SpeechPlan) -> list[str]:
    return list(preprocess(plan.text)[1]) if plan.options.normalise else []


def _pieces(studio: Studio, plan: SpeechPlan) -> list[Piece]:
    return prepare_text(
        plan.text,
        language=plan.options.language,
        max_chars=plan.card.max_chars,
        normalise=bool(plan.options.normalise),
        dictionary=studio.library.dictionary.entries(),
    )


class Speech:
    """Iterate it once for the audio. `cues` and `notices` grow meanwhile."""

    def __init__(
        self,
        studio: Studio,
        setup: SpeechSetup,
        text: str,
        pieces: list[Piece],
        keep: bool,
        whole: bool,
    ) -> None:
        self.setup, self.pieces = setup, pieces
        self.rate = setup.card.sample_rate
        self.notices = list(setup.notices)
        self.cues: list[Segment] = []
        # Set it before iterating, to get word times in the cues if the model gives them.
        self.timed = keep
        # The id under which the finished take will be stored.
        self.take_id = new_id() if keep else None
        self._studio, self._text = studio, text
        self._underway: deque[Utterance] = deque()
        self._verifier = Verifier(studio, setup) if setup.options.proof else None
        self._n_samples = 0
        self._saying: Segment | None = None
        self._cancelled = False
        # Splitting the first sentence for an early start helps only if it is heard at once.
        self._urgent = not (whole or self._verifier)
        # A model slower than real time sends whole sentences, so playback never stalls mid-word.
        self._by_sentence = (studio.models.real_time_factor(setup.card) or 0) > 1

    @property
    def seconds(self) -> float:
        return self._n_samples / self.rate

    def cues_from(self, first: int) -> list[Segment]:
        """The cues from index `first` on, then a partial cue for the sentence being spoken."""
        return self.cues[first:] + ([self._so_far(self._saying)] if self._saying else [])

    def __iter__(self) -> Generator[Audio]:
        try:
            if self.take_id:
                with self._studio.scratch.file(".flac") as path:
                    yield from self._kept(self.take_id, path)
            else:
                yield from self._audio()
        finally:
            self.cancel()

    def cancel(self) -> None:
        """Stop the work, from any thread."""
        self._cancelled = True
        for utterance in self._underway.copy():
            utterance.cancel()
        if self._verifier:
            self._verifier.cancel()

    def _kept(self, take_id: str, path: Path) -> Iterator[Audio]:
        file = None
        with self._storing():
            file = soundfile.SoundFile(path, "w", self.rate, 1, "PCM_16")
            file.comment = SYNTHETIC["comment"]
        try:
            for chunk in self._audio():
                yield chunk
                if file is not None and self.take_id:
                    with self._storing():
                        file.write(chunk.samples.clip(-1, 1))
        finally:
            if file is not None:
                with self._storing():
                    file.close()
        if self.take_id:
            with self._storing():
                settings = self.setup.options.to_dict()
                self._studio.library.takes.add(take_id, path, self._text, self.seconds, settings)
                self._studio.library.takes.keep_cues(take_id, self.cues)

    @contextmanager
    def _storing(self) -> Iterator[None]:
        """If the take cannot be stored, add a notice and go on streaming."""
        try:
            yield
        # On a short write, soundfile fails an assertion.
        except (soundfile.SoundFileError, AssertionError, StorageError):
            if self.take_id:
                self.notices.append(
                    f"The take was not kept in the library. The disk holding "
                    f"{self._studio.settings.home} is probably full. Free some space."
                )
            self.take_id = None

    def _audio(self) -> Iterator[Audio]:
        waiting = deque(self.pieces)
        # One more than the model runs at once, so that it never waits for us.
        window = self._studio.models.concurrency(self.setup.card) + 1

        def start(count: int, urgent: bool = False) -> None:
            while waiting and len(self._underway) < count and not self._cancelled:
                spoken = waiting.popleft().spoken
                self._underway.append(
                    Utterance(
                        self._studio.models, self.setup, spoken, urgent=urgent, timed=self.timed
                    )
                )

        # Until the first sound, nothing else competes for the model.
        start(1 if self._urgent else window, self._urgent)
        for piece in self.pieces:
            if self._cancelled:
                raise Cancelled("Stopped.")
            yield from self._silence(piece.lead_s)
            self._saying = cue = Segment(f" {piece.written}", self.seconds, self.seconds)
            for chunk in self._said(piece, self._underway[0]):
                start(window)
                self._n_samples += len(chunk.samples)
                yield chunk
            self.cues.append(self._so_far(cue))
            self._saying = None
            self.notices += [n for n in self._underway.popleft().notices if n not in self.notices]
            start(window)
            yield from self._silence(piece.pause_s)

    def _so_far(self, cue: Segment) -> Segment:
        return self._underway[0].with_words(replace(cue, end_s=self.seconds))

    def _said(self, piece: Piece, utterance: Utterance) -> Iterator[Audio]:
        if self._verifier is None:
            yield from [utterance.whole()] if self._by_sentence else utterance
            return
        try:
            first = utterance.whole()
        except BadTake:
            utterance.said = ()
            first = self._verifier.say(piece.spoken, RETAKES + 1)
        audio, verdict = self._verifier.best(piece.spoken, first)
        if audio is not first:
            utterance.said = ()
        if not verdict.passed:
            self.notices.append(verdict.describe())
        yield audio

    def _silence(self, seconds: float) -> Iterator[Audio]:
        for block in silence(seconds, self.rate):
            self._n_samples += len(block.samples)
            yield block
