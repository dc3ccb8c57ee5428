"""Reading folders of TOML files, where one bad file must not take the others down."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from studio.errors import BadInput
from studio.settings import explain
from studio.text.encoding import decode_text


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Document(Strict):
    """The content of one file. Its id is the file's name without `.toml`."""

    id: str


D = TypeVar("D", bound=Document)


def read_document(path: Path, kind: type[D]) -> D:
    try:
        data = tomllib.loads(decode_text(path.read_bytes(), path.name))
        return kind.model_validate({**data, "id": path.stem})
    except ValidationError as error:
        raise BadInput(f"{path}: {explain(error)}. Mend or remove that file.") from error
    except (tomllib.TOMLDecodeError, OSError, BadInput) as error:
        raise BadInput(f"{path}: {error}. Mend or remove that file.") from error


def read_folders(folders: Iterable[Path], kind: type[D]) -> tuple[dict[str, D], list[str]]:
    """Return the good documents by id, later folders winning, and a message per bad file."""
    documents: dict[str, D] = {}
    problems: list[str] = []
    for folder in folders:
        for path in sorted(folder.glob("[!.]*.toml")):
            try:
                documents[path.stem] = read_document(path, kind)
            except BadInput as error:
                problems.append(str(error))
    return documents, problems
