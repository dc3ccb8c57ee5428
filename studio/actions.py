"""The remedy that a notice or an error may carry."""

from dataclasses import dataclass
from typing import Literal

from studio.paths import COMMAND


@dataclass(frozen=True)
class Action:
    """The page offers it as a button where it can. Other front ends append `as_command()`.

    | kind | target |
    |---|---|
    | `download` | The id of a model to download or repair |
    | `recheck` | The id of a model whose stored check results should be cleared |
    | `include` | The parts of a document that were left out, separated by commas |
    | `hint` | A sentence about the command line, which the page does not show |
    """

    kind: Literal["download", "recheck", "include", "hint"]
    target: str

    def as_command(self) -> str:
        pull = f"`{COMMAND} models pull {self.target}`"
        match self.kind:
            case "download":
                return f"To download it, run {pull}, or use the System tab."
            case "recheck":
                return f"To check it again, run {pull}."
            case "include":
                return f"To read these too, add `--include {self.target}`."
            case "hint":
                return self.target


def with_command(message: str, action: Action | None) -> str:
    return f"{message} {action.as_command()}" if action else message
