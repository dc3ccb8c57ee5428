"""A second attempt at speech for which a recogniser gave no words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from studio.engines.asr.words import DecodedWord, mean_probability, shifted, within
from studio.engines.vad.speech import SpeechFrames, frames

# Speech this long without a word is a gap. Less may be the edges of the words beside it. A long
# gap is too long to be a cough, a laugh or a hesitation.
_GAP_S, LONG_GAP_S = 0.6, 1.2
# A shorter stretch is a gap too if it stands alone, with pauses of this length on both sides.
_PAUSE_S = 0.15
# The second attempt includes this much of the silence on each side.
_MARGIN_S = 0.2
_MIN_SPLIT_S = 3.0
# Words for a short gap must be this likely, since the VAD also passes coughs and laughs.
_MIN_PROBABILITY = 0.6
_GUESS_PROBABILITY = 0.35

Decode = Callable[[SpeechFrames], Sequence[DecodedWord]]


def find_gaps(speech: SpeechFrames, words: Sequence[DecodedWord]) -> Iterator[tuple[int, int, int]]:
    """For each gap: how many words come before it, and its range of frames."""
    runs = speech.runs(_PAUSE_S)
    ends, starts = [0, *(w.end for w in words)], [*(w.start for w in words), len(speech)]
    for n_before, (start, end) in enumerate(zip(ends, starts, strict=True)):
        if end - start < 3:
            continue
        if speech[start:end].speech_s >= _GAP_S:
            inside = [(max(a, start), min(b, end)) for a, b in runs if a < end and b > start]
        else:
            inside = [(a, b) for a, b in runs if start <= a and b <= end and speech[a:b].has_speech]
        if inside:
            margin = frames(_MARGIN_S)
            yield n_before, max(start, inside[0][0] - margin), min(end, inside[-1][1] + margin)


def has_long_gap(speech: SpeechFrames, words: Sequence[DecodedWord]) -> bool:
    return any(speech[a:b].speech_s >= LONG_GAP_S for _, a, b in find_gaps(speech, words))


def fill_gaps(
    speech: SpeechFrames,
    words: Sequence[DecodedWord],
    decode: Decode,
    n_final: int = 0,
    ended: bool = True,
) -> list[DecodedWord]:
    """Decode each gap by itself, and insert its words. The words already there do not change.

    In live audio, nothing is inserted among the first `n_final` words. Unless the speech has
    `ended`, a short gap at its end is left too, since it may be the start of the next word.
    """
    filled = list(words)
    for n_before, start, end in reversed(list(find_gaps(speech, words))):
        unfinished = not ended and n_before == len(words)
        if n_before < n_final or (unfinished and speech[start:end].speech_s < LONG_GAP_S):
            continue
        # An edge that falls in speech may cut a word, so the word beside it is decoded too.
        before, after = words[:n_before][-1:], words[n_before:][:1]
        first = before[0].start if before and speech.is_speech[start] else start
        last = after[0].end if after and speech.is_speech[end - 1] else end
        found = shifted(_attempt(speech[first:last], decode), first)
        # Times differ between decodes, so a neighbour that is recognised again marks the edge.
        if first < start and found and found[0].plain == before[0].plain:
            found = [_starting_from(word, start) for word in found[1:]]
        if last > end and found and found[-1].plain == after[0].plain:
            found = [_ending_by(word, end) for word in found[:-1]]
        found = within(found, start, end)
        if not found and (first, last) != (start, end):
            found = shifted(_attempt(speech[start:end], decode), start)
        # The model does not hear the words after the gap, and may invent a continuation.
        while found and after and _is_guess(found[-1]):
            del found[-1]
        if speech[start:end].speech_s < LONG_GAP_S and mean_probability(found) < _MIN_PROBABILITY:
            continue
        if found and before and _is_fragment(found[0], before[0]):
            del found[0]
        if found and after and _is_fragment(found[-1], after[0]):
            del found[-1]
        filled[n_before:n_before] = found
    return filled


def _attempt(gap: SpeechFrames, decode: Decode) -> list[DecodedWord]:
    """If the whole gap again gives too little, its halves are tried, since edges matter."""
    words = list(decode(gap))
    if gap.seconds >= _MIN_SPLIT_S and has_long_gap(gap, words):
        cut = gap.best_cut(len(gap) // 4, 3 * len(gap) // 4)
        return max(words, [*decode(gap[:cut]), *shifted(decode(gap[cut:]), cut)], key=len)
    return words


def _starting_from(word: DecodedWord, frame: int) -> DecodedWord:
    return replace(word, start=max(word.start, frame), end=max(word.end, frame + 1))


def _ending_by(word: DecodedWord, frame: int) -> DecodedWord:
    return replace(word, start=min(word.start, frame - 1), end=min(word.end, frame))


def _is_guess(word: DecodedWord) -> bool:
    return word.lowest_probability < _GUESS_PROBABILITY


def _is_fragment(word: DecodedWord, neighbour: DecodedWord) -> bool:
    """Whether a word is only the start or the end of its neighbour, recognised again."""
    touches = max(word.start - neighbour.end, neighbour.start - word.end) <= frames(_PAUSE_S)
    whole, part = neighbour.plain, word.plain
    return touches and (whole.startswith(part) or whole.endswith(part))
