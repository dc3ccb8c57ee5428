"""Talks made from recordings of single speakers, so that who speaks when is known."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from studio.audio import quality
from studio.audio.clip import Audio
from studio.audio.decode import decode

RATE = 16000
# The method's constants were chosen on the first group alone.
GROUPS = {
    "tuning": ("ls-1688", "ls-1998", "ls-2414", "lj"),
    "held-out": ("ls-3005", "ls-367", "mfa-1", "jfk", "ls-1995"),
}
# Turns' shortest and longest lengths in seconds, and the same for the gaps between them.
KINDS = {
    "long": ((3, 9), (0.1, 0.7)),
    "short": ((1, 2), (0.05, 0.4)),
    "replies": ((1.5, 3.5), (0.1, 0.7)),
}
# In `replies`, every third turn is cut to about one word.
_REPLY_S = (0.25, 0.5)

Turn = tuple[float, float, str]


def voices(speech: Path) -> dict[str, list[Audio]]:
    found = defaultdict(list)
    for folder in (speech, speech / "speakers"):
        with (folder / "manifest.tsv").open(encoding="utf-8") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                if row["language"] == "en":
                    found[row["speaker"]].append(decode(folder / row["file"], RATE))
    return found


def _pieces(clip: Audio, least_s: float, most_s: float) -> Iterator[Audio]:
    """Cut where it is quietest, without the silence at each piece's ends."""
    levels = np.convolve(quality.levels_db(clip, 0.01), np.ones(7) / 7, "same")
    loud = np.flatnonzero(levels[4:-4] > np.percentile(levels, 90) - 20) + 4
    least, most = round(100 * least_s), round(100 * most_s)
    while len(loud) and loud[-1] - (start := loud[0]) >= least:
        end = loud[-1]
        if end - start > most:
            end = start + least + levels[start + least : start + most].argmin()
        last = max(loud[loud <= end][-1], start + least)
        yield clip.cut(start / 100 - 0.04, last / 100 + 0.04)
        loud = loud[loud > end + 4]


def talk(
    clips: dict[str, list[Audio]], kind: str, seed: int, seconds: float = 45
) -> tuple[Audio, list[Turn]]:
    """Everyone speaks, nobody twice running while another has words left, and nothing repeats."""
    random, (lengths, gaps) = np.random.default_rng(seed), KINDS[kind]
    left = {
        name: [p for n in random.permutation(len(own)) for p in _pieces(own[n], *lengths)]
        for name, own in clips.items()
    }
    parts, turns, at_s = [], [], 0.0
    while at_s < seconds and (able := [name for name in left if left[name]]):
        others = [name for name in able if not turns or name != turns[-1][2]] or able
        new = [name for name in others if name not in (turn[2] for turn in turns)]
        name = str(random.choice(new or others))
        piece, gap = left[name].pop(0), Audio.silence(random.uniform(*gaps), RATE)
        if kind == "replies" and len(turns) % 3 == 1:
            piece = next(_pieces(piece, *_REPLY_S))
        turns.append((at_s, at_s + piece.seconds, name))
        parts += [piece, gap]
        at_s += piece.seconds + gap.seconds
    return Audio.join(parts), turns


def talks(speech: Path, group: str) -> Iterator[tuple[str, Audio, list[Turn]]]:
    """Each speaker alone, and two talks of each kind and size."""
    clips, names = voices(speech), GROUPS[group]
    for name in names:
        yield f"alone-{name}", *talk({name: clips[name]}, "long", 0)
    for kind in KINDS:
        for size in range(2, len(names) + 1):
            for seed in (size, size + 10):
                chosen = np.random.default_rng(seed).choice(names, size, replace=False)
                cast = {str(name): clips[name] for name in chosen}
                yield (
                    f"{kind}-{size}-{seed}",
                    *talk(cast, kind, seed, 30 if kind == "short" else 45),
                )
