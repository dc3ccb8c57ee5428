"""The clips that benchmarks use, and how transcripts are scored."""

import argparse
import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.engines.protocols.asr import RATE
from studio.text.compare.alignment import compare, units

MODEL = "whisper-base"


@dataclass(frozen=True)
class Clip:
    path: Path
    text: str
    audio: Audio


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("speech", type=Path, help="a folder of clips with a manifest.tsv")
    parser.add_argument("--peers", help="the Python of an environment that has the peers")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--every", type=int, default=1, help="take only each Nth clip")
    return parser


def english_clips(folder: Path) -> list[Clip]:
    with (folder / "manifest.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        Clip(path := folder / row["file"], row["transcript"], decode(path, RATE))
        for row in rows
        if row["language"] == "en"
    ]


def word_errors(expected: Iterable[str], heard: Iterable[str]) -> float:
    """In percent, ignoring case, punctuation and how numbers are written."""
    results = [compare(*pair, "en") for pair in zip(expected, heard, strict=True)]
    return 100 * sum(r.n_errors for r in results) / sum(r.n_units for r in results)


def last_words_kept(clips: Sequence[Clip], heard: Iterable[str]) -> int:
    """How many texts end in the clip's last word, and have it no more often than the clip."""
    count = 0
    for clip, text in zip(clips, heard, strict=True):
        said, written = ([unit.key for unit in units(t)] for t in (clip.text, text))
        count += written[-1:] == said[-1:] and written.count(said[-1]) <= said.count(said[-1])
    return count
