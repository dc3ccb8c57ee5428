"""What the parts of the SDK share: the studio, speech options, and notices as warnings."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Self, TypedDict
from warnings import warn

from studio.context import Context, Notice
from studio.settings import load_settings
from studio.tasks.studio import Studio

AnyPath = str | PathLike[str]


class StudioWarning(UserWarning):
    """A notice: the work went on, but another model was used, say, or a take needs review.

    `code` names the kind of notice, as in the HTTP API.
    """

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class SpeakOptions(TypedDict, total=False):
    """Omitted options come from the preset, or else from the model's defaults."""

    preset: str
    model: str
    voice: str
    language: str
    speed: float
    instructions: str
    seed: int
    normalise: bool
    proof: bool


class StudioBase:
    def __init__(self, home: AnyPath | None = None) -> None:
        self._studio = Studio(load_settings(home=home))

    def close(self) -> None:
        self._studio.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextmanager
def warning_context() -> Iterator[Context]:
    """A context whose notices become warnings when the block ends, even if it raises."""
    context = Context()
    try:
        yield context
    finally:
        for notice in context.notices:
            # Attribute it to the line that called the `SpeechStudio` method.
            warn_of(notice, stacklevel=5)


def warn_of(notice: Notice, stacklevel: int) -> None:
    warn(StudioWarning(str(notice), notice.code), stacklevel=stacklevel)
