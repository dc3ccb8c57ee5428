"""What running work shares with its caller: progress, cancellation and notices."""

from dataclasses import dataclass
from typing import Literal

from studio.paths import COMMAND


@dataclass(frozen=True)
class Action:
    """A remedy that the page offers as a button, and other front ends as a command.

    `download` fetches the model whose id is `target`. `include` reads the parts of a document that
    were left out, and `target` lists them with commas between.
    """

    kind: Literal["download", "include"]
    target: str

    def as_command(self) -> str:
        if self.kind == "download":
            return f"To download it, run `{COMMAND} models pull {self.target}`."
        return f"To read these too, add `--include {self.target}`."


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, although the work goes on.

    Programs tell notices apart by `code`. `message` suits every front end, so it names no command.
    """

    code: str
    message: str
    action: Action | None = None

    def __str__(self) -> str:
        return f"{self.message} {self.action.as_command()}" if self.action else self.message
