"""A conversation's history, and answers that are spoken while they are generated."""

import logging
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from studio.audio.clip import Audio
from studio.catalog.cards import Card
from studio.context import Context, Notice
from studio.engines.base import Call, Progress
from studio.engines.protocols.chat import (
    AudioChatEngine,
    ChatEngine,
    ChatRequest,
    SpokenChatEngine,
    TextDelta,
    Turn,
)
from studio.errors import BadInput, Cancelled, StudioError
from studio.models.selection import Needs
from studio.tasks.converse.question import (
    Question,
    QuestionTranscript,
    as_text,
    omni_turn,
    spoken_words,
    text_turn,
)
from studio.tasks.converse.route import ConverseOptions, Route, choose_route, fast_asr_model
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import plan_speech
from studio.tasks.speak.prepare import prepare
from studio.tasks.speak.speech import speak
from studio.tasks.studio import Studio
from studio.text.sentence_feed import SentenceFeed

SYSTEM = (
    "You are a helpful voice assistant. Answer briefly, in plain sentences without lists, "
    "in the language of the question."
)

_METHODS: dict[str, Callable[[Any, ChatRequest, Call], Iterator[TextDelta | Audio | Notice]]] = {
    "chat": ChatEngine.chat,
    "understand": AudioChatEngine.understand,
    "converse": SpokenChatEngine.converse,
}

Event = Progress | QuestionTranscript | TextDelta | Audio | Notice

log = logging.getLogger(__name__)


class Conversation:
    """Kept in memory only. A new question interrupts the previous answer."""

    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self._last: Answer | None = None
        self._preparing = threading.Lock()
        self._resumed: tuple[Turn, ...] = ()

    @property
    def turns(self) -> tuple[Turn, ...]:
        return self._last.turns if self._last else self._resumed

    def resume(self, exchanges: Iterable[tuple[str, str]]) -> None:
        """Replace the history with these pairs of question and answer."""
        self.interrupt()
        pairs = ((Turn("user", asked), Turn("assistant", said)) for asked, said in exchanges)
        self._last, self._resumed = None, tuple(turn for pair in pairs for turn in pair)

    def ask(self, question: Question, options: ConverseOptions | None = None) -> "Answer":
        question.check(self._studio.settings.max_text_chars)
        self.interrupt()
        self._last = Answer(self._studio, self.turns, question, options or ConverseOptions())
        return self._last

    def interrupt(self) -> None:
        if self._last:
            self._last.context.cancel()

    def prepare(self, options: ConverseOptions) -> None:
        """Load the models in the background. Errors are ignored here, and reported by `ask`."""

        def load() -> None:
            try:
                with suppress(StudioError):
                    models, context = self._studio.models, Context()
                    route = choose_route(self._studio, options, context)
                    _warm_up(self._studio, route, context)
                    if not route.accepts_audio:
                        models.start(fast_asr_model(models, options.language, context))
            finally:
                self._preparing.release()

        if self._preparing.acquire(blocking=False):
            threading.Thread(target=load, daemon=True).start()


class Answer:
    """Generation starts at once. Iterate for its events, which end if `context` is cancelled."""

    def __init__(
        self,
        studio: Studio,
        earlier: tuple[Turn, ...],
        question: Question,
        options: ConverseOptions,
    ) -> None:
        self.text = ""
        self._studio, self._earlier, self._options = studio, earlier, options
        self._asked: Turn | None = None
        self._events: queue.SimpleQueue[Event | StudioError | None] = queue.SimpleQueue()
        self.context = Context(lambda *step: self._events.put(Progress(*step)), self._events.put)
        self.context.on_cancel(lambda: self._events.put(None))
        threading.Thread(target=self._run, args=(question,), daemon=True).start()

    @property
    def turns(self) -> tuple[Turn, ...]:
        """The history, with this answer as far as it was delivered.

        An unanswered question is omitted.
        """
        if self._asked is None or not self.text.strip():
            return self._earlier
        return (*self._earlier, self._asked, Turn("assistant", self.text.strip()))

    def __iter__(self) -> Iterator[Event]:
        with self:
            while (event := self._events.get()) is not None and not self.context.cancelled:
                if isinstance(event, StudioError):
                    raise event
                if isinstance(event, TextDelta):
                    self.text += event.text
                yield event

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.context.cancel()

    def _run(self, question: Question) -> None:
        try:
            self._answer(question)
        except Exception as error:
            self._events.put(_user_error(error))
        self._events.put(None)

    def _answer(self, question: Question) -> None:
        route = choose_route(self._studio, self._options, self.context)
        _warm_up(self._studio, route, self.context)
        self._asked = self._turn(question, route)
        self.context.report(0.0, f"{route.name} is thinking")
        if route.speech is None:
            for output in self._outputs(route, self._asked):
                self._events.put(output)
        else:
            self._write_and_speak(self._outputs(route, self._asked), route.speech)

    def _turn(self, question: Question, route: Route) -> Turn:
        if route.accepts_audio:
            return omni_turn(question, route)
        self._earlier = tuple(as_text(turn, self._transcribe) for turn in self._earlier)
        asked = question.text.strip()
        if question.speech:
            words = spoken_words(question.speech, self._transcribe)
            self._events.put(QuestionTranscript(words))
            asked = f"{asked}\n{words}".strip()
        return text_turn(asked, question.attachments, route, self._transcribe)

    def _transcribe(self, source: Path | Audio, name: str) -> str:
        self.context.report(0.0, f"Transcribing {name}")
        language, model = self._options.language, "auto"
        if isinstance(source, Audio):
            model = fast_asr_model(self._studio.models, language, self.context).id
        heard = transcribe(
            self._studio, source, model=model, language=language, name=name, context=self.context
        )
        return heard.text

    def _outputs(self, route: Route, asked: Turn) -> Iterator[Event]:
        options, card = self._options, route.chat_model
        controls = card.controls if isinstance(card, Card) else {}
        values = {key: control.default for key, control in controls.items()}
        if options.temperature is not None:
            values["temperature"] = options.temperature
        turns, system = (*self._earlier, asked), options.system.strip() or SYSTEM
        request = ChatRequest(turns, system, options.max_tokens, options.seed, route.voice, values)
        if not isinstance(card, Card):
            self.context.on_cancel((call := Call()).cancel)
            return card.chat(request, call)
        return self._studio.models.call(card, _METHODS[route.job], request, context=self.context)

    def _write_and_speak(self, outputs: Iterator[Event], speech: SpeechOptions) -> None:
        feed = SentenceFeed()
        waiting: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        speaker = threading.Thread(target=self._speak, args=(waiting, speech), daemon=True)
        speaker.start()
        try:
            for output in outputs:
                self._events.put(output)
                for sentence in feed.push(output.text) if isinstance(output, TextDelta) else ():
                    waiting.put(sentence)
            for sentence in feed.flush():
                waiting.put(sentence)
        finally:
            waiting.put(None)
        speaker.join()

    def _speak(self, waiting: "queue.SimpleQueue[str | None]", options: SpeechOptions) -> None:
        """Speak queued sentences until None.

        A TTS failure gives a notice, and the text continues.
        """
        for sentence in iter(waiting.get, None):
            try:
                for chunk in speak(self._studio, options, sentence, self.context):
                    self._events.put(chunk)
            except Cancelled:
                return
            except BadInput as error:
                self._not_spoken("Part", error)
            except Exception as error:
                self._not_spoken("The rest", _user_error(error))
                return

    def _not_spoken(self, part: str, error: StudioError) -> None:
        message = f"{part} of the answer was not spoken. {error.message}"
        self.context.notify(Notice("not_spoken", message, error.action))


def _warm_up(studio: Studio, route: Route, context: Context) -> None:
    """Validate the voice, and start loading the chat and TTS models while ASR runs."""
    if route.speech is not None:
        plan = plan_speech(studio, route.speech, needs=Needs(real_time=True))
        studio.models.start(prepare(studio, plan, context).card)
    if isinstance(route.chat_model, Card):
        studio.models.start(route.chat_model)


def _user_error(error: Exception) -> StudioError:
    if isinstance(error, StudioError):
        return error
    log.error("An answer failed", exc_info=error)
    return StudioError(f"The answer failed ({type(error).__name__}). The studio's log has more.")
