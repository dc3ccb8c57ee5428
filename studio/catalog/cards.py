"""Model cards: one TOML file says what a model is, what it can do and how it was checked."""

import re
from functools import cache, reduce
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from studio.catalog.toml_files import Strict, TomlFile
from studio.paths import MODELS
from studio.settings import read_toml
from studio.text.language.scripts import base_language

Job = Literal[
    "speak", "clone", "design", "transcribe", "live", "diarise", "chat", "understand", "converse"
]

_COMMON, _ENGINES = MODELS / "common", MODELS / "engines"

CHECKS = {
    "weights": "Tested with its real weights",
    "reference": "Experimental: tested with random weights, but not yet with its real weights",
    "server": "Experimental: run on a real server with random weights, but not yet heard",
    "schema": "Experimental: its requests are tested, but not yet with its real weights",
    "family": "Experimental: tested with a similar model, but not yet with its real weights",
    "none": "Experimental: not yet tested",
}


class StockVoice(Strict):
    id: str
    name: str
    language: str
    gender: Literal["female", "male", ""] = ""
    description: str = ""
    # Other names that select it, such as OpenAI's.
    aliases: list[str] = []
    # One of the card's optional files, without which this voice is not offered.
    file: str = ""

    @model_validator(mode="before")
    @classmethod
    def _gender_from_description(cls, given: Any) -> Any:
        """A card without `gender` may still say "female" or "male" in the description."""
        if not isinstance(given, dict):
            return given
        found = re.search(r"\b(fe)?male\b", str(given.get("description", "")).casefold())
        return {"gender": found[0] if found else "", **given}


class Control(Strict):
    """A number that users may set for one request."""

    label: str
    default: float
    minimum: float
    maximum: float
    step: float


class Rank(Strict):
    """`auto` takes the highest rank for a job and a kind of machine, and never a rank of 0."""

    cpu: int = 0
    gpu: int = 0


class Card(TomlFile):
    """`extends = ["NAME", ...]` starts a card from shipped files, models/common/NAME.toml.

    Later files win and the card wins last. Tables merge key by key; a list is replaced whole.
    Beneath them all, models/engines/ENGINE.toml gives the capabilities of the card's engine.
    """

    name: str
    summary: str
    # A module in studio.engines that has an `Engine` class.
    engine: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    repo: str
    # A commit, tag or branch of `repo`. Without one, a download takes the newest commit.
    revision: str = Field(default="", pattern=r"^(\w[\w.-]*(/\w[\w.-]*)*)?$")
    licence: str
    # The attribution that the licence asks for.
    credit: str = ""
    checked: Literal["weights", "reference", "server", "schema", "family", "none"] = "none"
    jobs: list[Job] = Field(min_length=1)
    # Names or glob patterns in the repository. Each of `files` must match something.
    files: list[str] = []
    optional_files: list[str] = []
    size_mb: int = Field(ge=0)
    memory_mb: int = Field(ge=0)
    # GPU memory in 16-bit precision, driver overhead included, if that differs from `memory_mb`.
    gpu_memory_mb: int = Field(default=0, ge=0)
    # If false, the model runs in float32 on a GPU that lacks bfloat16.
    float16: bool = True
    # Its batch size grows to use whatever GPU memory it is allowed.
    fills_memory: bool = False
    # The id of a second model that this one's worker loads. `memory_mb` covers both. A larger
    # model of the same engine takes its place if `auto` would otherwise have chosen that.
    companion: str = ""
    # Downloaded without asking.
    default: bool = False
    rank: dict[Job, Rank] = {}
    # Runs through the hardware plan; otherwise always on the CPU.
    accelerated: bool = False
    # Must pass a TTS-to-ASR round trip on this machine before `auto` takes it.
    first_load_check: bool = False
    # It may pass that check although it is slower than real time. `auto` then leaves it out of
    # live speech and stock voices. It is never moved to the CPU to make room on a GPU.
    slow_on_cpu: bool = False
    concurrency: int = Field(default=1, ge=1)
    # Language codes; empty means any.
    languages: list[str] = []
    # Every voice speaks all of `languages`, and the model detects the language from the text.
    detects_language: bool = False

    sample_rate: int = Field(default=24000, gt=0)
    max_chars: int = Field(default=300, ge=20)
    # The model has a speed control. If false, the studio time-stretches the audio.
    native_speed: bool = False
    instructions: Literal["no", "optional", "required"] = "no"
    # A clone needs an `enrol` call before this model can speak with it.
    enrols: bool = False
    # It can speak in a weighted mix of its stock voices.
    blends: bool = False
    # It can transfer prosody: follow the timing and pitch of a recording.
    performs: bool = False
    # It is given phonemes rather than text, so it accepts phoneme overrides.
    reads_phonemes: bool = False
    # It emphasises a word that is written as `*word*`.
    emphasises: bool = False
    # Languages for which a pronunciation dictionary is downloaded on first use.
    dictionaries: list[Literal["ja"]] = []
    # Its takes are verified by ASR unless the request says otherwise.
    proof_by_default: bool = False
    # It is large enough to take notes on a transcript, and to answer questions about one.
    writes_notes: bool = False
    # What `understand` and `converse` take beside text and audio.
    accepts: list[Literal["image", "video"]] = []
    # The first is the default.
    voices: list[StockVoice] = []
    controls: dict[str, Control] = {}

    # It can transcribe other languages into English.
    translates: bool = False
    # Its translations are poor enough to need a notice.
    rough_translation: bool = False
    # Its transcripts have measured word times, rather than estimates.
    word_times: bool = True

    # Passed to the engine as they are.
    options: dict[str, Any] = {}

    @property
    def experimental(self) -> bool:
        return self.checked != "weights"

    @property
    def served(self) -> bool:
        """Whether a vLLM server, and not a worker itself, holds the model."""
        return self.engine == "vllm"

    def supports(self, language: str) -> bool:
        return not self.languages or base_language(language) in map(base_language, self.languages)

    @model_validator(mode="before")
    @classmethod
    def _extend(cls, given: dict[str, Any]) -> dict[str, Any]:
        own = dict(given)
        names, known = own.pop("extends", []), sorted(p.stem for p in _COMMON.glob("*.toml"))
        if not isinstance(names, list) or any(name not in known for name in names):
            raise ValueError(f"extends must be a list of some of these: {', '.join(known)}")
        card = reduce(_merged, [*(read_toml(_COMMON / f"{name}.toml") for name in names), own])
        return {**_engine_defaults().get(str(card.get("engine")), {}), **_in_options(card), **card}

    @model_validator(mode="after")
    def _ranks_name_jobs(self) -> Self:
        if extra := set(self.rank) - set(self.jobs):
            raise ValueError(f"rank names {', '.join(sorted(extra))}, which is not in jobs")
        return self


@cache
def _engine_defaults() -> dict[str, dict[str, Any]]:
    return {path.stem: read_toml(path) for path in _ENGINES.glob("*.toml")}


def _in_options(card: dict[str, Any]) -> dict[str, Any]:
    """Capabilities that users' cards may declare under `options` or `options.requests`."""
    found: dict[str, Any] = {}
    table: Any = card
    for name in ("options", "requests"):
        if not isinstance(table := table.get(name), dict):
            break
        found |= {key: table[key] for key in ("translates", "rough_translation") if key in table}
    return found


def _merged(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _merged(below.get(key), value) for key, value in above.items()}
    return above
