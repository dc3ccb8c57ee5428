"""Remove the line numbers in the margins of court transcripts, bills, patents and manuscripts."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from statistics import median

from studio.documents.pdf.glyphs import Run
from studio.documents.pdf.layout import rows

_NUMBER = re.compile(r"(\d{1,4})(?: |$)")
# The fewest numbers in a series, by its step.
_SHORTEST = {1: 8, 5: 3}


def without_line_numbers(pages: list[list[Run]], dropped: Counter[str]) -> list[list[Run]]:
    """A series must number lines on some page, unlike the first column of a table.

    It is then removed from every page that has one in the same place, however short.
    """
    found = [[one for step in _SHORTEST for one in _series(page, step)] for page in pages]
    margins = {
        round(series[0].left)
        for page, all_series in zip(pages, found, strict=True)
        for series in all_series
        if _numbers_lines(series, page)
    }
    cleaned = []
    for page, all_series in zip(pages, found, strict=True):
        numbered = {
            id(run)
            for series in all_series
            if any(abs(series[0].left - x) < 1.5 * series[0].size for x in margins)
            for run in series
        }
        dropped["line number"] += len(numbered)
        runs = (_without_number(run) if id(run) in numbered else run for run in page)
        cleaned.append([run for run in runs if run.text])
    return cleaned


def _number(run: Run) -> int:
    return int(run.text.partition(" ")[0])


def _series(page: list[Run], step: int) -> list[list[Run]]:
    """Runs, one under another, that start with numbers which count up by `step`."""
    found: list[list[Run]] = []
    waiting: dict[int, list[list[Run]]] = {}
    for run in sorted((run for run in page if _NUMBER.match(run.text)), key=lambda run: run.y):
        if (number := _number(run)) % step:
            continue
        above = (one for one in waiting.get(number, ()) if _number(one[-1]) == number - step)
        series = next((one for one in above if _is_under(one[-1], run, step)), None)
        if series is None:
            found.append(series := [])
        series.append(run)
        waiting.setdefault(number + step, []).append(series)
    return [series for series in found if len(series) > 1]


def _is_under(above: Run, run: Run, step: int) -> bool:
    return abs(above.left - run.left) < 1.5 * run.size and run.y - above.y > 0.8 * step * run.size


def _numbers_lines(series: list[Run], page: list[Run]) -> bool:
    """Whether the numbers are evenly spaced, beside empty lines or sentences that run on."""
    step = _number(series[1]) - _number(series[0])
    gaps = [b.y - a.y for a, b in pairwise(series)]
    if len(series) < _SHORTEST[step] or sum(gap < 1.2 * min(gaps) for gap in gaps) < len(gaps) / 2:
        return False
    own = set(map(id, series))
    beside = [
        [words for run in row if (words := _without_number(run) if id(run) in own else run).text]
        for row in rows(page)
        if series[0].y - series[0].size < row[0].y < series[-1].y + series[0].size
    ]
    runs = [run for row in beside for run in row]
    # No text lies across a margin.
    x = median(run.left for run in series)
    if not runs or any(run.left < x - run.size and x + run.size < run.right for run in runs):
        return False
    wrapped = sum(any(r.text[0].islower() and len(r.text) > 25 for r in row) for row in beside)
    if step == 5:
        return wrapped > len(beside) / 4 and len(beside) > 3 * (len(series) - 1)
    in_margin = all(run.left > x for run in runs) and any(len(run.text) > 25 for run in runs)
    return wrapped > len(beside) / 4 or (in_margin and sum(not row for row in beside) > 2)


def _without_number(run: Run) -> Run:
    text = run.text.partition(" ")[2]
    left = run.right - (run.right - run.left) * len(text) / len(run.text)
    return replace(run, text=text, left=left, label="")
