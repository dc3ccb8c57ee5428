"""Tokenise a conversation with the checkpoint's chat template, and detokenise the answer."""

import json
import re
from dataclasses import replace
from pathlib import Path

from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from studio.engines.protocols.chat import ChatRequest
from studio.errors import ModelUnavailable, TooLarge


class PromptBuilder:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        config = json.loads((folder / "tokenizer_config.json").read_text(encoding="utf-8"))
        own_file = folder / "chat_template.jinja"
        source = own_file.read_text("utf-8") if own_file.is_file() else config.get("chat_template")
        if not isinstance(source, str):
            raise ModelUnavailable(
                f"{folder} has no chat template. Use an instruction-tuned model."
            )
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        names = {key: config.get(key) or "" for key in ("bos_token", "eos_token")}
        names = {key: v["content"] if isinstance(v, dict) else v for key, v in names.items()}
        self._template = environment.from_string(source, names)
        self.end = self._tokenizer.token_to_id(names["eos_token"])
        added = [token.content for token in self._tokenizer.get_added_tokens_decoder().values()]
        self._marker = re.compile("|".join(map(re.escape, added)) or "(?!)")

    def encode(self, request: ChatRequest) -> list[int]:
        messages = [{**m, "content": self._plain(m["content"])} for m in request.messages()]
        # Thinking mode would delay the first spoken sentence by many seconds.
        text = self._template.render(
            messages=messages, add_generation_prompt=True, enable_thinking=False
        )
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def fit(self, request: ChatRequest, room: int) -> tuple[list[int], int]:
        """The prompt within `room` tokens, and how many of the oldest turns were dropped to fit."""
        for n_dropped in range(0, len(request.turns), 2):
            tokens = self.encode(replace(request, turns=request.turns[n_dropped:]))
            if len(tokens) <= room:
                return tokens, n_dropped
        raise TooLarge(
            f"The question and its recordings come to {len(tokens):,} tokens, and this model has "
            f"room for {room:,}. Shorten them, or use a larger model on a chat server."
        )

    def detokeniser(self) -> "Detokeniser":
        return Detokeniser(self._tokenizer)

    def _plain(self, text: str) -> str:
        """Break up special tokens in a message, so that they are tokenised as plain text."""
        text = text.encode(errors="ignore").decode()
        return self._marker.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)


class Detokeniser:
    """Turns one answer's tokens into text, holding back an incomplete UTF-8 character."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._stream = DecodeStream(skip_special_tokens=True)

    def push(self, token: int) -> str:
        return str(self._stream.step(self._tokenizer, token) or "")
