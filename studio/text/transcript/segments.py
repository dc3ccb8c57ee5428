"""The lines of a transcript: grouping words into them, and correcting them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from heapq import merge
from itertools import accumulate, pairwise

from studio.errors import BadInput
from studio.text.transcript import Segment, Word, chinese

_CONFIDENT = 0.5
_PAUSE_S = 1.0
_LONGEST_S = 20.0
_SENTENCE_END = re.compile(r"[.!?…。！？؟।][\"'”’»」』)\]]*$")
_ABBREVIATION = re.compile(r"(?:Mrs?|Ms|Dr|St|Prof|Sra?|vs|(?:\w\.)*[^\W\dI])\.")
_LATE_PUNCTUATION = re.compile(r"[^\w\s]+(?=\s+\S)|[，。、；：！？]+(?=\w)")
_HAN_KANA = "\u3040-\u30ff\u3400-\u9fff"
# A word with its leading space, or one Chinese or Japanese character with its punctuation.
_WORD = re.compile(rf"\s*(?:[{_HAN_KANA}][^\w\s]*|[^\s{_HAN_KANA}]+)")
_UNSPACED = re.compile(f"[{_HAN_KANA}]")
_KANA = re.compile("[\u3041-\u30fa]")
# Punctuation that never starts a line.
_CLOSING = "，。、；：！？）》」』”’…"
# A Japanese phrase: any honorific, a word in kanji or katakana, then its ending and particles.
_JAPANESE_PHRASE = re.compile(
    r"[「『（]?[おご]?(?:[\u3400-\u9fff々\d]+|[\u30a1-\u30ff]+)?(?:(?![おご][\u3400-\u9fff])[\u3041-\u309fー])*"
)


def ends_sentence(text: str) -> bool:
    text = text.strip()
    return bool(_SENTENCE_END.search(text)) and not _ABBREVIATION.fullmatch(text)


def join_words(words: Sequence[Word]) -> Segment:
    text = "".join(word.written for word in words)
    return Segment(text, words[0].start_s, max(word.end_s for word in words), tuple(words))


def continues_word(text: str) -> bool:
    """Whether this continues the previous word, as the ".5" of "3.5" does."""
    return text[:1].isascii() and not text[:1].isspace()


def starts_segment(line: Sequence[Word], word: Word) -> bool:
    """Whether `word` belongs on a new line: after a sentence, a pause, or a very long line."""
    if continues_word(word.written or word.text):
        return False
    return (
        ends_sentence(line[-1].text)
        or word.start_s - line[-1].end_s >= _PAUSE_S
        or word.end_s - line[0].start_s > _LONGEST_S
    )


def split_segments(words: Sequence[Word]) -> list[Segment]:
    lines: list[list[Word]] = []
    for word in words:
        if not lines or starts_segment(lines[-1], word):
            lines.append([])
        lines[-1].append(word)
    return [join_words(line) for line in lines]


def spread(text: str, start_s: float, end_s: float) -> list[Word]:
    """Split a text into words, and divide the time among them in proportion to length."""
    pieces = _WORD.findall(text)
    per_character = (end_s - start_s) / max(1, sum(map(len, pieces)))
    edges = [round(start_s + n * per_character, 3) for n in accumulate(map(len, pieces), initial=0)]
    return [Word(piece, *span) for piece, span in zip(pieces, pairwise(edges), strict=True)]


def timed_words(segment: Segment) -> Sequence[Word]:
    """The segment's words. If it has no word times, they are estimated from word lengths."""
    return segment.words or spread(segment.text, segment.start_s, segment.end_s)


def punctuated_words(segment: Segment) -> list[Word]:
    """The `timed_words`, with each punctuation mark on the word that it follows.

    In live captions a mark may come only with the next word, as in ", and".
    """
    words, last = list(timed_words(segment)), None
    for at, word in enumerate(words):
        if last is not None and (late := _LATE_PUNCTUATION.match(word.written)):
            mark, before = late[0], words[last]
            words[last] = replace(
                before, text=before.text + mark, shown=before.shown and before.shown + mark
            )
            shown = word.shown and word.shown.removeprefix(mark)
            words[at] = replace(word, text=word.text.removeprefix(mark), shown=shown)
        if word.written:
            last = at
    return words


def shown_words(segment: Segment) -> list[Word]:
    """The `timed_words` as they are in the segment's text, and so without hidden fillers."""
    return [
        word if word.shown is None else replace(word, text=word.shown, shown=None)
        for word in timed_words(segment)
        if word.written
    ]


def whole_words(words: Sequence[Word]) -> Sequence[Word]:
    """Join the characters of each Chinese word or Japanese phrase, which ASR times separately."""
    if not _UNSPACED.search(text := "".join([word.text for word in words])):
        return words
    if _KANA.search(text):
        starts = {found.start() for found in _JAPANESE_PHRASE.finditer(text)}
    else:
        starts = chinese.word_starts(text)
    whole = [words[0]]
    for at, word in zip(accumulate(len(word.text) for word in words), words[1:], strict=False):
        last, first = whole[-1], word.text[:1]
        inside = first in _CLOSING or (_UNSPACED.match(first) and at not in starts)
        if inside and word.start_s - last.end_s < _PAUSE_S:
            whole[-1] = replace(last, text=last.text + word.text, end_s=word.end_s)
        else:
            whole.append(word)
    return whole


def uncertain_words(segment: Segment) -> list[tuple[str, int]]:
    """Low-confidence words, each with the number of times that it occurs earlier in the line."""
    found, before = [], ""
    for word in segment.words:
        unsure = word.probability is not None and word.probability < _CONFIDENT
        if unsure and not word.filler and (text := word.written.strip()):
            found.append((text, before.count(text)))
        before += word.written
    return found


def part_of(segment: Segment, words: Sequence[Word]) -> Segment:
    """A new segment made of some of this one's `timed_words`."""
    part = join_words(words)
    kept = part.words if segment.words else ()
    return replace(segment, text=part.text, start_s=part.start_s, end_s=part.end_s, words=kept)


def split_at(segment: Segment, before: str) -> tuple[Segment, Segment]:
    """Two lines, divided at the gap between words that is nearest to the end of `before`."""
    words, wanted = timed_words(segment), len("".join(before.split()))
    ends = list(accumulate(len("".join(word.written.split())) for word in words))
    gaps = [
        at
        for at in range(1, len(words))
        if not continues_word(words[at].written or words[at].text) and 0 < ends[at - 1] < ends[-1]
    ]
    if not gaps or not 0 < wanted < ends[-1]:
        raise BadInput("Put the cursor between two words of the line, where it is to be split.")
    at = min(gaps, key=lambda at: abs(ends[at - 1] - wanted))
    first = replace(part_of(segment, words[:at]), start_s=segment.start_s)
    return first, part_of(segment, words[at:])


def joined(first: Segment, second: Segment) -> Segment:
    timed = first.words or second.words
    words = (*timed_words(first), *timed_words(second)) if timed else ()
    end_s = max(first.end_s, second.end_s)
    return replace(first, text=first.text + second.text, end_s=end_s, words=words)


def corrected(segment: Segment, text: str) -> Segment:
    """A segment with new text. Unchanged words keep their times, and new ones fill the gaps.

    Hidden fillers stay in their places, and stay hidden.
    """
    text = " ".join(text.split())
    unspaced = not segment.text[:1].isspace() and re.match(f"[{_HAN_KANA}]", text)
    text = text if unspaced or not text else " " + text
    if not segment.words:
        return replace(segment, text=text)
    old, new = [word for word in segment.words if not word.hidden], _WORD.findall(text)
    matcher = SequenceMatcher(
        None, [w.written.strip() for w in old], [w.strip() for w in new], False
    )
    words: list[Word] = []
    for change, i, i_end, j, j_end in matcher.get_opcodes():
        if change == "equal":
            words += [
                replace(word, text=typed) if word.shown is None else replace(word, shown=typed)
                for word, typed in zip(old[i:i_end], new[j:j_end], strict=True)
            ]
        elif change == "replace":
            words += spread("".join(new[j:j_end]), old[i].start_s, old[i_end - 1].end_s)
        elif change == "insert":
            start_s = old[i - 1].end_s if i else segment.start_s
            end_s = old[i].start_s if i < len(old) else segment.end_s
            words += spread("".join(new[j:j_end]), min(start_s, end_s), end_s)
    hidden = [replace(word, shown="") for word in segment.words if word.hidden]
    merged = merge(hidden, words, key=lambda word: word.start_s + word.end_s)
    return replace(segment, text=text, words=tuple(merged))
