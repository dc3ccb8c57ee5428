"""The talker's prompt. Each position is the sum of a text embedding and codec embeddings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor

from studio.errors import BadInput

LANGUAGES = {
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fr": "french",
    "it": "italian",
    "ja": "japanese",
    "ko": "korean",
    "pt": "portuguese",
    "ru": "russian",
    "zh": "chinese",
}
# The pre-tokenisation pattern of Qwen's tokenizers, which the checkpoints do not store.
_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


@dataclass(frozen=True, eq=False)
class ReferenceFeatures:
    """What cloning takes from a reference: a speaker embedding, and codes [frames, groups]."""

    speaker: Tensor
    codes: Tensor


@dataclass(frozen=True)
class Prompt:
    # It may be longer than `codes`. The rest is then fed in during generation, one token per frame.
    text: list[int]
    # For each position, one code from each of the first few groups.
    codes: list[list[int]]
    # For a clone: the position where the speaker embedding replaces a code, and that embedding.
    speaker: tuple[int, Tensor] | None = None
    # The reference that the speech continues, for in-context cloning.
    continues: ReferenceFeatures | None = None


class PromptBuilder:
    def __init__(self, folder: Path, config: Mapping[str, Any]) -> None:
        self._config, self._talker = config, config["talker_config"]
        # No special token is registered, so one that a user types is read as plain text.
        merges = models.BPE.from_file(str(folder / "vocab.json"), str(folder / "merges.txt"))
        self._tokenizer = Tokenizer(merges)
        self._tokenizer.normalizer = normalizers.NFC()
        self._tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(_WORDS), "isolated"),
                pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
            ]
        )

    def stock(self, text: str, language: str, speaker: str, instructions: str) -> Prompt:
        """For CustomVoice, or with no speaker for VoiceDesign. The whole text comes first."""
        speakers = self._talker.get("spk_id") or {}
        if speaker and speaker not in speakers:
            known = ", ".join(speakers) or "none"
            raise BadInput(f"This checkpoint has no speaker '{speaker}'. It has: {known}.")
        tokens, codes = self._prefix(instructions, language, speaker)
        if speaker:
            codes.insert(-1, [speakers[speaker]])
            tokens.insert(-1, self._text_id("pad"))
        words = [*self._encode(text), self._text_id("eos")]
        codes += [[self._codec_id("pad")]] * len(words) + [[self._codec_id("bos")]]
        return Prompt([*tokens, *words, self._text_id("pad")], codes)

    def cloned(self, text: str, language: str, voice: ReferenceFeatures, transcript: str) -> Prompt:
        """For Base. With a transcript the speech continues the reference, which is more similar."""
        tokens, codes = self._prefix("", language, "")
        speaker = len(codes) - 1, voice.speaker
        codes.insert(-1, [])
        tokens.insert(-1, self._text_id("pad"))
        transcript_tokens = self._encode(transcript)
        tokens += [*transcript_tokens, *self._encode(text), self._text_id("eos")]
        codes += [[self._codec_id("bos")], *(voice.codes.tolist() if transcript_tokens else [])]
        tokens += [self._text_id("pad")] * (len(codes) - len(tokens))
        return Prompt(tokens, codes, speaker, voice if transcript_tokens else None)

    def _prefix(
        self, instructions: str, language: str, speaker: str
    ) -> tuple[list[int], list[list[int]]]:
        start, end = self._config["im_start_token_id"], self._config["im_end_token_id"]
        newline = self._tokenizer.encode("\n").ids
        tokens = [start, *self._encode("assistant"), *newline]
        if words := self._encode(instructions):
            tokens = [start, *self._encode("user"), *newline, *words, end, *newline, *tokens]
        tag = self._language_tag(language, speaker)
        think, opens, closes = "think" if tag else "nothink", "think_bos", "think_eos"
        tags = [*map(self._codec_id, (think, opens)), *tag, *map(self._codec_id, (closes, "pad"))]
        codes: list[list[int]] = [[] for _ in tokens] + [[code] for code in tags]
        return [*tokens, *[self._text_id("pad")] * (len(tags) - 1), self._text_id("bos")], codes

    def _language_tag(self, language: str, speaker: str) -> list[int]:
        """An empty list lets the model choose. In Chinese, a dialect speaker gets that dialect."""
        code = language.lower().replace("_", "-").partition("-")[0]
        name, known = LANGUAGES.get(code, code), self._talker["codec_language_id"]
        if speaker and name in ("", "chinese"):
            name = (self._talker.get("spk_is_dialect") or {}).get(speaker) or name
        if name and name not in known:
            choices = ", ".join(key for key, value in LANGUAGES.items() if value in known)
            raise BadInput(f"This checkpoint does not speak '{language}'. It has: {choices}.")
        return [known[name]] if name else []

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text.strip()).ids)

    def _text_id(self, name: str) -> int:
        return int(self._config[f"tts_{name}_token_id"])

    def _codec_id(self, name: str) -> int:
        return int(self._talker[f"codec_{name}_id"])
