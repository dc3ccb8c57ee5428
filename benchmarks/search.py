"""Time searches and corrections in a library of many hour-long transcripts.

    python benchmarks/search.py [--hours 1000] [--home FOLDER]

The words follow Zipf's law, at 150 a minute. A folder given as `--home` is filled only once.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from studio.library.library import Library
from studio.library.transcript_edits import Splice
from studio.library.transcripts import insert_lines
from studio.text.transcript import Segment, Transcript

COMMON = "the and to of a i that you it in we is so this was but for on have be"
LINES, WORDS, VOCABULARY = 750, 12, 50_000
SPEAKERS = ("Ada", "Grace", "Linus", "Ken")
QUERIES = {
    "the commonest word": "the",
    "three common words": "the and to",
    "eight common words": "the and to of a i that you",
    "a repeated common word": "the-the-the-the-the",
    "a rare word": "word40000x",
    "a common and a rare word": "the word40000x",
    "an absent word": "zanzibar",
    "the start of a word": "word4999",
    "a speaker": "grace",
    "a speaker and a word": "grace word900x",
}


def fill(library: Library, hours: int) -> None:
    common = COMMON.split()
    words = np.array([*common, *(f"word{rank}x" for rank in range(len(common), VOCABULARY))])
    weights, random = 1 / np.arange(2.7, VOCABULARY + 2), np.random.default_rng(0)
    # Word times make up most of a real row, so each row has some of the right size.
    times = json.dumps([[" word", 1234.56, 1234.78, 0.987]] * WORDS)
    for hour in range(len(library.transcripts.titles()), hours):
        said = random.choice(words, (LINES, WORDS), p=weights / weights.sum()).tolist()
        rows = [
            (f" {' '.join(line)}.", 4.8 * n, 4.8 * n + 4, times, "en", None, None, SPEAKERS[n % 4])
            for n, line in enumerate(said)
        ]
        with library.store.write() as db:
            added = library.transcripts.add(f"Meeting {hour}", Transcript((), "en", 3600), {})
            insert_lines(db, added, 0, rows)


def report(name: str, work: Callable[[], object]) -> None:
    clock, processor = [], []
    for _ in range(5):
        began = time.perf_counter(), time.process_time()
        work()
        clock.append(1000 * (time.perf_counter() - began[0]))
        processor.append(1000 * (time.process_time() - began[1]))
    medians = f"{statistics.median(clock):7.1f} {statistics.median(processor):10.1f}"
    print(f"{name:38} {clock[0]:7.1f} {medians}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=1000)
    parser.add_argument("--home", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home, began = given.home or Path(folder), time.process_time()
        fill(library := Library(home), given.hours)
        library.store.close()
        megabytes = library.store.path.stat().st_size / 1e6
        print(
            f"Filled in {time.process_time() - began:.0f} s of processor time: {megabytes:.0f} MB"
        )
        print(f"{'Milliseconds':38} {'first':>7} {'median':>7} {'processor':>10}")
        report("opening the library", lambda: Library(home).store.close())
        library = Library(home)
        for name, query in QUERIES.items():
            report(name, partial(library.search.lines, query, 50, typing=True))
        for query in ("the", "the zanzibar"):
            report(f"transcripts with '{query}'", partial(library.transcripts.search, query, 30))
        oldest = list(library.transcripts.titles())[-1]

        def correct() -> None:
            line = Segment(f" Corrected at {time.time_ns()}.", 0, 4)
            library.transcript_edits.apply(oldest, "typing", [Splice(0, 1, [line])])

        report("storing a correction", correct)
        library.store.close()


if __name__ == "__main__":
    main()
