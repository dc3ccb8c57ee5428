"""Who said what: how right it is, and what it costs.

    python -m benchmarks.speakers words SPEECH [--group tuning]
    python -m benchmarks.speakers meetings FOLDER...     WAV files beside their RTTM labels
    python -m benchmarks.speakers time SPEECH
    python -m benchmarks.speakers memory SPEECH [--hours 1 10]

The speaker model is the card `campplus`, or the folder that `model_folders` names for it.
"""

import argparse
from pathlib import Path

from benchmarks.speakers import cost, scores, talks
from studio.tasks.studio import Studio

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
)
parser.add_argument("what", choices=("words", "meetings", "time", "memory"))
parser.add_argument("folders", type=Path, nargs="+")
parser.add_argument("--group", choices=talks.GROUPS, default="held-out")
parser.add_argument("--only", default="", help="a pattern for the names of the talks or meetings")
parser.add_argument("--model", default="parakeet-tdt-0.6b-v3", help="for words and meetings")
parser.add_argument("--hours", type=float, nargs="+", default=[1, 10])
given = parser.parse_args()
with Studio() as studio:
    if given.what == "words":
        scores.words(studio, given.model, given.folders[0], given.group, given.only)
    elif given.what == "meetings":
        scores.meetings(studio, given.model, given.folders, given.only)
    elif given.what == "time":
        cost.added_time(studio, given.folders[0])
    else:
        cost.memory(studio, given.folders[0], given.hours)
