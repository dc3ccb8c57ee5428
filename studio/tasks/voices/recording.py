"""A recording that a voice is made from, read through once."""

import math
from dataclasses import dataclass
from pathlib import Path

from studio.audio import window
from studio.context import Context
from studio.errors import BadInput
from studio.tasks.listen.transcribe import find_speech
from studio.tasks.studio import Studio

RATE = 24000
MIN_SPEECH_S = 1.5


@dataclass(frozen=True, eq=False)
class Recording:
    """Its levels and its regions of speech. Audio is decoded from the file as it is wanted."""

    path: Path
    name: str
    profile: window.LevelProfile
    regions: list[window.Span]

    @property
    def speech_s(self) -> float:
        return window.speech_seconds(self.regions, 0, math.inf)


def read_recording(
    studio: Studio, path: Path, name: str | None = None, context: Context | None = None
) -> Recording:
    """Find a file's speech. Raises if it cannot be decoded or holds too little speech."""
    name = name or path.name
    regions, profile = find_speech(studio.models, path, name, context or Context())
    recording = Recording(path, name, profile, regions)
    require_speech(recording.speech_s, name)
    return recording


def require_speech(seconds: float, where: str) -> None:
    if seconds < MIN_SPEECH_S:
        found = f"only {math.floor(10 * seconds) / 10} s of speech" if seconds else "no speech"
        raise BadInput(
            f"{where} holds {found}. A clone needs at least {MIN_SPEECH_S:g} s, and is best "
            f"with {window.MAX_S:g} s: use a sentence or two of one person talking."
        )


def duration_text(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s".removeprefix("0 min ").removesuffix(" 0 s")
