"""Whisper's tokens: building its prompts, and grouping its output into words."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tokenizers import Tokenizer

from studio.engines.asr.words import DecodedWord
from studio.engines.protocols.asr import Hints
from studio.errors import BadInput, ModelUnavailable

_UNSPACED = {"zh", "yue", "ja", "th", "lo", "my", "km", "bo"}
# The decoder has 448 positions, and a window's text may need half of them.
_MAX_PROMPT_TOKENS = 200


class Tokeniser:
    def __init__(self, folder: Path, languages: Mapping[str, int]) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        # A prompt that spells out a special token is treated as ordinary text.
        self._tokenizer.encode_special_tokens = True
        # The token of each language. An English-only checkpoint has none.
        self.languages = languages

    def _special(self, name: str) -> int:
        if (token := self._tokenizer.token_to_id(f"<|{name}|>")) is None:
            raise ModelUnavailable(f"This is not Whisper's tokenizer: it lacks <|{name}|>.")
        return int(token)

    def check_language(self, language: str) -> None:
        known = self.languages or ["en"]
        if language and language not in known:
            raise BadInput(
                f"This model does not know the language {language!r}. "
                f"Leave it out, or use one of: {', '.join(sorted(known))}."
            )

    def fits_prompt(self, text: str) -> bool:
        return len(self._encode(text)) <= _MAX_PROMPT_TOKENS

    def prompt(self, hints: Hints) -> list[int]:
        """The decoder's input before the text. Of a prompt that does not fit, the end is kept."""
        tokens = []
        if previous := self._encode(hints.prompt)[-_MAX_PROMPT_TOKENS:]:
            tokens += [self._special("startofprev"), *previous]
        tokens.append(self._special("startoftranscript"))
        if self.languages:
            task = self._special("translate" if hints.translate else "transcribe")
            tokens += [self.languages[hints.language], task]
        return [*tokens, self._special("notimestamps")]

    def _encode(self, text: str) -> list[int]:
        text = " ".join(text.split())
        if not text:
            return []
        return list(self._tokenizer.encode(" " + text, add_special_tokens=False).ids)

    def words(
        self, tokens: Sequence[int], logprobs: Sequence[float], language: str
    ) -> list[DecodedWord]:
        """Words that are not yet aligned. In writing without spaces, each piece is a word."""
        words: list[DecodedWord] = []
        for piece in self._pieces(tokens, logprobs):
            starts_word = piece.text.startswith(" ") or (
                language in _UNSPACED and bool(piece.plain) and not piece.plain.isascii()
            )
            # An opening quotation mark belongs to the word after it.
            if not words or (starts_word and words[-1].plain):
                words.append(piece)
                continue
            last = words[-1]
            is_punctuation = last.plain and not piece.plain
            words[-1] = replace(
                last,
                text=last.text + piece.text,
                tokens=last.tokens + piece.tokens,
                logprobs=last.logprobs + piece.logprobs,
                n_punctuation=last.n_punctuation + len(piece.tokens) if is_punctuation else 0,
            )
        return words

    def _pieces(self, tokens: Sequence[int], logprobs: Sequence[float]) -> list[DecodedWord]:
        """The shortest runs of tokens that spell whole characters."""
        pieces, start = [], 0
        for end in range(1, len(tokens) + 1):
            text = self._tokenizer.decode(run := tokens[start:end])
            if not text.endswith("\ufffd"):
                text, scores = text.replace("\ufffd", ""), tuple(logprobs[start:end])
                pieces.append(DecodedWord(text, 0, 0, tokens=tuple(run), logprobs=scores))
                start = end
        return pieces
