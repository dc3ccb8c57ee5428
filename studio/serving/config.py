"""A card's `[options.server]`: what a served model is made of, and how much memory that takes."""

from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, ValidationError, model_validator

from studio.catalog.cards import Card
from studio.catalog.toml_files import Strict
from studio.errors import BadInput
from studio.settings import explain

Platform = Literal["cuda", "rocm", "xpu"]
Table = TypeVar("Table", bound=BaseModel)


class Stage(Strict):
    name: str
    # Weights, activations and a working cache, over all the GPUs that it is split across.
    memory_mb: int = Field(gt=0)
    # The tensor-parallel sizes that divide its attention heads.
    splits: list[int] = Field(default=[1], min_length=1)
    # Engine arguments for every platform, and for one.
    arguments: dict[str, Any] = {}
    platforms: dict[Platform, dict[str, Any]] = {}


class Layout(Strict):
    """A published placement: for each stage, its GPUs and its share of their memory."""

    devices: list[list[int]]
    shares: list[float]
    platform: Platform | None = None
    # A bundled deploy file that goes with this placement, in place of the config's.
    deploy: str = ""

    @property
    def n_gpus(self) -> int:
        return 1 + max(max(devices) for devices in self.devices)


class Companion(Strict):
    """Another repository, whose local folder the server reads from a variable."""

    repo: str
    revision: str = ""
    files: list[str]
    size_mb: int
    variable: str


class LowMemoryMode(Strict):
    """A slower mode for GPUs that are otherwise too small. It needs no `outside_mb`."""

    note: str
    # For each stage.
    memory_mb: list[int]
    env: dict[str, str] = {}


class ServerConfig(Strict):
    # Patterns in the card's repository, as a card's `files` and `optional_files`.
    files: list[str] = Field(min_length=1)
    optional_files: list[str] = []
    companion: Companion | None = None
    # One of vLLM-Omni's bundled deploy files. Without one, plain vLLM serves the model.
    deploy: str = ""
    stages: list[Stage] = Field(min_length=1)
    layouts: list[Layout] = []
    # Memory that the server's front end takes on its first GPU, outside every stage's share.
    outside_mb: int = 0
    lean: LowMemoryMode | None = None
    runs_on_cpu: bool = False
    flags: list[str] = []
    env: dict[str, str] = {}
    # A file in the engine's templates folder.
    chat_template: str = ""

    @model_validator(mode="after")
    def _layouts_cover_the_stages(self) -> Self:
        for layout in self.layouts:
            if not len(layout.devices) == len(layout.shares) == len(self.stages):
                raise ValueError("each layout needs devices and a share for every stage")
        if self.lean and len(self.lean.memory_mb) != len(self.stages):
            raise ValueError("lean needs a memory_mb for every stage")
        return self

    def in_low_memory_mode(self) -> Self:
        if not self.lean:
            return self
        sizes = zip(self.stages, self.lean.memory_mb, strict=True)
        stages = [stage.model_copy(update={"memory_mb": size}) for stage, size in sizes]
        env = self.env | self.lean.env
        return self.model_copy(update={"stages": stages, "outside_mb": 0, "env": env})

    @property
    def memory_mb(self) -> int:
        return self.outside_mb + sum(stage.memory_mb for stage in self.stages)


def server_config(card: Card) -> ServerConfig:
    return options_table(card, "server", ServerConfig)


def options_table(card: Card, key: str, kind: type[Table]) -> Table:
    try:
        return kind.model_validate(card.options.get(key, {}))
    except ValidationError as error:
        raise BadInput(f"{card.id}.toml, [options.{key}]: {explain(error)}.") from error
