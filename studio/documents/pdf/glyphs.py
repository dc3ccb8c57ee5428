"""Group a PDF page's characters into runs of text, each with its position and font size."""

import ctypes
import math
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from statistics import median
from typing import Any

import pypdfium2.raw as pdfium

from studio.text.language import lexicon
from studio.text.normalise.superscripts import subscript, superscript

# In ems: the gap between columns or cells, the gap between words, and the widest that a space
# character can be stretched in justified text.
_COLUMN_GAP_EM, _WORD_GAP_EM, _MAX_TYPED_SPACE_EM = 0.8, 0.13, 2.5
_CHARACTERS = {"\t": "\n", "\r": "\n", "\xa0": " "}
# Hyphens, including the special codes that PDFium gives to one at the end of a line.
_CHARACTERS |= dict.fromkeys("\x02\xad\u2010\u2011\ufffe", "-")
_SPECIAL = re.compile(f"[\0-\t\v-\x1f{''.join(_CHARACTERS)}]")
_LINE = re.compile("[^ \n](?:[^\n]*[^ \n])?")
_DINGBATS = re.compile(rb"(?i)dingbats|w(?:ing|eb)dings")
_BOLD = re.compile(rb"Bold|Black|CMBX|SFBX|-Medi\b|Demi")
# Accents that TeX sets as characters of their own, before the letter.
_ACCENTS = dict(zip("´`ˆ˜¨˚ˇ¸", "\u0301\u0300\u0302\u0303\u0308\u030a\u030c\u0327", strict=True))
_DROP_CAP = re.compile(r"[“\"‘]?[^\W\da-z]")
_ACCENTED = re.compile(r"([´ˆ˜¨˚ˇ¸]|(?<=\w)`) ?([a-zA-Zı])")

# A font's size, its angle in degrees, whether it is bold, and whether its letters are pictures.
_Font = tuple[float, int, bool, bool]
# The offsets at which some text starts and ends, and its left and right edges.
_Stretch = tuple[int, int, float, float]


def _direct(function: Any, result: Any) -> Any:
    """A PDFium function without pypdfium2's checks of its arguments, which cost more than it."""
    direct = type(function)(ctypes.cast(function, ctypes.c_void_p).value)
    direct.restype, direct.argtypes = result, None
    return direct


_object_of = _direct(pdfium.FPDFText_GetTextObject, ctypes.c_void_p)
_box_of = _direct(pdfium.FPDFText_GetLooseCharBox, ctypes.c_int)
_origin_of = _direct(pdfium.FPDFText_GetCharOrigin, ctypes.c_int)


@dataclass(slots=True)
class Run:
    """Text on one baseline. `y` increases down the page. `label` is any leading superscript."""

    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool = False
    label: str = ""


def page_runs(text_page: Any) -> tuple[list[Run], int]:
    """The runs in drawing order, and how many other text angles (stamps, labels) were dropped."""
    pieces = _fragments(text_page.raw)
    angles = Counter[int]()
    for angle, piece in pieces:
        angles[angle] += len(piece.text)
    upright = max(angles, key=angles.__getitem__, default=0)
    groups: list[list[Run]] = []
    for piece in (piece for angle, piece in pieces if angle == upright):
        if groups and _follows(groups[-1][-1], piece):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    runs = [run for group in _attach_superscripts(groups) if (run := _join_fragments(group)).text]
    return _attach_drop_caps(runs), max(0, len(angles) - 1)


def _follows(last: Run, piece: Run) -> bool:
    size = max(piece.size, last.size)
    is_initial = _DROP_CAP.fullmatch(last.text) and last.size > 1.6 * piece.size
    near = abs(piece.y - last.y) < 0.7 * size and _gap(last, piece) < _COLUMN_GAP_EM * size
    return near and not (is_initial and len(piece.text) > 4)


def _attach_superscripts(groups: list[list[Run]]) -> Iterator[list[Run]]:
    """Attach superscripts to their lines, since some programs draw them separately."""
    ends = {(group[-1].right // 8, group[-1].y // 8): group for group in groups}
    for group in groups:
        if len((first := group[0]).text) > 4:
            continue
        cells = [(first.left // 8 + x, first.y // 8 + y) for x, y in product((-1, 0, 1), repeat=2)]
        near = (ends[cell] for cell in cells if ends.get(cell))
        lines = (line for line in near if line[-1].size > 1.1 * first.size)
        if line := next((line for line in lines if _follows(line[-1], first)), None):
            line += group
            group.clear()
    return filter(None, groups)


def _attach_drop_caps(runs: list[Run]) -> list[Run]:
    """Move each drop cap, which sits on a later baseline, to the start of the first line."""
    usual = median(run.size for run in runs) if runs else 0
    for cap in [run for run in runs if run.size > 1.6 * usual and _DROP_CAP.fullmatch(run.text)]:
        beside = [
            run
            for run in runs
            if cap.y - cap.size < run.y <= cap.y + 1 and cap.size > 1.6 * run.size
            if -run.size < run.left - cap.right < 1.5 * run.size
        ]
        if beside:
            first = min(beside, key=lambda run: run.y)
            # "A" and "I" may be words by themselves.
            word = first.text.split()[0].strip(",.;:").casefold()
            known = lexicon.tags()
            apart = (
                cap.text[-1] in "AI" and word in known and cap.text[-1].lower() + word not in known
            )
            first.text, cap.text = cap.text + (" " if apart else "") + first.text, ""
        for run in beside:
            run.left = cap.left
    return [run for run in runs if run.text]


def _gap(one: Run, other: Run) -> float:
    return max(other.left - one.right, one.left - other.right)


def _fragments(page: Any) -> list[tuple[int, Run]]:
    """Runs of one font size and baseline, each with its angle in degrees and rotated upright."""
    text = _characters(page)
    pieces: list[tuple[int, Run]] = []
    last, done = Run("", 0, 0, math.inf, 0), 0
    for start, end, (size, angle, bold, dingbats), left, right, base in _placed(page, text):
        words = "•" if dingbats else text[start:end]
        gap = max(left - last.right, last.left - right)
        near = gap < _COLUMN_GAP_EM * size or (
            gap < _MAX_TYPED_SPACE_EM * size
            and not all(pdfium.FPDFText_IsGenerated(page, at) for at in range(done, start))
        )
        if near and size == last.size and abs(base - last.y) < 0.1 * size:
            last.text += f" {words}" if " " in text[done:start] else words
            last.left, last.right = min(last.left, left), max(last.right, right)
            last.bold &= bold
        else:
            pieces.append((angle, last := Run(words, left, right, base, size, bold)))
        done = end
    return pieces


def _characters(page: Any) -> str:
    """The page's text, with each character at its index in PDFium. White space is " " or "\\n"."""
    count = max(0, pdfium.FPDFText_CountChars(page))
    buffer = (ctypes.c_ushort * (2 * count + 1))()
    length = pdfium.FPDFText_GetText(page, 0, count, buffer) - 1
    text = bytes(buffer)[: 2 * count].decode("utf-16-le", "surrogatepass")
    if not length == len(text) == count:
        # That call leaves out some control characters, which shifts the indices.
        codes = (pdfium.FPDFText_GetUnicode(page, index) for index in range(count))
        text = "".join(chr(code) if code <= sys.maxunicode else "\ufffd" for code in codes)
    return _SPECIAL.sub(lambda found: _CHARACTERS.get(found[0], "\ufffd"), text)


def _objects(page: Any, text: str) -> Iterator[tuple[int, int, _Font]]:
    """The offsets and font of each stretch of a line that is in one of the page's text objects."""
    address = ctypes.cast(page, ctypes.c_void_p)
    owner, font = -1, (0.0, 0, False, False)
    waiting = [line.span() for line in _LINE.finditer(text)][::-1]
    while waiting:
        start, end = waiting.pop()
        first = _object_of(address, start)
        if end - start > 1 and _object_of(address, end - 1) != first:
            middle = (start + end) // 2
            waiting.append((end - len(text[middle:end].lstrip(" ")), end))
            waiting.append((start, start + len(text[start:middle].rstrip(" "))))
            continue
        if first != owner:
            owner, font = first, _font(page, start)
        yield start, end, font


def _placed(page: Any, text: str) -> Iterator[tuple[int, int, _Font, float, float, float]]:
    """The offsets, font, left edge, right edge and baseline of each stretch with no wide gap."""
    box, x, y = pdfium.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    address = ctypes.cast(page, ctypes.c_void_p)
    to_box, to_x, to_y = map(ctypes.byref, (box, x, y))
    for start, end, font in _objects(page, text):
        size, angle, _, _ = font
        # Upright text is measured by the word, and the rest by the character.
        words = [] if angle else _upright_stretches(address, text, start, end, size)
        for first, last, left, right in words or _single_characters(text, start, end):
            _origin_of(address, first, to_x, to_y)
            if words:
                yield first, last, font, left, right, -y.value
                continue
            _box_of(address, first, to_box)
            if angle == 90:
                yield first, last, font, box.bottom, box.top, x.value
            elif angle == 180:
                yield first, last, font, -box.right, -box.left, y.value
            elif angle == 270:
                yield first, last, font, -box.top, -box.bottom, -x.value
            else:
                yield first, last, font, box.left, box.right, -y.value


def _single_characters(text: str, start: int, end: int) -> list[_Stretch]:
    return [(at, at + 1, 0.0, 0.0) for at in range(start, end) if text[at] != " "]


def _upright_stretches(page: Any, text: str, start: int, end: int, size: float) -> list[_Stretch]:
    """Split one object's text at its wide gaps, measuring only the ends of each word.

    Returns nothing if a word runs backwards, is wide enough to hold a gap, or leaves the baseline.
    """
    to_box = ctypes.byref(box := pdfium.FS_RECTF())
    found: list[_Stretch] = []
    at, widest_gap = start, _COLUMN_GAP_EM * size
    _box_of(page, start, to_box)
    first_left = right = box.left
    top = box.top
    for word in text[start:end].split(" "):
        if length := len(word):
            _box_of(page, at, to_box)
            left = box.left
            if not -widest_gap < left - right < widest_gap:
                found.append((start, start + len(text[start:at].rstrip(" ")), first_left, right))
                start, first_left = at, left
            _box_of(page, at + length - 1, to_box)
            right = box.right
            if not 0 <= right - left <= size * (0.62 * length + 0.5):
                return []
        at += length + 1
    return [*found, (start, end, first_left, right)] if abs(box.top - top) < 0.5 * size else []


def _font(page: Any, index: int) -> _Font:
    matrix, name = pdfium.FS_MATRIX(), ctypes.create_string_buffer(200)
    pdfium.FPDFText_GetMatrix(page, index, matrix)
    pdfium.FPDFText_GetFontInfo(page, index, name, len(name), None)
    size = pdfium.FPDFText_GetFontSize(page, index)
    angle = round(math.degrees(math.atan2(matrix.b, matrix.a)) / 10) * 10 + (180 if size < 0 else 0)
    bold = bool(_BOLD.search(name.value))
    size = max(0.5, round(abs(size) * math.hypot(matrix.c, matrix.d), 1))
    return size, angle % 360, bold, bool(_DINGBATS.search(name.value))


def _join_fragments(pieces: list[Run]) -> Run:
    main = max(pieces, key=lambda piece: len(piece.text) * piece.size**2)
    main = max(pieces, key=lambda piece: piece.size) if len(main.text) < 4 else main
    text, label = "", ""
    for before, piece in zip([None, *pieces], pieces, strict=False):
        if before and _gap(before, piece) > _WORD_GAP_EM * main.size:
            text += " "
        rise = (main.y - piece.y) / main.size if piece.size < 0.9 * main.size else 0
        if rise > 0.15 and not before:
            label = piece.text
        if rise > 0.15:
            text += superscript(piece.text, text)
        else:
            text += subscript(piece.text) if rise < -0.08 else piece.text
    if "`" in text or not text.isascii():
        text = _ACCENTED.sub(lambda m: m[2].replace("ı", "i") + _ACCENTS[m[1]], text)
        # Join surrogate pairs. Then replace a symbol font's bullet, which has a private-use code.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = re.sub(r"^[\uf000-\uf0ff]", "•", text)
    left, right = min(one.left for one in pieces), max(one.right for one in pieces)
    bold = all(one.bold for one in pieces)
    return Run(" ".join(text.split()), left, right, main.y, main.size, bold, label)
