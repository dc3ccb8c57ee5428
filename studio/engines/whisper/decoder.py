"""Decoding up to 30 s of speech into timed words, and retrying where Whisper looped or skipped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from studio.engines.asr.words import DecodedWord, shifted, snap_to_speech
from studio.engines.protocols.asr import Hints
from studio.engines.vad.speech import SpeechFrames, frames
from studio.engines.whisper import checks
from studio.engines.whisper.backend import POSITION_S, Backend, Decoded, Encoded
from studio.engines.whisper.features import FRAMES_PER_S, FULL_FRAMES, log_mel
from studio.engines.whisper.tokeniser import Tokeniser

# Whisper was trained on 30 s, and its encoder is most of the cost. It accepts less, but loops
# unless the input is this long and ends in this much silence.
_MIN_INPUT_S, _SILENCE_S = 10, 5
# Longer speech gets the whole 30 s, so that a file's windows are of one length and share a batch.
_MAX_SHORTENED_S = 20
# Whisper's features keep the absolute level, and it misrecognises speech with a lower peak.
_MIN_PEAK = 0.1
_MAX_TOKENS = 220
# The most tokens that a second of speech may take. Languages not listed get the higher limit,
# since Whisper spells many of their scripts byte by byte.
_TOKENS_PER_S, _DENSE_TOKENS_PER_S = 8, 30
_FEW_TOKENS = set("ca cs da de en es fi fr id it ja ko ms nl no pl pt ro ru sv tr uk zh".split())  # noqa: SIM905
_MIN_SPLIT_S = 4.0
# A gap is retried from the best pause that lies at most this far inside it, or this far outside.
_INSIDE_S, _OUTSIDE_S = 0.5, 4.0


@dataclass(frozen=True)
class Hypothesis:
    """One decode: the forced words and the new ones. `capped` means that it hit the token limit."""

    prefix: list[DecodedWord]
    words: list[DecodedWord]
    capped: bool

    @property
    def all_words(self) -> list[DecodedWord]:
        return self.prefix + self.words

    def without_loop(self) -> list[DecodedWord]:
        return self.words[: checks.loop_start(self.words)] if self.capped else self.words


@dataclass(frozen=True)
class Window:
    speech: SpeechFrames
    encoded: Encoded
    # The length of the features, with the silence that pads the speech.
    n_mel_frames: int

    @property
    def n_positions(self) -> int:
        return self.n_mel_frames // 2


class WindowDecoder:
    def __init__(self, backend: Backend, tokeniser: Tokeniser, n_mels: int, shorten: bool) -> None:
        self.backend, self.tokeniser = backend, tokeniser
        self._n_mels, self._shorten = n_mels, shorten and backend.short_input

    def encode(self, speech: SpeechFrames, full: bool = False) -> Window:
        """With `full`, short speech too is padded to 30 s."""
        n_frames = FULL_FRAMES
        if self._shorten and not full and speech.seconds < _MAX_SHORTENED_S:
            n_frames = 2 * round(max(_MIN_INPUT_S, speech.seconds + _SILENCE_S) * FRAMES_PER_S / 2)
        features = log_mel(speech.amplified(_MIN_PEAK), self._n_mels, n_frames)
        return Window(speech, self.backend.encode(features), n_frames)

    def decode(
        self, windows: Sequence[Window], hints: Hints, prefix: Sequence[DecodedWord] = ()
    ) -> list[Hypothesis]:
        """Decode windows of one length once, forcing `prefix`, and align the words."""
        written = "en" if hints.translate else hints.language
        forced = [token for word in prefix for token in word.tokens]
        rate = _TOKENS_PER_S if written in _FEW_TOKENS else _DENSE_TOKENS_PER_S
        longest_s = max(window.speech.seconds for window in windows)
        limit = max(1, min(_MAX_TOKENS, round(rate * longest_s) + 10) - len(forced))
        prompts = [self.tokeniser.prompt(hints) + forced] * len(windows)
        lengths = [max(1, int(window.speech.seconds / POSITION_S)) for window in windows]
        rows = self.backend.decode([window.encoded for window in windows], prompts, limit, lengths)
        hypotheses = []
        for window, row in zip(windows, rows, strict=True):
            new = self.tokeniser.words(row.tokens, row.logprobs, written)
            words, n = snap_to_speech(window.speech, _aligned([*prefix, *new], row)), len(prefix)
            hypotheses.append(Hypothesis(words[:n], words[n:], len(row.tokens) >= limit))
        return hypotheses

    def transcribe(
        self, windows: Sequence[Window], hints: Hints, prefix: Sequence[DecodedWord] = ()
    ) -> list[list[DecodedWord]]:
        """The words of each window that follow `prefix`, checked, and decoded again if in doubt."""
        batches = [list(alike) for _, alike in groupby(windows, key=lambda w: w.n_mel_frames)]
        firsts = [first for batch in batches for first in self.decode(batch, hints, prefix)]
        return [self.checked(w, hints, first) for w, first in zip(windows, firsts, strict=True)]

    def words(self, speech: SpeechFrames, hints: Hints) -> list[DecodedWord]:
        """Encode and transcribe one stretch of speech."""
        return self.transcribe([self.encode(speech)], hints)[0] if speech.has_speech else []

    def checked(self, window: Window, hints: Hints, first: Hypothesis) -> list[DecodedWord]:
        speech, words = window.speech, first.all_words
        loops = first.capped or checks.loop_start(first.words) or checks.has_false_repeat(words)
        if window.n_mel_frames < FULL_FRAMES and (loops or not words):
            return self.transcribe([self.encode(speech, full=True)], hints, first.prefix)[0]
        if first.capped or (hints.translate and not words):
            return self._retry(speech, hints, first, 0, len(speech))
        # A translation's words do not follow the speech in time, so gaps in it mean nothing.
        gap = None if hints.translate else checks.skipped(speech, words)
        return self._retry(speech, hints, first, *gap) if gap else first.words

    def _retry(
        self, speech: SpeechFrames, hints: Hints, first: Hypothesis, start: int, end: int
    ) -> list[DecodedWord]:
        """Whisper seldom repeats a mistake when the window has other edges."""

        def part(start: int, end: int) -> list[DecodedWord]:
            return shifted(self.words(speech[start:end], hints), start)

        if first.prefix:
            return part(first.prefix[-1].end, len(speech))
        # Word times near a gap are unreliable, so the retry runs from pause to pause.
        inside, outside = frames(_INSIDE_S), frames(_OUTSIDE_S)
        start = speech.best_cut(start - outside, start + inside) if start > outside else 0
        ends_early = end + outside < len(speech)
        end = speech.best_cut(end - inside, end + outside) if ends_early else len(speech)
        if end - start < 0.7 * len(speech):
            before = [word for word in first.words if word.start + word.end < 2 * start]
            after = [word for word in first.words if word.start + word.end >= 2 * end]
            return max(first.words, before + part(start, end) + after, key=len)
        if speech.seconds >= _MIN_SPLIT_S:
            cut = speech.best_cut(len(speech) // 4, 3 * len(speech) // 4)
            halves = part(0, cut) + part(cut, len(speech))
            return halves if first.capped or len(halves) > len(first.words) else first.words
        return first.without_loop()


def _aligned(words: Sequence[DecodedWord], decoded: Decoded) -> list[DecodedWord]:
    """Give each word the frames of its spoken tokens, and their mean probability."""
    starts = [frames(position * POSITION_S) for position in decoded.starts.tolist()]
    aligned, at = [], 0
    for word in words:
        n_spoken = len(word.tokens) - word.n_punctuation
        probability = sum(map(math.exp, word.logprobs[:n_spoken])) / n_spoken
        aligned.append(
            replace(
                word,
                start=starts[at],
                end=starts[at + n_spoken],
                probability=round(probability, 3),
                no_speech_prob=decoded.no_speech_prob,
            )
        )
        at += len(word.tokens)
    return aligned
