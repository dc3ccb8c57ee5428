"""Settings. `STUDIO_*` variables override `settings.toml` in the studio's home."""

import re
import threading
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import platformdirs
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from studio.errors import BadInput
from studio.files import atomic_write
from studio.paths import APP, MODELS, PRESETS, default_home
from studio.text.encoding import decode_text

if TYPE_CHECKING:
    from tomlkit import TOMLDocument

_editing = threading.Lock()


def _listed(value: object) -> object:
    """Accept a comma-separated list as well as JSON, whose quotes shells strip."""
    return (
        re.findall(r"(?:\[[\da-f:]+\]|[^\s,'\"\[\]])+", value) if isinstance(value, str) else value
    )


Names = Annotated[list[str], NoDecode, BeforeValidator(_listed)]


class Server(BaseModel):
    """The running vLLM servers that one model is attached to."""

    model_config = ConfigDict(extra="forbid")

    urls: list[str] = Field(min_length=1)
    key: SecretStr | None = None
    # How long to wait for a server's next output.
    timeout_s: float = Field(default=120, gt=0)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="STUDIO_", env_ignore_empty=True, extra="forbid", validate_default=True
    )

    home: Path = Field(default_factory=default_home)
    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path(APP, False))
    weights_dir: Path | None = None
    model_folders: dict[str, Path] = {}
    auto_download: bool = True
    forward_commands: bool = True

    host: str = "127.0.0.1"
    port: int = Field(default=7860, ge=0, le=65535)
    api_key: SecretStr | None = None
    allowed_hosts: Names = []
    allowed_origins: Names = []
    ssl_certfile: Path | None = None
    ssl_keyfile: Path | None = None

    voice_aliases: dict[str, str] = {}
    wyoming_port: int | None = Field(default=None, ge=0, le=65535)
    wyoming_allow: Names = []
    mcp_microphone: bool = False

    device: str = "auto"
    dtype: str = "auto"
    attention: str = "auto"
    sampler: str = "auto"
    graphs: bool | None = None
    fused: bool = True
    gpu_memory_gb: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    threads: int | None = Field(default=None, ge=1)

    idle_s: float = Field(default=900, gt=0)
    hang_s: float = Field(default=15, gt=0)
    stall_s: float = Field(default=600, gt=0)

    max_text_chars: int = Field(default=100_000, ge=1)
    max_upload_mb: int = Field(default=4096, ge=1)
    max_queue: int = Field(default=64, ge=1)

    servers: dict[str, Server] = {}
    replicas: dict[str, int] = {}
    vllm_python: Path | None = None

    chat_url: str = ""
    chat_model: str = ""
    chat_key: SecretStr | None = None

    @field_validator("home", "cache_dir", "weights_dir")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @field_validator("model_folders")
    @classmethod
    def _all_absolute(cls, folders: dict[str, Path]) -> dict[str, Path]:
        return {model: path.expanduser().absolute() for model, path in folders.items()}

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        path = Path(init_settings().get("home") or default_home()).expanduser() / "settings.toml"
        stored = InitSettingsSource(settings_cls, read_toml(path) if path.is_file() else {})
        return init_settings, env_settings, stored


def read_toml(path: Path) -> dict[str, Any]:
    """Read a file that a user may have edited, in any ordinary encoding."""
    try:
        # Shipped files are UTF-8, so most commands need not import the encoding detector.
        shipped, data = {MODELS, PRESETS} & set(path.parents), path.read_bytes()
        return tomllib.loads(data.decode() if shipped else decode_text(data, path.name))
    except (ValueError, OSError, RecursionError, BadInput) as error:
        raise BadInput(f"{path}: {str(error).rstrip('.')}. Fix or remove that file.") from error


@contextmanager
def settings_file(settings: Settings) -> Iterator["TOMLDocument"]:
    """The contents of settings.toml. Changes made in the block are saved, keeping the comments."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    path = settings.home / "settings.toml"
    with _editing:
        try:
            text = decode_text(path.read_bytes(), path.name) if path.exists() else ""
            document = tomlkit.parse(text := text.replace("\r\n", "\n"))
        except (OSError, TOMLKitError) as error:
            raise BadInput(f"{path}: {error}. Fix or remove that file.") from error
        yield document
        if (changed := tomlkit.dumps(document)) != text:
            with atomic_write(path, keep_if_locked=False) as temporary:
                # It may hold keys.
                temporary.touch(mode=0o600)
                temporary.write_text(changed, "utf-8")


def explain(error: ValidationError) -> str:
    """Name each bad key and what is wrong with it."""
    faults = []
    for fault in error.errors():
        key = ".".join(str(part) for part in fault["loc"])
        what = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
        faults.append(f"'{key}': {what}" if key else what)
    return "; ".join(faults)


def load_settings(**given: Any) -> Settings:
    """Read the settings. Arguments that are not None override all other sources."""
    try:
        return Settings(**{key: value for key, value in given.items() if value is not None})
    except (ValidationError, SettingsError) as error:
        fault = explain(error) if isinstance(error, ValidationError) else str(error)
        raise BadInput(
            f"A setting is wrong: {fault}. Check the STUDIO_* variables "
            f"and {Path(given.get('home') or default_home()) / 'settings.toml'}."
        ) from error
