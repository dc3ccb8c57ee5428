"""Turn Voxtral's tokens into timed words. Times come from each token's step in the stream."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from studio.engines.protocols.asr import LiveUpdate
from studio.engines.voxtral.tekken import Detokeniser, Tekken
from studio.text.language.scripts import is_unspaced
from studio.text.transcript import Segment, Word
from studio.text.transcript.segments import ends_sentence, join_words, starts_segment

# A word is emitted after it ends, so its start is estimated from its length.
_LETTER_S = 0.07
_UNSPACED_LETTER_S = 0.2
# No text is emitted during a long word either, so a shorter gap may not be a pause.
_PAUSE_S = 1.2
_PAUSE_AFTER_SENTENCE_S = 0.4


class WordBuilder:
    """Builds one stream's words. The model never revises a token, so every result is final."""

    def __init__(self, tekken: Tekken, step_s: float) -> None:
        self._detokeniser = Detokeniser(tekken)
        self._step_s = step_s
        # The step of the next token. Set it back when decoding restarts from earlier audio.
        self.step = 0
        self._last = Word("", 0.0, 0.0)
        self._quiet_steps = 0
        self._paused = True

    def write(self, tokens: Iterable[int], processed_s: float) -> Iterator[LiveUpdate]:
        """Yield an update at each pause, and always one at the end."""
        final: list[Word] = []
        for token in tokens:
            # A word's audio ends two steps before its first token. A word marker comes between.
            at_s = min(max(0, self.step - 1) * self._step_s, processed_s)
            self.step += 1
            self._quiet_steps += 1
            if text := self._detokeniser.push(token):
                self._last = self._timed(text, at_s)
                self._quiet_steps, self._paused = 0, False
                final.append(self._last)
            elif not self._paused and self._quiet_steps * self._step_s >= self._pause_s():
                self._paused = True
                yield LiveUpdate(processed_s, tuple(final), pause=True)
                final = []
        yield LiveUpdate(processed_s, tuple(final))

    def _pause_s(self) -> float:
        return _PAUSE_AFTER_SENTENCE_S if ends_sentence(self._last.text) else _PAUSE_S

    def _timed(self, text: str, at_s: float) -> Word:
        after_s = self._last.end_s
        if self._last.text and not _starts_word(text):
            return Word(text, after_s, after_s)
        length_s = len(text) * (_UNSPACED_LETTER_S if is_unspaced(text[-1]) else _LETTER_S)
        return Word(text, max(after_s, at_s - length_s), max(after_s, at_s))


def _starts_word(text: str) -> bool:
    return text[0].isspace() or (text[0].isalpha() and is_unspaced(text[0]))


class Segmenter:
    """Joins a file's subword pieces into words, and words into segments."""

    def __init__(self, with_words: bool) -> None:
        self._with_words = with_words
        self._words: list[Word] = []

    def push(self, update: LiveUpdate) -> Iterator[Segment]:
        for piece in update.final:
            if self._words and not _starts_word(piece.text):
                self._words[-1] = replace(self._words[-1], text=self._words[-1].text + piece.text)
                continue
            if self._words and starts_segment(self._words, piece):
                yield from self.flush()
            self._words.append(piece)

    def flush(self) -> Iterator[Segment]:
        words, self._words = self._words, []
        if words and (segment := join_words(words)).text.strip():
            yield segment if self._with_words else replace(segment, words=())
