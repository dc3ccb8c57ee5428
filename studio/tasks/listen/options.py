"""Options for speech recognition, and the plan that follows from them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from studio.catalog.cards import Card, Job
from studio.catalog.presets import Preset
from studio.context import Context, Notice
from studio.engines.protocols.asr import Hints
from studio.errors import TooLarge
from studio.models.facade import Models
from studio.models.selection import Needs, Selection
from studio.tasks.studio import Studio
from studio.text.language.codes import NAMES, language_code
from studio.text.transcript import chinese
from studio.text.transcript.chinese import Characters

MAX_PROMPT_CHARS = 4000
_TRADITIONAL = ("zh-tw", "zh-hk", "zh-hant")


@dataclass(frozen=True)
class ListenOptions:
    """Options for files and live audio. None means the preset's value, or else the default."""

    preset: str | None = None
    model: str | None = None
    language: str | None = None
    prompt: str | None = None
    translate: bool | None = None
    chinese: Characters | None = None
    delay_s: float | None = None
    # A file's audio track, counted from 1.
    track: int | None = None
    # The languages that may be spoken, for detection to choose from. `language` overrides it.
    languages: Sequence[str] | None = None
    # Turns on diarisation: `auto`, or the number of speakers.
    speakers: int | str | None = None
    # Keep fillers such as "um" in the text.
    verbatim: bool | None = None


@dataclass(frozen=True)
class ListenPlan:
    """The model, and the hints that it will be given."""

    selection: Selection
    hints: Hints
    characters: Characters
    delay_s: float | None
    notices: tuple[Notice, ...]
    verbatim: bool
    speakers: int | str | None = None

    @property
    def card(self) -> Card:
        return self.selection.card

    @property
    def settings(self) -> dict[str, Any]:
        hints = asdict(self.hints)
        del hints["terms"]
        if not self.hints.languages:
            del hints["languages"]
        verbatim = {"verbatim": True} if self.verbatim else {}
        return {"model": self.card.id, **hints, "chinese": self.characters, **verbatim}

    @property
    def stored_settings(self) -> dict[str, Any]:
        """Also says whether `auto` chose the model, so that a second run may choose again."""
        chosen = {"automatic": self.selection.automatic, "speakers": self.speakers}
        return self.settings | {key: value for key, value in chosen.items() if value}

    def written_language(self, heard: str) -> str:
        return "en" if self.hints.translate else heard or self.hints.language

    def is_chinese(self, heard: str) -> bool:
        return not self.hints.translate and (self.hints.language or heard) in chinese.LANGUAGES


def set_up(
    studio: Studio,
    job: Job,
    options: ListenOptions,
    context: Context | None = None,
    words: bool = False,
) -> ListenPlan:
    """Plan and prepare."""
    return prepare(studio.models, plan_listening(studio, job, options, words), context or Context())


def prepare(models: Models, plan: ListenPlan, context: Context) -> ListenPlan:
    """Download and check the plan's model. If `auto`'s choice fails, the result names another."""
    selection = models.prepare(plan.selection, context)
    context.notify(*plan.notices)
    return replace(plan, selection=selection)


def plan_listening(
    studio: Studio, job: Job, options: ListenOptions, words: bool = False
) -> ListenPlan:
    """Nothing is downloaded or loaded. `words` says that word times are wanted."""
    preset = studio.catalog.presets.get(options.preset, "listen") if options.preset else None
    plan = make_plan(studio.models, job, options, words, preset)
    terms = tuple(studio.library.vocabulary.terms())
    return replace(plan, hints=replace(plan.hints, terms=terms))


def make_plan(
    models: Models, job: Job, options: ListenOptions, words: bool, preset: Preset | None = None
) -> ListenPlan:
    """`plan_listening`, without the user's vocabulary, and with any preset already looked up."""
    given = {key: value for key, value in asdict(options).items() if value is not None}
    given = (preset.model_dump() if preset else {}) | given
    tag, prompt = given.get("language", ""), given.get("prompt", "")
    if len(prompt) > MAX_PROMPT_CHARS:
        raise TooLarge(f"The prompt is over {MAX_PROMPT_CHARS} characters. Shorten it.")
    # A lone surrogate, which JSON can carry, makes tokenizers fail.
    prompt = prompt.encode(errors="ignore").decode()
    codes = tuple(dict.fromkeys(filter(None, map(language_code, given.get("languages", ())))))
    language = language_code(tag) or (codes[0] if len(codes) == 1 else "")
    hints = Hints(language, prompt, given.get("translate", False), () if language else codes)
    languages = (language,) if language else codes
    speakers = given.get("speakers")
    words = words or (speakers is not None and job == "transcribe")
    needs = Needs(languages, translation=hints.translate, word_times=words)
    selection = models.select(job, needs, given.get("model") or "auto")
    characters = given.get("chinese", "simplified")
    if options.chinese is None and tag.lower().replace("_", "-").startswith(_TRADITIONAL):
        characters = "traditional"
    notices: tuple[Notice, ...] = ()
    if language and set(codes) - {language}:
        whose = "`language`" if options.language else "the preset"
        message = f"`languages` has no effect, since {whose} names {NAMES[language]}."
        notices += (Notice("option_unused", message),)
    delay_s, verbatim = given.get("delay_s"), given.get("verbatim", False)
    return ListenPlan(selection, hints, characters, delay_s, notices, verbatim, speakers)
