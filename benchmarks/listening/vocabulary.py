"""What a vocabulary list does: recall of rare words with and without it, and WER on the others.

The list has every word of the clips' transcripts that is not everyday English, which are mostly
names. It also has names that are never said, as a real list would.
"""

import sys
from collections import Counter

from benchmarks.corpus import arguments, english_clips
from benchmarks.listening.engines import load_engine, text_of
from benchmarks.listening.scores import without_fillers
from studio.engines.protocols.asr import Hints
from studio.text.compare.alignment import compare, units
from studio.text.language import lexicon

UNSAID = """Okonkwo Kubernetes Siobhan Thessaloniki Nguyen Grafana Wojciech Anaximander Xiaomi
    Llandudno Priyanka Tegucigalpa Dvorak Marchetti Oyelaran Halvorsen Kowalczyk Terraform Niamh
    Bhattacharya""".split()  # noqa: SIM905


def rare_words(texts: list[str]) -> list[str]:
    stems = (word.removesuffix("'s") for text in texts for word in text.lower().split())
    rare = {word for word in stems if word.isalpha() and len(word) > 3}
    return sorted(rare - lexicon.tags().keys())


def keys(text: str) -> Counter[str]:
    return Counter(unit.key for unit in units(text.replace("'s", "").replace("’s", "")))


def main() -> None:
    given = arguments(__doc__).parse_args()
    clips = english_clips(given.speech)[:: given.every]
    rare = rare_words([clip.text for clip in clips])
    print(f"{given.model}: {len(rare)} rare words, {len(UNSAID)} names that are not said")
    print(" ".join(rare), file=sys.stderr)
    engine = load_engine(given.model, given.threads)
    listed = tuple(sorted([*map(str.capitalize, rare), *UNSAID]))
    for label, terms in [("without the list", ()), ("with the list", listed)]:
        n_rare = n_found = n_invented = n_others = n_errors = 0
        for clip in clips:
            text = text_of(engine, clip.audio, Hints("en", terms=terms))
            said, written = keys(clip.text), keys(text)
            n_rare += sum(said[word] for word in rare)
            n_found += sum(min(said[word], written[word]) for word in rare)
            n_invented += sum(max(0, written[w] - said[w]) for w in map(str.lower, listed))
            result = compare(without_fillers(clip.text), without_fillers(text), "en")
            n_others += result.n_units - sum(said[word] for word in rare)
            for change in result.differences:
                # A run of errors that includes a rare word is charged to that word.
                if not any(key.startswith(tuple(rare)) for key in change.expected):
                    n_errors += max(len(change.expected), len(change.heard))
        print(
            f"  {label}: {n_found} of {n_rare} rare words right, {n_invented} written but not "
            f"said; WER {100 * n_errors / n_others:.1f}% on {n_others} other words",
            flush=True,
        )


if __name__ == "__main__":
    main()
