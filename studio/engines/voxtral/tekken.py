"""Reading Mistral's `tekken.json`. Transcription only decodes, so no merge rules are needed."""

import base64
import codecs
import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Tekken:
    # By token id. A special token's piece is empty, so none can reach the text.
    pieces: tuple[bytes, ...]
    bos: int
    eos: int
    pad: int
    # Steps of silence that the model expects before the audio.
    lead_in: int

    @classmethod
    def read(cls, path: Path) -> "Tekken":
        data = json.loads(path.read_text(encoding="utf-8"))
        n_special = data["config"]["default_num_special_tokens"]
        # The file lists more pieces than the model has rows for.
        vocab = data["vocab"][: data["config"]["default_vocab_size"] - n_special]
        special = {token["token_str"]: token["rank"] for token in data["special_tokens"]}
        return cls(
            pieces=(b"",) * n_special + tuple(base64.b64decode(t["token_bytes"]) for t in vocab),
            bos=special["<s>"],
            eos=special["</s>"],
            pad=special["[STREAMING_PAD]"],
            lead_in=data["audio"]["streaming_n_left_pad_tokens"],
        )


class Detokeniser:
    """Turns one stream's tokens into text, holding back an incomplete UTF-8 character."""

    def __init__(self, tekken: Tekken) -> None:
        self._pieces = tekken.pieces
        self._utf8 = codecs.getincrementaldecoder("utf-8")(errors="ignore")

    def push(self, token: int) -> str:
        return self._utf8.decode(self._pieces[token])
