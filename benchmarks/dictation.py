"""Continuous dictation: how soon a phrase is typed, and whether delay or memory grows with time.

One session hears some clips at speaking pace, then `--minutes` of them as fast as it can, and then
the first clips at speaking pace again. With `--type` it also types them, so focus an empty editor.
"""

import argparse
import threading
import time
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from statistics import median

import psutil

from benchmarks.bridges import RATE, speech_end_s
from benchmarks.corpus import MODEL, english_clips
from studio.audio.clip import Audio
from studio.audio.devices import Device, Recorder
from studio.audio.resample import resample
from studio.bridges.desktop import find_desktop
from studio.bridges.desktop.typist import Typist
from studio.bridges.dictation.session import Session
from studio.bridges.turn_stream import turn_stream
from studio.server import Server
from studio.settings import load_settings
from studio.tasks.studio import Studio
from studio.text.transcript.dictated_text import DictatedText
from studio.text.transcript.dictation import PHRASE_PAUSE_S, punctuation_hints

LONGEST_S, AFTER_S, STAGES = 6.0, 2.0, 4


def blocks(audio: Audio, seconds: float) -> Iterator[Audio]:
    step = round(seconds * RATE)
    return (Audio(audio.samples[at : at + step], RATE) for at in range(0, len(audio.samples), step))


def memory() -> str:
    own = psutil.Process()
    workers = sum(child.memory_info().rss for child in own.children(recursive=True))
    return (
        f"studio and command {own.memory_info().rss / 1e6:.0f} MB in {own.num_threads()} threads, "
        f"workers {workers / 1e6:.0f} MB"
    )


class TimedSession(Session):
    n_phrases, typed_at = 0, 0.0
    typed = threading.Event()

    def hear(self, phrase: str, language: str) -> bool:
        super().hear(phrase, language)
        self.n_phrases, self.typed_at = self.n_phrases + 1, time.perf_counter()
        self.typed.set()
        return False

    def hurried(self, clip: Audio, gap_s: float) -> Iterator[Audio]:
        self.typed.clear()
        yield from blocks(Audio.join([clip, Audio.silence(gap_s, RATE)]), 0.25)
        self.typed.wait(120)

    def paced(self, clips: list[Audio], when: str) -> Iterator[Audio]:
        time.sleep(AFTER_S)
        delays = []
        for clip in clips:
            began, sent_s = time.perf_counter(), 0.0
            self.typed.clear()
            for block in blocks(Audio.join([clip, Audio.silence(AFTER_S, RATE)]), 0.03):
                sent_s += block.seconds
                time.sleep(max(0, began + sent_s - time.perf_counter()))
                yield block
            self.typed.wait(120)
            delays.append(self.typed_at - began - speech_end_s(clip))
        print(
            f"{when}: typed {median(delays):.2f} s after the speech ends (median of {len(delays)}; "
            f"longest {max(delays):.2f} s), of which {PHRASE_PAUSE_S} s is the pause"
        )

    def script(self, clips: list[Audio], minutes: float, gap_s: float) -> Iterator[Audio]:
        yield from self.hurried(clips[0], AFTER_S)
        yield from self.paced(clips, "At the start")
        heard_s, repeated = 0.0, cycle(clips)
        for stage in range(1, STAGES + 1):
            while heard_s < 60 * minutes * stage / STAGES:
                yield from self.hurried(clip := next(repeated), gap_s)
                heard_s += clip.seconds + gap_s
            print(f"{heard_s / 60:4.0f} min, {self.n_phrases} phrases: {memory()}", flush=True)
        yield from self.paced(clips, "At the end")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of clips with a manifest.tsv")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--clips", type=int, default=4, help=f"of up to {LONGEST_S:g} s")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--gap", type=float, default=2, help="seconds of silence between clips")
    parser.add_argument("--type", action="store_true")
    given = parser.parse_args()
    short = [clip.audio for clip in english_clips(given.speech) if clip.audio.seconds <= LONGEST_S]
    chosen = short[:: max(1, len(short) // given.clips)][: given.clips]
    clips = [resample(audio, RATE) for audio in chosen]
    recorder, typist = Recorder(Device(0, "clips", RATE, True)), None
    recorder.has_sound = True
    if given.type:
        typist = Typist(find_desktop())
    hints = {"model": given.model, **punctuation_hints(None)}
    with Studio(load_settings(port=0)) as studio:
        server = Server(studio, page=False)
        quiet = [lambda _: None] * 3
        session = TimedSession(server.address, recorder, DictatedText(), typist, *quiet)
        audio = session.script(clips, given.minutes, given.gap)
        with (
            server.running(announce=False),
            turn_stream(server.address, recorder, audio, PHRASE_PAUSE_S, hints) as stream,
        ):
            session.run(stream, lambda: False)
    if typist:
        typist.close()


if __name__ == "__main__":
    main()
