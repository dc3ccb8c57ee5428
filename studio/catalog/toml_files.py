"""Reading folders of TOML files. An invalid file is reported, and the others still load."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from studio.errors import BadInput
from studio.settings import explain, read_toml


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TomlFile(Strict):
    """The content of one file. Its id is the file's name without `.toml`."""

    id: str


D = TypeVar("D", bound=TomlFile)


def read_file(path: Path, kind: type[D]) -> D:
    try:
        return kind.model_validate({**read_toml(path), "id": path.stem})
    except ValidationError as error:
        raise BadInput(f"{path}: {explain(error)}. Fix or remove that file.") from error


def read_folders(folders: Iterable[Path], kind: type[D]) -> tuple[dict[str, D], list[str]]:
    """The valid files by id (later folders override earlier ones), and an error for each other."""
    documents: dict[str, D] = {}
    problems: list[str] = []
    for folder in folders:
        for path in sorted(folder.glob("[!.]*.toml")):
            try:
                documents[path.stem] = read_file(path, kind)
            except BadInput as error:
                problems.append(str(error))
    return documents, problems
