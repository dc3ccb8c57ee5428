"""What the main process tells the vLLM engine: where its servers are, and how to address them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

_FOLDER = Path(__file__).resolve().parents[1] / "vllm"
PLUGIN_FOLDER, TEMPLATE_FOLDER = _FOLDER / "plugin", _FOLDER / "templates"
# Loading a large model from a slow disk exceeds vLLM-Omni's own timeouts of 5 and 10 minutes.
START_TIMEOUT_S = 1800


class Prompts(BaseModel):
    """The prompts that a model was tuned on, for jobs that go through chat completions."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    # Comes before the user's own system prompt, and `system_end` after it.
    system: str = ""
    system_end: str = ""
    # The model speaks only if `system` is unchanged, so the user's system prompt is prepended to
    # the first message instead.
    system_is_fixed: bool = False
    # Comes before the text to speak. The `_zh` form is for Chinese text.
    speak: str = ""
    speak_zh: str = ""
    # Comes before a clone's reference, in the system message.
    clone: str = ""
    transcribe: str = ""
    # The prompt for an attachment that came without a question.
    understand: str = "Describe this."


class Dialect(BaseModel):
    """A card's `[options.requests]`. The defaults suit any server with OpenAI's audio routes."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    speak: Literal["speech", "chat"] = "speech"
    transcribe: Literal["segments", "text", "chat"] = "segments"
    live: Literal["utterances", "realtime"] = "utterances"
    translates: bool = True
    # Whether the server is vLLM-Omni, whose chat route takes `modalities`.
    omni: bool = False
    task_type: Literal["CustomVoice", "VoiceDesign", "Base"] | None = None
    # The server's name for each language code. Without any, no language is sent.
    languages: dict[str, str] = {}
    # Voices that have a dialect of a language. The server uses it only if no language is named.
    dialect_voices: dict[str, str] = {}
    # Tokens per second of audio, from which a token limit stops runaway generation.
    frames_per_s: float = 0
    # Whether streams must be raw PCM, which is then taken to have the card's sample rate.
    streams_pcm: bool = False
    # Whether the chat route lets a request choose the voice.
    chat_voice: bool = False
    # Whether the chat template ends the prompt differently for a spoken answer.
    template_modalities: bool = False
    # The vocoder's input limit in tokens, and how many of those each generated token becomes.
    vocoder_tokens: int = 0
    vocoder_tokens_per_step: int = 1
    # The server silently truncates longer input audio and longer spoken answers. 0 is no limit.
    longest_audio_s: float = 0
    longest_speech_s: float = 0
    # Whether the server can read a video's soundtrack from its file, in sync with the frames.
    audio_in_video: bool = False
    prompts: Prompts = Prompts()

    @property
    def max_spoken_steps(self) -> int | None:
        return self.vocoder_tokens // self.vocoder_tokens_per_step or None


@dataclass(frozen=True)
class Launch:
    """A server to start. The launcher writes `files`, then adds a port and a key of its own."""

    command: tuple[str, ...]
    env: Mapping[str, str]
    files: Mapping[Path, str] = field(default_factory=dict)
    device: str = "cpu"


@dataclass(frozen=True)
class ServerSpec:
    """The engine's `served` option. It has either `urls` or `launch`."""

    id: str
    name: str
    repo: str
    dialect: Dialect = field(default_factory=Dialect)
    voices: tuple[str, ...] = ()
    sample_rate: int = 24000
    # How many concurrent requests to send for one long file.
    in_flight: int = 1
    urls: tuple[str, ...] = ()
    key: str = field(default="", repr=False)
    timeout_s: float = 120
    launch: Launch | None = None


def served_name(listed: Sequence[Mapping[str, Any]], repo: str, card_id: str) -> str | None:
    """The server's name for a model, from its /v1/models, or None if it does not serve it.

    A server started from a folder or with a custom name lists one model, which is taken to match.
    """
    wanted = {repo.casefold(), card_id}
    named = [m for m in listed if wanted & {m["id"].casefold(), str(m.get("root")).casefold()}]
    if not named and len({model.get("root") or model["id"] for model in listed}) != 1:
        return None
    return str((named or listed)[0]["id"])
