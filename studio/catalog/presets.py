"""Presets: a named model, voice and options, for speaking or for listening."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from studio.catalog.toml_files import TomlFile, read_folders
from studio.errors import BadInput, NotFound
from studio.files import safe_name, write_text
from studio.paths import PRESETS
from studio.settings import explain
from studio.text.encoding import decode_text

Kind = Literal["speak", "listen"]
MIN_SPEED, MAX_SPEED = 0.25, 4.0
MAX_NAME_CHARS = 80

_ONLY_FOR: dict[Kind, set[str]] = {
    "speak": {"voice", "speed", "instructions", "seed", "normalise", "proof"},
    "listen": {"prompt", "translate", "verbatim", "chinese", "delay_s", "speakers"},
}


class Preset(TomlFile):
    format: Literal[1] = 1
    kind: Kind = "speak"
    name: str = Field(min_length=1, max_length=MAX_NAME_CHARS)
    description: str = ""
    model: str = "auto"
    language: str = ""
    # Values for the model's controls.
    options: dict[str, float] = {}

    # A stock voice, or one of the user's own by its id or its name.
    voice: str = ""
    speed: float = Field(default=1.0, ge=MIN_SPEED, le=MAX_SPEED)
    instructions: str = ""
    seed: int | None = Field(default=None, ge=0)
    normalise: bool = True
    proof: bool | None = None

    prompt: str = ""
    translate: bool = False
    verbatim: bool = False
    chinese: Literal["simplified", "traditional"] = "simplified"
    delay_s: float | None = Field(default=None, ge=0.08, le=10)
    # `auto`, or how many people speak.
    speakers: int | str | None = None

    @model_validator(mode="after")
    def _keys_suit_kind(self) -> Self:
        for kind, keys in _ONLY_FOR.items():
            if kind != self.kind and (stray := keys & self.model_fields_set):
                raise ValueError(f"'{min(stray)}' belongs in a preset with kind = \"{kind}\"")
        return self


class Presets:
    """The shipped presets and the user's own. Files are reread on each call, so edits apply."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def all(self, kind: Kind | None = None) -> list[Preset]:
        presets, _ = read_folders([PRESETS, self.folder], Preset)
        return [preset for preset in presets.values() if kind in (None, preset.kind)]

    def problems(self) -> list[str]:
        return read_folders([PRESETS, self.folder], Preset)[1]

    def find(self, name: str, kind: Kind) -> Preset | None:
        """Look up by name or else by id, in any letter case. A renamed preset keeps its id."""
        return self._named(name, kind) or self.with_id(name, kind)

    def with_id(self, identifier: str, kind: Kind) -> Preset | None:
        wanted = identifier.strip().casefold()
        return next((one for one in self.all(kind) if one.id.casefold() == wanted), None)

    def get(self, name: str, kind: Kind) -> Preset:
        if preset := self.find(name, kind):
            return preset
        for problem in self.problems():
            if problem.startswith(f"{self.folder / name}.toml:"):
                raise BadInput(problem)
        choices = ", ".join(preset.id for preset in self.all(kind))
        raise NotFound(f"There is no preset '{name}'. Choose one of: {choices}.")

    def is_own(self, preset: Preset) -> bool:
        return self._path(preset.id).is_file()

    def save(self, name: str, kind: Kind, **values: Any) -> Preset:
        """Store a preset of the user's own, replacing their earlier one of that name."""
        existing = self._named(name, kind)
        if existing and not self.is_own(existing):
            raise BadInput(f"'{existing.name}' ships with the studio. Choose another name.")
        identifier = existing.id if existing else self._free_id(name)
        if existing and existing.description:
            values = {"description": existing.description, **values}
        return self._write({**values, "id": identifier, "name": name, "kind": kind})

    def rename(self, preset: Preset, name: str) -> Preset:
        self._require_own(preset, "renamed")
        if (other := self._named(name, preset.kind)) and other.id != preset.id:
            raise BadInput(f"There is already a preset '{other.name}'. Choose another name.")
        return self._write({**preset.model_dump(exclude_unset=True), "name": name})

    def set_voice(self, preset: Preset, voice: str) -> Preset:
        self._require_own(preset, "changed")
        return self._write({**preset.model_dump(exclude_unset=True), "voice": voice})

    def delete(self, preset: Preset) -> None:
        self._require_own(preset, "deleted")
        self._path(preset.id).unlink()

    def _named(self, name: str, kind: Kind) -> Preset | None:
        wanted = name.strip().casefold()
        return next((one for one in self.all(kind) if one.name.casefold() == wanted), None)

    def _path(self, identifier: str) -> Path:
        return self.folder / f"{identifier}.toml"

    def _free_id(self, name: str) -> str:
        identifier = base = safe_name(name, "preset").lower()
        number = 1
        while self._path(identifier).exists() or (PRESETS / f"{identifier}.toml").exists():
            number += 1
            identifier = f"{base}-{number}"
        return identifier

    def _require_own(self, preset: Preset, verb: str) -> None:
        if not self.is_own(preset):
            raise BadInput(
                f"'{preset.name}' ships with the studio and cannot be {verb}. "
                "Save it under a name of your own instead."
            )

    def _write(self, values: dict[str, Any]) -> Preset:
        if not (name := values["name"].strip()):
            raise BadInput("Give the preset a name.")
        if len(name) > MAX_NAME_CHARS:
            raise BadInput(f"Give the preset a name of at most {MAX_NAME_CHARS} characters.")
        try:
            preset = Preset.model_validate({**values, "name": name, "format": 1})
        except ValidationError as error:
            raise BadInput(f"The preset was not saved: {explain(error)}.") from error
        data = preset.model_dump(exclude={"id"}, exclude_unset=True, exclude_none=True)
        _update(self._path(preset.id), data)
        return preset


def _update(path: Path, data: Mapping[str, Any]) -> None:
    """Write `data` to a TOML file, preserving its comments and unchanged lines."""
    # Imported late for start-up time: every command reads presets, but few write one.
    import tomlkit

    document = tomlkit.parse(decode_text(path.read_bytes(), path.name) if path.exists() else "")
    for key in document.keys() - data.keys():
        del document[key]
    for key, value in data.items():
        if document.get(key) != value:
            document[key] = value
    write_text(path, tomlkit.dumps(document), keep_if_locked=False)
