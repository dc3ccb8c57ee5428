"""Perform clips in several voices, and judge the words, their times, the melody and the voice."""

import argparse
import tempfile
import time
import warnings
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.corpus import Clip, english_clips, word_errors
from benchmarks.memory import Peak, this_family
from studio.audio import quality
from studio.audio.clip import Audio
from studio.audio.resample import resample
from studio.engines.kokoro.acoustics import RATE
from studio.engines.kokoro.adapt import analysis
from studio.sdk import SpeechStudio, StudioWarning

VOICES = ["af_heart", "am_michael", "bf_emma", "bm_george", "af_bella(2)+af_nova", "am_onyx"]
SAMPLE = "Nobody had warned the captain that the harbour would be frozen by the middle of November."
CLOSE_S = 0.0801


def with_noise(audio: Audio, snr_db: float) -> Audio:
    size = 10 ** ((quality.speech_level_db(audio) - snr_db) / 20)
    noise = np.random.default_rng(0).normal(0, size, len(audio.samples)).astype(np.float32)
    return Audio(audio.samples + noise, audio.rate)


def followed(source: Audio, take: Audio) -> tuple[float, float]:
    """The correlations of pitch and of energy, over the hops that are voiced in both."""
    pair = [resample(source, RATE).samples, take.samples]
    pair = [samples[: min(map(len, pair))] for samples in pair]
    hz = np.array([analysis.pitch(samples) for samples in pair])
    energy, both = np.array([analysis.energy(samples) for samples in pair]), hz.all(axis=0)
    return np.corrcoef(np.log(hz[:, both]))[0, 1], np.corrcoef(energy[:, both])[0, 1]


def judge_takes(studio: SpeechStudio, takes: list[tuple[Clip, str, Audio]]) -> None:
    from benchmarks.word_times import ForcedAligner
    from tests.speaker_judge import Judge

    aligner, judge = ForcedAligner(), Judge()
    usual = {v: judge.embed(studio.speak(SAMPLE, voice=v)) for v in {v for _, v, _ in takes}}
    heard, offsets, cosines, follows = [], [], defaultdict(list), []
    for clip, voice, take in takes:
        heard.append(studio.transcribe(take, model="whisper-small", language="en").text)
        times = (aligner.letters(aligner.chances(one), clip.text) for one in (clip.audio, take))
        own = [(b[0] - a[0], b[-1] - a[-1]) for a, b in zip(*times, strict=True)]
        offsets += own
        others = np.array([usual[voice], judge.embed(clip.audio)])
        cosines["Clone" if voice == "Clone" else "Stock"].append(pair := others @ judge.embed(take))
        follows.append(followed(clip.audio, take))
        print(
            f"{clip.path.stem} as {voice}: {word_errors([clip.text], heard[-1:]):.0f}% errors, "
            f"worst word {1000 * np.abs(own).max():.0f} ms, "
            f"voice {pair[0]:.2f}, actor {pair[1]:.2f}",
            flush=True,
        )
    print(f"Word errors: {word_errors([clip.text for clip, _, _ in takes], heard):.1f}%")
    for name, late in zip(("starts", "ends"), np.abs(offsets).T, strict=True):
        print(
            f"{len(late)} words' {name}: {1000 * late.mean():.0f} ms off on average, "
            f"{(late < CLOSE_S).mean():.1%} within 80 ms"
        )
    print("Median correlation of melody {:.2f}, of loudness {:.2f}".format(*np.median(follows, 0)))
    for kind, pairs in cosines.items():
        voice, actor = np.transpose(pairs)
        print(
            f"{kind}: cosine to the voice {voice.mean():.2f} (least {voice.min():.2f}), "
            f"to the actor {actor.mean():.2f} (most {actor.max():.2f})"
        )


def long_clips(studio: SpeechStudio, clips: list[Clip], minutes: list[float]) -> None:
    """Processor time, of the workers too, beside that of speaking in the same run."""

    def processor_s() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in this_family())

    studio.perform(clips[0].audio)
    start = processor_s()
    speaking = studio.speak(" ".join([SAMPLE] * 3)).seconds
    speaking = (processor_s() - start) / speaking
    for length in minutes:
        parts, more = [], cycle(clips)
        while sum(clip.audio.seconds for clip in parts) < 60 * length:
            parts.append(next(more))
        audio, start = Audio.join(clip.audio for clip in parts), processor_s()
        with Peak(this_family) as peak:
            take = studio.perform(audio)
        cost = (processor_s() - start) / audio.seconds
        heard = studio.transcribe(take, model="whisper-base", language="en").text
        errors = word_errors([" ".join(clip.text for clip in parts)], [heard])
        print(
            f"{audio.seconds:.0f} s: {cost / speaking:.2f} times the cost of speaking, "
            f"{peak.mb:.0f} MB, {errors:.1f}% word errors by Whisper base",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of clips with a manifest.tsv")
    parser.add_argument("--only", nargs="+", default=[""], help="how the clips' names start")
    parser.add_argument("--clone", type=Path, help="a recording to clone, as one more voice")
    parser.add_argument("--noise", type=float, help="add white noise this many dB under the actor")
    parser.add_argument("--minutes", nargs="+", type=float, help="time joined clips this long")
    given = parser.parse_args()
    clips = [c for c in english_clips(given.speech) if c.path.name.startswith(tuple(given.only))]
    warnings.simplefilter("always", StudioWarning)
    with tempfile.TemporaryDirectory() as home, SpeechStudio(home) as studio:
        if given.minutes:
            long_clips(studio, clips, given.minutes)
            return
        own = [studio.clone(given.clone, name="Clone", consent=True)] * 2 if given.clone else []
        start, takes = time.perf_counter(), []
        for clip, voice in zip(clips, cycle([*own, *VOICES])):
            acted = clip.audio if given.noise is None else with_noise(clip.audio, given.noise)
            takes.append((clip, voice, studio.perform(acted, voice=voice)))
        seconds = sum(clip.audio.seconds for clip in clips)
        print(f"{len(clips)} clips, {seconds:.0f} s, in {time.perf_counter() - start:.0f} s")
        judge_takes(studio, takes)


if __name__ == "__main__":
    main()
