"""Clone each speaker with Kokoro, and score new sentences against their other recordings."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.corpus import word_errors
from benchmarks.listening.sounds import telephone
from benchmarks.memory import Peak, this_family
from studio.audio import quality
from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.audio.resample import resample
from studio.engines.protocols.asr import RATE
from studio.sdk import SpeechStudio, save

SENTENCES = [
    "Nobody had warned the captain that the harbour would be frozen by the middle of November.",
    "Could you send me the figures before lunch, or should I ask somebody else?",
    "We painted the kitchen yellow, and then we wished that we had chosen green.",
    "A good teacher explains things slowly and never makes a child feel foolish.",
]


def said(studio: SpeechStudio, voice: str, texts: list[str]) -> tuple[list[Audio], float]:
    """The takes, and the processor time for a second of them."""
    start = spent()
    takes = [studio.speak(text, voice=voice, model="kokoro") for text in texts]
    return takes, (spent() - start) / sum(take.seconds for take in takes)


def spent() -> float:
    """With the workers that have ended."""
    return sum(sum(process.cpu_times()[:4]) for process in this_family())


def with_noise(clip: Path, snr_db: float, out: Path) -> Path:
    audio = decode(clip)
    size = 10 ** ((quality.speech_level_db(audio) - snr_db) / 20)
    noise = np.random.default_rng(0).normal(0, size, len(audio.samples)).astype(np.float32)
    save(Audio(audio.samples + noise, audio.rate), out)
    return out


def score(speech: Path, takes: dict[str, list[Audio]]) -> None:
    from tests.speaker_judge import Judge

    judge, real = Judge(), {}
    for folder in sorted((speech / "speakers").glob("*/")):
        others = [folder / "other.flac", *speech.glob(f"ls-{folder.name}-*.flac")]
        real[folder.name] = np.array([judge.embed(decode(path)) for path in others])
    means, n_identified = [], 0
    for name, clips in takes.items():
        voices = np.array([judge.embed(clip) for clip in clips])
        cosines = np.array([(voices @ others.T).mean(axis=1) for others in real.values()])
        own = list(real).index(name)
        n_identified += int((cosines.argmax(axis=0) == own).sum())
        means.append(cosines[own].mean())
        itself = (
            real[name] @ judge.embed(decode(speech / "speakers" / name / "reference.flac"))
        ).mean()
        print(f"{name}: {means[-1]:.3f}, worst take {cosines[own].min():.3f}, itself {itself:.2f}")
    print(f"Mean {np.mean(means):.3f}; identified {n_identified} of {len(SENTENCES) * len(takes)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="has speakers/NAME/{reference,other}.flac")
    parser.add_argument("--only", nargs="+", help="speakers' names")
    parser.add_argument("--noise", type=float, help="add white noise this many dB under the voice")
    parser.add_argument("--telephone", action="store_true", help="send references through G.711")
    parser.add_argument("--refine", action="store_true", help="refine each voice first")
    parser.add_argument("--keep", type=Path, help="a folder for the takes")
    given = parser.parse_args()
    names = given.only or sorted(path.name for path in (given.speech / "speakers").glob("*/"))
    takes = {}
    with tempfile.TemporaryDirectory() as home, SpeechStudio(home) as studio:
        studio.transcribe(studio.speak("Both are warm now.", model="kokoro"), model="whisper-base")
        stock_cost = said(studio, "af_heart", SENTENCES[:2])[1]
        for name in names:
            clip, spoilt = given.speech / "speakers" / name / "reference.flac", Path(home, "a.wav")
            if given.noise is not None:
                clip = with_noise(clip, given.noise, spoilt)
            if given.telephone:
                save(telephone(resample(decode(clip), RATE)), clip := spoilt)
            start, before = time.perf_counter(), spent()
            with Peak() as peak:
                voice = studio.clone(clip, name=f"Speaker {name}", consent=True)
            wall_s, processor_s = time.perf_counter() - start, spent() - before
            if given.refine:
                command = [sys.executable, "-m", "studio", "voices", "refine", voice]
                subprocess.run(command, env=os.environ | {"STUDIO_HOME": home}, check=True)
            takes[name], cost = said(studio, voice, SENTENCES)
            print(
                f"{name}: enrolled in {wall_s:.0f} s, {processor_s:.0f} s of processor time, "
                f"{peak.mb:.0f} MB; speaks at {cost / stock_cost:.2f} of a stock voice's cost",
                flush=True,
            )
            if given.keep:
                save(Audio.join(takes[name]), given.keep / f"{name}.wav")
        clips = map(Audio.join, takes.values())
        heard = [studio.transcribe(c, model="whisper-small", language="en").text for c in clips]
    errors = word_errors([" ".join(SENTENCES)] * len(takes), heard)
    print(f"Word errors by Whisper small: {errors:.1f}%")
    score(given.speech, takes)


if __name__ == "__main__":
    main()
