"""The silence where a sentence changes voice, measured in a file that Kokoro has spoken.

python -m benchmarks.voice_changes
"""

import tempfile
from pathlib import Path

import numpy as np

from studio.audio.decode import decode
from studio.settings import load_settings
from studio.tasks.projects.narration import Book, narrate_file
from studio.tasks.projects.playlist import placed_rows
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.studio import Studio

TEXT = """“My dear,” said Mrs. Lee, “have you heard?”

“Not yet,” said Mr. Finch, “but tell me.”

Ada whispered, “It is sold.”

“Sold!” cried Mr. Finch."""
FRAME_S = 0.005
# A frame is silent if it is this far below the loudest.
SILENT_DB = 40


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Studio(load_settings(home=Path(home))) as studio:
        (text := Path(home, "story.txt")).write_text(TEXT, "utf-8")
        options, out = SpeechOptions(model="kokoro", proof=False), Path(home, "story.wav")
        done = narrate_file(studio, text, options, out, book=Book(dialogue=True))
        projects, audio = studio.library.projects, decode(out)
        rows = projects.rows(projects.get(done.project))
        joins = [one for _, one in placed_rows(projects.takes, rows) if one.flows]
    size = round(FRAME_S * audio.rate)
    power = np.square(audio.samples[: len(audio.samples) // size * size]).reshape(-1, size).mean(1)
    loud_s = np.flatnonzero(power > power.max() / 10 ** (SILENT_DB / 10)) * size / audio.rate
    gaps = []
    for join in joins:
        after = np.searchsorted(loud_s, (join.end_s + join.next_s) / 2)
        gaps.append(loud_s[after] - loud_s[after - 1] - FRAME_S)
        print(f"{gaps[-1]:.2f} s after {join.line.written}")
    print(f"Median {np.median(gaps):.2f} s, from {min(gaps):.2f} to {max(gaps):.2f} s.")


if __name__ == "__main__":
    main()
