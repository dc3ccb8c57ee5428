"""Choosing the model that answers, and the model that speaks the answer."""

from dataclasses import dataclass, field

from studio.catalog.cards import Card, Job
from studio.context import Context, Notice
from studio.engines.remote.chat import ChatServer
from studio.errors import BadInput, Cancelled, StudioError
from studio.models.facade import Models
from studio.models.selection import Needs
from studio.settings import Settings
from studio.tasks.speak.options import MAX_SEED, SpeechOptions
from studio.tasks.studio import Studio
from studio.text.language.codes import language_code

# The model name that means the server at `chat_url`.
SERVER = "url"
MAX_TOKENS = 4096
_JOBS: tuple[Job, ...] = ("converse", "understand", "chat")


@dataclass(frozen=True)
class ConverseOptions:
    model: str = "auto"
    # None asks for text alone.
    speech: SpeechOptions | None = field(default_factory=SpeechOptions)
    # The system prompt. Empty means the default, which asks for short, plain answers.
    system: str = ""
    # The language of spoken questions and recordings. Empty means detect it.
    language: str = ""
    max_tokens: int = 400
    temperature: float | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.max_tokens <= MAX_TOKENS:
            raise BadInput(f"The limit on an answer must be from 1 to {MAX_TOKENS} tokens.")
        if self.temperature is not None and not 0 <= self.temperature <= 2:
            raise BadInput("The temperature must be from 0 to 2.")
        if self.seed is not None and not 0 <= self.seed <= MAX_SEED:
            raise BadInput(f"The seed must be a whole number from 0 to {MAX_SEED}.")


@dataclass(frozen=True)
class Route:
    """If the chat model speaks its own answer, `job` is `converse` and `voice` is its voice."""

    chat_model: Card | ChatServer
    # Options for a separate TTS model. None if the chat model speaks, or for text only.
    speech: SpeechOptions | None
    job: Job = "chat"
    voice: str = ""

    @property
    def name(self) -> str:
        return self.chat_model.name if isinstance(self.chat_model, Card) else "The chat server"

    @property
    def accepts_audio(self) -> bool:
        return self.job != "chat"

    def takes(self, kind: str) -> bool:
        return (
            self.accepts_audio
            and isinstance(self.chat_model, Card)
            and kind in self.chat_model.accepts
        )


def chat_models(models: Models) -> list[Card]:
    """Every model that can answer, downloaded or not."""
    return [card for card in models.all() if any(job in card.jobs for job in _JOBS)]


def omni_models(models: Models) -> list[Card]:
    """The models that accept audio input and can run now, best first."""
    cards = {card.id: card for job in _JOBS[:2] for card in models.ready(job)}
    return [card for card in cards.values() if not models.obstacle(card)]


def choose_route(studio: Studio, options: ConverseOptions, context: Context) -> Route:
    """`auto` takes the chat server if one is set, then an omni model, then a chat model."""
    models, automatic = studio.models, options.model in ("auto", "")
    if options.model == SERVER or (automatic and studio.settings.chat_url):
        return Route(_server(studio.settings), options.speech)
    if not automatic:
        return _route_for(models, models.card(options.model), options, context)
    for card in omni_models(models):
        try:
            return _route_for(models, card, options, context)
        except Cancelled:
            raise
        except StudioError as error:
            message = f"{error.message} Another model answers instead."
            context.notify(Notice("model_fallback", message, error.action))
    return Route(models.prepare(models.select("chat"), context).card, options.speech)


def fast_asr_model(models: Models, language: str, context: Context) -> Card:
    """The live ASR model if it can transcribe the language, since a question needs low latency."""
    card, code = models.prepare(models.select("live"), context).card, language_code(language)
    if "transcribe" in card.jobs and (not code or card.supports(code)):
        return card
    needs = Needs(languages=(code,) if code else ())
    return models.prepare(models.select("transcribe", needs), context).card


def _server(settings: Settings) -> ChatServer:
    if not settings.chat_url:
        raise BadInput(
            "No chat server is set. Give its address on the System tab, or in `chat_url`."
        )
    key = settings.chat_key.get_secret_value() if settings.chat_key else ""
    return ChatServer(settings.chat_url, settings.chat_model, key)


def _route_for(models: Models, card: Card, options: ConverseOptions, context: Context) -> Route:
    voice = _own_voice(card, options.speech)
    job: Job = "understand" if "understand" in card.jobs else "chat"
    if voice is not None:
        job = "converse"
    choice = models.prepare(models.select(job, model=card.id), context)
    speech = options.speech if voice is None else None
    return Route(choice.card, speech, job, voice or "")


def _own_voice(card: Card, speech: SpeechOptions | None) -> str | None:
    """The chat model's id for the requested voice, or None if a TTS model must speak."""
    if "converse" not in card.jobs or speech is None or speech.preset:
        return None
    if speech.model not in ("", "auto", card.id) or speech.speed not in (None, 1):
        return None
    wanted = speech.voice.casefold()
    matches = (v.id for v in card.voices if wanted in (v.id.casefold(), v.name.casefold()))
    return next(matches, None) if wanted else ""
