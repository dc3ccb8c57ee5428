"""What was said, and when."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Word:
    """`text` keeps its leading space, where the language has one, so words concatenate."""

    text: str
    start_s: float
    end_s: float
    # How sure the model was, from 0 to 1. None if it does not tell, or a person wrote the word.
    probability: float | None = None


@dataclass(frozen=True)
class Segment:
    """A stretch of speech. Like a word's, its text keeps any leading space."""

    text: str
    start_s: float
    end_s: float
    words: tuple[Word, ...] = ()
    # What was spoken here, even if it is written in English. Empty if the model does not tell.
    language: str = ""
    # Whisper's own: the mean over the text's tokens, and the chance that its window has no speech.
    avg_logprob: float | None = None
    no_speech_prob: float | None = None
    # Empty unless speakers were asked for, or named by hand.
    speaker: str = ""


@dataclass(frozen=True)
class Transcript:
    segments: tuple[Segment, ...]
    language: str = ""
    seconds: float = 0.0

    @property
    def text(self) -> str:
        return "".join(segment.text for segment in self.segments).strip()

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
