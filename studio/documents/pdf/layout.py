"""Find a PDF page's reading order, and remove its headers and footers."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from statistics import median

from studio.documents.headings import CHAPTER, PART
from studio.documents.pdf.glyphs import Run

# A column's lines, from top to bottom.
Column = list[Run]

_PAGE_NUMBER = re.compile(
    r"(?i)\W*(?:(?:page|seite|página|pagina|p\.) )?(?:\d{1,4}|[ivx]{1,6})"
    r"(?: ?(?:/|of|von|de|di|sur) ?\d{1,4})?\W*"
)
_RIGHT_TO_LEFT = re.compile(r"[\u0590-\u06ff\ufb1d-\ufeff]")
_SEVEN_LETTERS = re.compile(r"(?:[\W\d_]*+[^\W\d_]){7}")
_MAX_COLUMNS = 5


def rows(runs: list[Run]) -> list[list[Run]]:
    """Group runs by baseline, from top to bottom and then from left to right."""
    found: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: run.y):
        if found and run.y - found[-1][0].y < 0.45 * min(run.size, found[-1][0].size) + 0.5:
            found[-1].append(run)
        else:
            found.append([run])
    return [sorted(row, key=lambda run: run.left) for row in found]


def without_headers_and_footers(
    pages: list[list[Run]], size: float, dropped: Counter[str]
) -> list[list[Run]]:
    """Remove page numbers, and lines that repeat at the top or bottom of the pages."""
    tables = [rows(page) for page in pages]
    for edge in (0, -1, 0, -1):
        outer = {
            n: table[edge] for n, table in enumerate(tables) if _is_margin_row(table, edge, size)
        }
        keys = {n: _running_head_keys(row, n) for n, row in outer.items()}
        seen: dict[str, list[int]] = defaultdict(list)
        for n in outer:
            for key in keys[n]:
                seen[key].append(n)
        least = 2 if len(pages) < 6 else 3
        repeated = {
            n
            for same in seen.values()
            for y in [median(outer[n][0].y for n in same)]
            if len(level := [n for n in same if abs(outer[n][0].y - y) < size]) >= least
            for n in level
        }
        # If most pages have a running head at one height, any line there is one. This catches those
        # of short chapters, which repeat too rarely.
        heights = Counter(round(outer[n][0].y) for n in repeated)
        for n, row in outer.items():
            usual = heights[round(row[0].y)] > max(2, len(pages) / 2) and _has_gap(
                tables[n], edge, 2
            )
            number = len(row) == 1 and _PAGE_NUMBER.fullmatch(row[0].text)
            lone = edge == 0 and 0 < n < len(pages) < 4 and _is_lone_head(tables, n, size)
            if n in repeated or usual or lone or (number and (edge or row[0].text.strip("IVX."))):
                dropped["page number" if number else "running head"] += 1
                del tables[n][edge]
    return [[run for row in table for run in row] for table in tables]


def _is_lone_head(tables: list[list[list[Run]]], page: int, size: float) -> bool:
    """Whether a page's top row is a running head, in a file too short for it to repeat."""
    if len(table := tables[page]) < 3 or not tables[0]:
        return False
    row, first, second = table[:3]
    text = " ".join(run.text for run in row)
    set_apart = first[0].y - row[0].y > 1.5 * (second[0].y - first[0].y)
    if not set_apart or CHAPTER.fullmatch(text) or re.search(r"[a-z][.!?:,]$", text):
        return False
    titles = [" ".join(run.text for run in one).casefold() for one in tables[0][:3]]
    paged = any(re.search(rf"(?i)(?:^|page |[|–—-] ?){page + 1}(?: of \d)?$", r.text) for r in row)
    interrupts = first[0].text[0].islower() and not text[0].islower()
    small_and_high = row[0].size < 0.95 * size and row[0].y < tables[0][0][0].y - size
    return paged or interrupts or small_and_high or text.casefold() in titles


def _is_margin_row(table: list[list[Run]], edge: int, size: float) -> bool:
    """Whether the top row (`edge` 0) or the bottom row (-1) is set apart from the body text."""
    if not table or min(run.size for run in table[edge]) > 1.25 * size:
        return False
    text = " ".join(run.text for run in table[edge])
    if len(table) == 1:
        return bool(_PAGE_NUMBER.fullmatch(text))
    inner = table[1 if edge == 0 else -2]
    # A two-line footer has its gap after the second line.
    pair = len(table) > 3 and _has_gap(table[1:] if edge == 0 else table[:-1], edge, 3)
    small = max(run.size for run in (*table[edge], *inner)) < size
    return _has_gap(table, edge, 1.55) or (pair and small)


def _has_gap(table: list[list[Run]], edge: int, ems: float) -> bool:
    outer, inner = table[edge][0], table[(1 if edge == 0 else -2) % len(table)][0]
    return abs(outer.y - inner.y) > ems * min(outer.size, inner.size)


def _running_head_keys(row: list[Run], page: int) -> set[str]:
    """Keys that match across pages: the text without its digits, or a page number's offset."""
    text = " ".join(run.text for run in row)
    if CHAPTER.fullmatch(text) or PART.fullmatch(text) or row[0].label:
        return {text}
    ends = re.findall(r"^\d{1,4}\b(?!\.)|\b\d{1,4}$", text)
    steps = {f"{int(number) - page}" for number in ends if len(row) > 1 or len(text) < 80}
    is_sentence = re.search(r"[a-z][.!?]$", text) and not re.search(r"(?i)page \d|©", text)
    return {text if is_sentence else re.sub(r"\d+", "#", text), *steps}


def columns(runs: list[Run], depth: int = 1) -> list[Column]:
    """Split runs into columns in reading order, by cutting at gutters recursively.

    A line that spans a gutter is read in place. Between such lines, one side is read at a time.
    """
    if depth < _MAX_COLUMNS and (rest := _short_last_column(runs)):
        kept = [run for run in runs if run.left < rest[0].left]
        return columns(kept, depth + 1) + columns(rest, _MAX_COLUMNS)
    gutter = _gutter(runs) if depth < _MAX_COLUMNS else None
    if gutter is None:
        table = rows(runs)
        near = ([*table[max(0, n - 2) : n], *table[n + 1 : n + 3]] for n in range(len(table)))
        return [list(map(_line, table, near))] if runs else []
    bands: list[tuple[bool, list[Run]]] = []
    table = rows(runs)
    for n, row in enumerate(table):
        spans = any(run.left < gutter < run.right for run in row) or _is_spanning_heading(
            table, n, gutter
        )
        if not bands or bands[-1][0] != spans:
            bands.append((spans, []))
        bands[-1][1].extend(row)
    found: list[Column] = []
    whole: list[Run] = []
    for spans, band in bands:
        sides = [[r for r in band if r.right <= gutter], [r for r in band if r.right > gutter]]
        if spans or not all(map(_is_prose, sides)):
            whole += band
            continue
        found += columns(whole, depth + 2)
        for side in sides[::-1] if _is_right_to_left(band) else sides:
            found += columns(side, depth + 1)
        whole = []
    return found + columns(whole, depth + 2)


def _short_last_column(runs: list[Run]) -> list[Run]:
    """A last column of one or two lines, which is too short for its gutter to be detected."""
    table = rows(runs)
    if len(table) < 4 or len(table[0]) < 2 or _is_right_to_left(runs):
        return []
    x = table[0][-1].left
    rest = [run for row in table for run in row if run.right > x]
    others = [run for run in runs if run.right <= x]
    alone = len(rest) < 3 and all(run.left >= x for run in rest) and rest[-1].y <= table[1][0].y
    return rest if alone and _is_prose(others) else []


def _is_spanning_heading(table: list[list[Run]], at: int, gutter: float) -> bool:
    """Whether a short heading applies to both columns: it has its own row, and both start below."""
    if not 0 < at < len(table) - 1 or len(table[at]) > 1:
        return False
    above, (heading,), below = table[at - 1 : at + 2]
    size = below[0].size
    clear = heading.y - above[0].y > 2 * size and below[0].y - heading.y > 1.5 * size
    both = below[0].right <= gutter <= below[-1].left
    return clear and both and (heading.size > 1.1 * size or heading.bold)


def _is_long(run: Run) -> bool:
    return run.right - run.left > 7 * run.size and bool(_SEVEN_LETTERS.match(run.text))


def _is_prose(runs: list[Run]) -> bool:
    """Whether the runs are lines of text rather than table cells."""
    n_long = sum(map(_is_long, runs))
    return n_long >= 8 or n_long > 0.5 * len(rows(runs))


def _gutter(runs: list[Run]) -> float | None:
    """The x position of the gap between two columns: just left of where many long lines start."""
    long = [run for run in runs if _is_long(run)]
    best, most = None, 0.0
    for left, _ in Counter(round(run.left) for run in long).most_common(12):
        x = left - 2.0
        if len(before := [run for run in long if run.right <= x]) < 2:
            continue
        # Punctuation at the start of a line may hang into the gutter.
        hanging = (run.left for run in runs if left - 0.8 * run.size < run.left < x)
        x = max(min(hanging, default=x + 0.1) - 0.1, *(run.right for run in before))
        after = [run for run in long if run.left >= x]
        if not after:
            continue
        top = max(min(run.y for run in side) for side in (before, after))
        foot = min(max(run.y for run in side) for side in (before, after))
        crossing = sum(r.left < x < r.right and top <= r.y <= foot for r in runs)
        # A wide space in a single line is not a gutter.
        starting = sum(run.left < left + 2 * run.size for run in after)
        tops = abs(after[0].y - min(run.y for run in before)) < 1 and not crossing
        score = len(before) + len(after) - crossing if starting > 1 or tops else 0
        if top <= foot + after[0].size and score > most:
            best, most = x, score
    return best


def _is_right_to_left(runs: list[Run]) -> bool:
    others = (run.text for run in runs if not run.text.isascii())
    return sum(bool(_RIGHT_TO_LEFT.search(text)) for text in others) > len(runs) / 2


def _line(row: list[Run], near: list[list[Run]]) -> Run:
    """A row's runs as one line, with tabs between cells. `near` are the rows around it."""
    if len(row) == 1:
        return replace(row[0])
    main = max(row, key=lambda run: len(run.text))
    ordered = row[::-1] if _is_right_to_left(row) else row
    gaps = [max(b.left - a.right, a.left - b.right) / main.size for a, b in pairwise(ordered)]
    # A justified line may have wide spaces too, but they are equal and separate single words.
    justified = len(gaps) > 1 and max(gaps) - min(gaps) < 0.15 and " " not in main.text
    others = [run for other in near for run in other[1:]]
    text = ordered[0].text
    for (before, run), gap in zip(pairwise(ordered), gaps, strict=True):
        if gap < 0 and run.text == before.text:
            continue  # Drawn twice, to look bold.
        aligned = any(abs(run.left - other.left) < 1 for other in others)
        is_cell = (aligned or (gap > 1.8 and len(others) > 1)) and not justified
        is_cell |= gap > 6 or (before.text[-1] + run.text[0]).isdigit()
        numbered = len(row) == 2 and re.fullmatch(r"\W*[\dA-Z.]{0,6}\W*", text)
        if is_cell and gap > 0.5 and not numbered:
            text += "\t"
        elif gap > 0.1:
            text += " "
        text += run.text
    right = max(run.right for run in row)
    bold = all(run.bold for run in row)
    return replace(main, text=text, left=row[0].left, right=right, bold=bold, label=row[0].label)
