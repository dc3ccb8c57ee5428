"""Words with two readings: python -m benchmarks.homographs DATA

DATA is a checkout of google-research-datasets/WikipediaHomographData, whose test split is scored.
A sentence goes the whole way to Kokoro's phonemes, and is right if they hold the labelled reading.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

from studio.engines.kokoro.phonemes import Phonemiser
from studio.tasks.studio import Studio
from studio.text.pieces import prepare
from studio.text.pronounce import homographs
from tools.homographs import everyday, wikipedia


def is_right(phonemiser, reading, before, word, after):
    choices = homographs.readings()[reading.partition("_")[0]]
    (wanted,) = (choice.american for choice in choices if choice.reading == reading)

    def said(text):
        pieces = prepare(text, language="en", max_chars=300)
        return " ".join(phonemiser.phonemes(piece.spoken, "a") for piece in pieces)

    # The word may stand twice, so the sentence is compared with itself under the other readings.
    alone = phonemiser.phonemes(f"[{word}](/{wanted}/)", "a")
    rivals = (choice.american for choice in choices if choice.reading != reading)
    wrong = said(f"{before}[{word}](/{next(rivals)}/){after}")
    return said(before + word + after).count(alone) > wrong.count(alone)


def main():
    sets = {
        "Wikipedia": list(wikipedia(Path(sys.argv[1], "data/eval"))),
        "Everyday": list(everyday(Path(__file__).with_suffix(".txt"))),
    }
    with Studio() as studio:
        studio.models.require(card := studio.models.card("kokoro"))
        tokenizer = studio.models.weights.folder(card) / "tokenizer.json"
    phonemiser = Phonemiser(json.loads(tokenizer.read_bytes())["model"]["vocab"])
    for name, examples in sets.items():
        right = [is_right(phonemiser, *example) for example in examples]
        print(f"{name}: {sum(right)} of {len(right)}, {np.mean(right):.1%}")
    times = []
    for _, *parts in sets["Wikipedia"]:
        began = time.process_time()
        list(homographs.shipped().find("".join(parts)))
        times.append(1000 * (time.process_time() - began))
    print(f"A sentence: {np.median(times):.2f} ms, and {np.quantile(times, 0.99):.2f} at the 99th")


if __name__ == "__main__":
    main()
