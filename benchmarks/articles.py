"""How much of a saved web page's article is read, and how much else.

    python -m benchmarks.articles FOLDER [--half 0|1]

FOLDER is a checkout of scrapinghub/article-extraction-benchmark, whose authors wrote out each
page's article. The score is theirs: precision and recall of runs of four words, averaged by page.
"""

import argparse
import gzip
import json
import re
from collections import Counter
from pathlib import Path
from statistics import mean

import trafilatura

from studio.documents import read_text
from studio.text.encoding import decode_text


def runs(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[at : at + 4]) for at in range(max(1, len(words) - 3)))


def score(got: str, wanted: str) -> tuple[float, float]:
    ours, theirs = runs(got), runs(wanted)
    shared = (ours & theirs).total()
    return shared / ours.total(), shared / theirs.total()


def ours(page: str) -> str:
    return " ".join(line.written for line in read_text(page, name="page.html").lines)


def peer(page: str) -> str:
    return trafilatura.extract(page, include_comments=False) or ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1), help="Every second page, from this one")
    args = parser.parse_args()
    truth = sorted(json.loads((args.folder / "ground-truth.json").read_bytes()).items())
    truth = truth if args.half is None else truth[args.half :: 2]
    files = (args.folder / "html" / f"{name}.html.gz" for name, _ in truth)
    pages = [decode_text(gzip.decompress(file.read_bytes()), file.name) for file in files]
    for name, read in (("Speech Studio", ours), ("trafilatura alone", peer)):
        pairs = zip(pages, truth, strict=True)
        scores = [score(read(page), known["articleBody"]) for page, (_, known) in pairs]
        precision, recall = map(mean, zip(*scores, strict=True))
        print(f"{name}: {len(pages)} pages, precision {precision:.3f}, recall {recall:.3f}")


if __name__ == "__main__":
    main()
