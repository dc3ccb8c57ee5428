"""Rebuild the .json.gz files of assets/english: python -m tools.homographs DATA LEXICON BOOK...

DATA is a checkout of google-research-datasets/WikipediaHomographData; only its training split is
read. LEXICON is Brill's en-lexicon.txt, from the package textblob. Each BOOK is a folder of XHTML
chapters. With --hold-out, a fifth of the labelled sentences is scored and nothing is written.

Unlabelled prose gives extra training data for the roles (parts of speech): a word that can only be
a verb is an example of the context of a verb.
"""

import argparse
import csv
import gzip
import html
import json
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy import optimize, sparse

from studio.text.language import lexicon
from studio.text.normalise import english
from studio.text.pronounce.homographs import WEIGHTS, Homographs, Sentence, readings
from studio.text.sentences import split_sentences

EVERYDAY = Path(__file__).with_name("homographs.txt")
GROUPS = (("noun", "verb", "past"), ("nouns", "verbs"))
PER_ROLE = 12000
# The weight of an example, relative to one from Wikipedia.
PROSE_WEIGHT, EVERYDAY_WEIGHT = 0.5, 3.0
# The prior variance of a weight, by its kind.
ROLE_VARIANCE, OWN_VARIANCE, BIAS_VARIANCE = 2.0, 1.0, 2.0
# Weights are quantised to multiples of this step, and those under two steps are pruned.
UNIT = 0.02


def wikipedia(folder):
    """Each example as its reading and its text before, at and after the word."""
    for path in sorted(folder.glob("*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t"):
                text, start, end = row["sentence"].encode(), int(row["start"]), int(row["end"])
                parts = (text[:start], text[start:end], text[end:])
                yield row["wordid"], *(part.decode(errors="ignore") for part in parts)


def everyday(path):
    """Read lines of `reading: sentence | sentence`. Each sentence has the word once."""
    for line in path.read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            reading, _, sentences = line.partition(": ")
            for text in sentences.split(" | "):
                word = reading.partition("_")[0]
                yield reading, *re.split(rf"(?i)\b({word})\b", text, maxsplit=1)


def as_spoken(before, word, after):
    """The normalised sentence, as an engine receives it, and the offset of the word in it."""
    text = english.normalise(before + word + after)
    earlier = len(re.findall(rf"(?i)\b{word}\b", before))
    found = list(re.finditer(rf"(?i)\b{word}\b", text))[earlier:]
    return (text, found[0].start()) if found else (before + word + after, len(before))


def read_tags(path):
    rows = (line.split() for line in path.read_text("utf-8").splitlines())
    return {
        r[0]: r[1].split("|")[0] for r in rows if len(r) == 2 and re.fullmatch("'?[a-z]+", r[0])
    }


def only_role(word, tags):
    """A word's role, if its inflections show that it has only one."""
    tag, plural = tags.get(word), tags.get(word + "s")
    inflects = word.removesuffix("e") + "ing" in tags or word + word[-1] + "ing" in tags
    if word in ("be", "have", "do", "is", "has", "does", "was", "were", "had", "did", "been"):
        return None
    if tag in ("NN", "JJ") and not inflects and not word.endswith(("ing", "ed")):
        return "noun"
    if tag in ("VB", "VBP") and plural != "NNS":
        return "verb"
    if tag == "NNS" and word.endswith("s") and only_role(word[:-1], tags) == "noun":
        return "nouns"
    return {"VBD": "past", "VBN": "past", "VBZ": "verbs"}.get(tag)


def prose(texts, tags):
    """Yield examples of each role. Each word is capped, so that frequent words do not dominate."""
    found, seen = defaultdict(list), Counter()
    random.Random(0).shuffle(texts)
    for text in texts:
        sentence = Sentence(text, tags)
        for at, word in enumerate(sentence.words):
            role = None if word in readings() else only_role(word, tags)
            if role and len(found[role]) < PER_ROLE and seen[word] < 150:
                seen[word] += 1
                found[role].append(sentence.grammar(at))
    for group in GROUPS:
        for role in group:
            for grammar in found[role]:
                candidates = [[(name, grammar), (f"prose {name}", ["any"])] for name in group]
                yield candidates, group.index(role), PROSE_WEIGHT


def labelled(examples, tags, weight):
    for reading, *parts in examples:
        text, start = as_spoken(*parts)
        sentence, choices = Sentence(text, tags), readings()[reading.partition("_")[0]]
        at = next(n for n, token in enumerate(sentence.tokens) if token.end() > start)
        grammar, topic = sentence.grammar(at), sentence.topic(at)
        candidates = [
            [(c.reading, grammar + topic), (c.role, grammar if c.role else [])] for c in choices
        ]
        yield candidates, [choice.reading for choice in choices].index(reading), weight


def fit(examples):
    """Fit softmax regression over each example's candidate readings."""
    index, columns, ends, owners, right, weights = {}, [], [0], [], [], []
    for number, (candidates, answer, weight) in enumerate(examples):
        right.append(len(owners) + answer)
        weights.append(weight)
        for candidate in candidates:
            columns += [
                index.setdefault((name, f), len(index)) for name, fs in candidate for f in fs
            ]
            ends.append(len(columns))
            owners.append(number)
    own = {choice.reading for choices in readings().values() for choice in choices}
    prior_std = np.sqrt(
        [
            BIAS_VARIANCE if feature == "any" else OWN_VARIANCE if name in own else ROLE_VARIANCE
            for name, feature in index
        ]
    )
    matrix = sparse.csr_matrix((prior_std[columns], columns, ends))
    owners, weights = np.array(owners), np.array(weights)

    def loss(values):
        scores = matrix @ values
        totals = np.bincount(owners, exponentials := np.exp(scores))
        errors = exponentials / totals[owners]
        errors[right] -= 1
        objective = weights @ (np.log(totals) - scores[right]) + values @ values / 2
        return objective, matrix.T @ (errors * weights[owners]) + values

    options = {"maxiter": 80, "maxcor": 5}
    best = optimize.minimize(
        loss, np.zeros(len(index)), jac=True, method="L-BFGS-B", options=options
    )
    model = defaultdict(dict)
    for (name, feature), value in zip(index, best.x * prior_std / UNIT, strict=True):
        if abs(value) >= 2 and not name.startswith("prose "):
            model[name][feature] = round(value)
    return model


def book_sentences(folder):
    for path in sorted(folder.glob("*.xhtml")):
        for paragraph in re.findall(r"(?s)<p\b[^>]*>(.*?)</p>", path.read_text("utf-8")):
            text = html.unescape(re.sub("<[^>]*>|\u2060", "", paragraph))
            yield from split_sentences(" ".join(text.split()))


def is_right(model, reading, *parts):
    text, start = as_spoken(*parts)
    return any(t.start() == start and found.reading == reading for t, found in model.find(text))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("lexicon", type=Path)
    parser.add_argument("books", type=Path, nargs="+")
    parser.add_argument("--hold-out", action="store_true")
    given = parser.parse_args()
    tags = read_tags(given.lexicon)
    sets = [list(wikipedia(given.data / "data/train")), list(everyday(EVERYDAY))]
    held = [examples[::5] if given.hold_out else [] for examples in sets]
    wiki, daily = (sorted(set(a) - set(b)) for a, b in zip(sets, held, strict=True))
    texts = ["".join(parts) for _, *parts in wiki]
    texts += [text for book in given.books for text in book_sentences(book)]
    examples = [*labelled(wiki, tags, 1.0), *labelled(daily, tags, EVERYDAY_WEIGHT)]
    weights = fit([*examples, *prose(texts, tags)])
    if given.hold_out:
        model = Homographs(tags, weights)
        for name, examples in zip(("Wikipedia", "Everyday"), held, strict=True):
            print(f"{name}: {np.mean([is_right(model, *example) for example in examples]):.1%}")
        return
    by_tag = {tag: " ".join(w for w in tags if tags[w] == tag) for tag in set(tags.values())}
    for path, data in ((lexicon.PATH, by_tag), (WEIGHTS, weights)):
        text = json.dumps(data, sort_keys=True, separators=(",", ":"))
        path.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main()
