"""Speaker attribution on the Project Dialogism Novel Corpus (PDNC), with no model.

    git clone https://github.com/Priya22/project-dialogism-novel-corpus PDNC
    python -m benchmarks.dialogue PDNC              # the novels used for tuning, A to L
    python -m benchmarks.dialogue PDNC --held-out   # the others
    python -m benchmarks.dialogue PDNC --fit        # writes the weights, from A to L

A quotation counts as right if the speech found at the middle of its first part has its speaker.
One that was not found counts as wrong. `match` says how a name is matched to the corpus's.
"""

import argparse
import ast
import csv
import json
import re
import time
from bisect import bisect_right
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy import optimize, sparse

from studio.documents.headings import CHAPTER
from studio.text.dialogue import attribution
from studio.text.dialogue.evidence import Collector
from studio.text.dialogue.quotes import Quote, find_quotes
from studio.text.dialogue.story import Character, Story

PENALTY = 3.0


def key(name: str) -> str:
    return " ".join(re.findall(r"\w+", name.casefold())).removeprefix("the ")


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


class Novel:
    def __init__(self, folder: Path) -> None:
        text = (folder / "novel_text.txt").read_text("utf-8")
        found = list(re.finditer(r"\S(?:.|\n(?![ \t]*\n))*", text))
        self.paragraphs = [" ".join(one[0].split()) for one in found]
        self.chapters = [at for at, one in enumerate(self.paragraphs) if CHAPTER.fullmatch(one)]
        starts, labelled = [one.start() for one in found], rows(folder / "quotation_info.csv")
        listed = {
            row["Main Name"]: {row["Main Name"], *ast.literal_eval(row["Aliases"])}
            for row in rows(folder / "character_info.csv")
        }
        # Some novels give a quotation's speaker by an alias.
        main = {alias: name for name, aliases in listed.items() for alias in aliases}
        main |= {name: name for name in listed}
        # For each quotation: its paragraph, a place in that, its speaker and its type.
        self.gold, first_person = [], Counter()
        for row in labelled:
            middle = sum(ast.literal_eval(row["quoteByteSpans"])[0]) // 2
            number = bisect_right(starts, middle) - 1
            at = len(" ".join(text[starts[number] : middle].split()))
            speaker = main.get(row["speaker"], row["speaker"])
            self.gold.append((number, at, speaker, row["quoteType"]))
            first_person[speaker] += bool(re.search(r"\bI\b", row["referringExpression"]))
        self.narrator = next((name for name, _ in (+first_person).most_common(1)), None)
        self.names = defaultdict(set)
        for speaker in first_person:
            for alias in listed.get(speaker, [speaker]):
                self.names[key(alias)].add(speaker)

    def match(self, character: Character) -> str | None:
        """The corpus's speaker who alone has this name or alias, or else another of its forms.

        Case, punctuation and a leading "the" are ignored. "I" is the character who most often has
        "I" in a speech tag. No match depends on which quotations the name was given.
        """
        if character.name == "I":
            return self.narrator
        listed = (self.names.get(key(form), ()) for form in (character.name, *character.forms))
        return next((min(names) for names in listed if len(names) == 1), None)

    def locate(self, quotes: list[Quote]) -> list[Quote | None]:
        """The quote that was found at each of the corpus's quotations."""
        by_paragraph = defaultdict(list)
        for quote in quotes:
            by_paragraph[quote.paragraph].append(quote)
        return [
            next((one for one in by_paragraph[number] if one.start <= at < one.end), None)
            for number, at, _, _ in self.gold
        ]


def score(novel: Novel) -> Counter[str]:
    speech = {x.quote: x for x in attribution.attribute(novel.paragraphs, "en", novel.chapters)}
    counts: Counter[str] = Counter()
    for quote, (_, _, speaker, kind) in zip(novel.locate(list(speech)), novel.gold, strict=True):
        right = quote is not None and novel.match(speech[quote].speaker) == speaker
        mark = "missed" if quote is None else "unsure" if speech[quote].unsure else "sure"
        for group in ("all", kind.lower(), mark):
            counts.update({group: 1, f"{group} right": right})
    return counts


def describe(counts: Counter[str]) -> str:
    groups = ("all", "explicit", "anaphoric", "implicit", "sure", "unsure")
    shares = (f"{x} {counts[f'{x} right'] / max(1, counts[x]):.1%}" for x in groups)
    marked = (f"{counts[x] / counts['all']:.1%} {x}" for x in ("unsure", "missed"))
    return f"{counts['all']:6} quotations: {', '.join(shares)}; {', '.join(marked)}"


def examples(novel: Novel) -> list[tuple[list[dict[str, float]], list[bool]]]:
    """For each turn, its candidates' features given the true last speakers, and which are right."""
    quotes = find_quotes(novel.paragraphs)
    story = Story(novel.paragraphs, quotes, lambda: None)
    collector, state, found = Collector(story, novel.chapters), (None, None), []
    gold = {quote: one[2] for quote, one in zip(novel.locate(quotes), novel.gold, strict=True)}
    for index, turn in enumerate(story.turns):
        if not (speaker := next((gold[x] for x in turn.quotes if x in gold), None)):
            continue
        evidence = collector.evidence(index)
        extra = dict(zip(state, attribution.turn_taking(evidence), strict=True))
        candidates = evidence.candidates
        right = [who for who in candidates if novel.match(story.characters[who]) == speaker]
        right = [evidence.named] if evidence.named else right
        if right:
            features = [candidates[x] | dict.fromkeys(extra.get(x, ()), 1.0) for x in candidates]
            found.append((features, [who in right for who in candidates]))
        state = attribution.following(state, right[0] if right else None)
    return found


def fit(novels: list[Novel]) -> None:
    """Conditional logistic regression, with an L2 penalty."""
    turns = [turn for novel in novels for turn in examples(novel)]
    candidates = [features for turn, _ in turns for features in turn]
    columns = {name: at for at, name in enumerate(sorted(set().union(*candidates)))}
    values = [value for features in candidates for value in features.values()]
    indices = [columns[name] for features in candidates for name in features]
    table = sparse.csr_array((values, indices, np.cumsum([0, *map(len, candidates)])))
    right = np.concatenate([flags for _, flags in turns])
    owner = np.repeat(np.arange(len(turns)), [len(flags) for _, flags in turns])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(table @ weights)
        total, wanted = np.bincount(owner, odds), np.bincount(owner, odds * right)
        slope = table.T @ (odds / total[owner] - odds * right / wanted[owner])
        return np.log(
            total / wanted
        ).sum() + PENALTY * weights @ weights / 2, slope + PENALTY * weights

    start = np.zeros(len(columns))
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 150}).x
    weights = {name: round(best[at], 2) for name, at in columns.items() if abs(best[at]) >= 0.02}
    attribution.WEIGHTS.write_text(json.dumps(weights, indent=0) + "\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--held-out", action="store_true")
    choice.add_argument("--fit", action="store_true")
    given = parser.parse_args()
    folders = sorted(x.parent for x in given.corpus.glob("data/*/novel_text.txt"))
    novels = {x.name: Novel(x) for x in folders if (x.name >= "M") == given.held_out}
    if given.fit:
        fit(list(novels.values()))
    total: Counter[str] = Counter()
    for name, novel in novels.items():
        began = time.process_time()
        total.update(counts := score(novel))
        print(f"{name:30}{describe(counts)}; {time.process_time() - began:.1f} s")
    print(f"{'Total':30}{describe(total)}")


if __name__ == "__main__":
    main()
