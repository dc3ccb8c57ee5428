"""WER of any model on folders of clips, such as read speech and conversation.

Each clip is transcribed as a file of its own. The language is detected, unless it is named.
"""

import sys
import time
from pathlib import Path

from benchmarks.corpus import arguments, english_clips
from benchmarks.listening.engines import load_engine, text_of
from benchmarks.listening.scores import wer
from benchmarks.listening.sounds import SOUNDS
from studio.engines.protocols.asr import Hints


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("more", type=Path, nargs="*", help="further folders, each scored apart")
    parser.add_argument("--sounds", nargs="+", choices=SOUNDS, default=["clean"])
    parser.add_argument("--language", default="")
    parser.add_argument("--torch", action="store_true", help="the backend that a GPU uses")
    given = parser.parse_args()
    engine = load_engine(given.model, given.threads, given.torch)
    print(given.model, engine.describe())
    for folder in [given.speech, *given.more]:
        clips = english_clips(folder)[:: given.every]
        expected = [clip.text for clip in clips]
        seconds, n_words = sum(c.audio.seconds for c in clips), len(" ".join(expected).split())
        for sound in given.sounds:
            start, hints = time.process_time(), Hints(given.language)
            texts = [text_of(engine, SOUNDS[sound](clip.audio), hints) for clip in clips]
            used_s = time.process_time() - start
            for said, text in zip(expected, texts, strict=True):
                if wer([said], [text]):
                    print(f"  said:    {said}\n  written:{text}", file=sys.stderr)
            print(
                f"{folder.name}, {sound}: WER {wer(expected, texts):.1f}% of {n_words} words; "
                f"{used_s:.1f} CPU s for {seconds:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
