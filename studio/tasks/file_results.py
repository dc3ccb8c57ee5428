"""What became of each file of a batch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class FileResult:
    """`path` is the file to be written. `error` says why it failed, if it did."""

    path: Path
    state: Literal["written", "skipped", "failed"]
    error: str = ""
