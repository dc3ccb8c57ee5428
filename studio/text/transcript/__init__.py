"""A transcript: segments and words, with their times."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Word:
    """`text` keeps its leading space, where the language has one, so words concatenate."""

    text: str
    start_s: float
    end_s: float
    # The model's confidence, from 0 to 1. None if it gives none, or the user typed the word.
    probability: float | None = None
    # A hesitation such as "um". It is left out of the segment's text, unless that is verbatim.
    filler: bool = False
    # Set where the segment's text differs from `text`: to nothing for a hidden filler, and to
    # another capital or comma for the words beside it.
    shown: str | None = None

    @property
    def hidden(self) -> bool:
        return self.filler and self.shown is not None

    @property
    def written(self) -> str:
        """The word as it is in the segment's text."""
        return self.text if self.shown is None else self.shown


@dataclass(frozen=True)
class Segment:
    """One line of a transcript. As with a word, its text keeps any leading space."""

    text: str
    start_s: float
    end_s: float
    words: tuple[Word, ...] = ()
    # The spoken language, even if the text is a translation. Empty if the model gives none.
    language: str = ""
    # From Whisper: the mean log probability of the tokens, and the window's no-speech probability.
    avg_logprob: float | None = None
    no_speech_prob: float | None = None
    # Empty unless the transcript was diarised, or the user named the speaker.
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
        data = asdict(self)
        for word in (word for segment in data["segments"] for word in segment["words"]):
            del word["shown"]
            if not word["filler"]:
                del word["filler"]
        return data
