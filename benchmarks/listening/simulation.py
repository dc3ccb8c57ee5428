"""Live captions on a simulated clock, which advances by the processor time that decoding takes.

The engine runs on one thread, and is taken to be `--speed-up` times as fast on the real cores. So
policies can be compared on a busy machine. `live` measures the real thing.
"""

import time
from unittest.mock import patch

import numpy as np

from benchmarks.corpus import arguments, english_clips
from benchmarks.listening.engines import load_engine, transcript_of
from benchmarks.listening.live import BLOCK_S, Screen, report
from benchmarks.listening.sounds import unbroken
from studio.audio.clip import Audio
from studio.engines.asr.live import LiveStream
from studio.engines.protocols.asr import Hints, LiveRequest


def simulate(stream: LiveStream, audio: Audio, speed_up: float) -> list[Screen]:
    screens, now_s, final = [], 0.0, ""

    def show(updates) -> None:
        nonlocal now_s, final
        start_s, began = now_s, time.process_time()
        for update in updates:
            now_s = start_s + (time.process_time() - began) / speed_up
            final += "".join(word.text for word in update.final)
            backlog_s = min(now_s, audio.seconds) - update.processed_s
            screens.append(Screen(now_s, final, update.partial, backlog_s))
        now_s = start_s + (time.process_time() - began) / speed_up

    for at_s in np.arange(0, audio.seconds, BLOCK_S):
        end_s = min(at_s + BLOCK_S, audio.seconds)
        now_s = max(now_s, end_s)
        behind = now_s >= min(end_s + BLOCK_S, audio.seconds)
        show(stream.push(audio.cut(at_s, end_s), behind))
    show(stream.finish())
    return screens


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--minutes", type=float, help="one stream of speech without a pause")
    parser.add_argument("--speed-up", type=float, default=1.8)
    given = parser.parse_args()
    clips = english_clips(given.speech)[:: given.every]
    clips = [unbroken(clips, given.minutes)] if given.minutes else clips
    engine = load_engine(given.model, threads=1)
    wholes = [transcript_of(engine, clip.audio, Hints()) for clip in clips]
    # An engine that adapts to the machine must see the simulated clock too.
    with patch("time.perf_counter", lambda: time.process_time() / given.speed_up):
        runs = [simulate(engine.stream(LiveRequest()), c.audio, given.speed_up) for c in clips]
    report(f"{given.model}, simulated", clips, wholes, runs)


if __name__ == "__main__":
    main()
