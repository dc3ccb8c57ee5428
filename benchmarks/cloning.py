"""Clone each speaker with Kokoro, and score new sentences against their other recordings."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.corpus import word_errors
from benchmarks.memory import Peak, this_family
from studio.audio import quality
from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.sdk import SpeechStudio, save

SENTENCES = [
    "Nobody had warned the captain that the harbour would be frozen by the middle of November.",
    "Could you send me the figures before lunch, or should I ask somebody else?",
    "We painted the kitchen yellow, and then we wished that we had chosen green.",
    "A good teacher explains things slowly and never makes a child feel foolish.",
]


def said(studio: SpeechStudio, voice: str) -> tuple[list[Audio], float, float]:
    """The sentences, and what a second costs in this voice and in a stock one, taken by turns."""

    def timed(text: str, speaker: str) -> tuple[Audio, float]:
        start = time.perf_counter()
        take = studio.speak(text, voice=speaker, model="kokoro")
        return take, (time.perf_counter() - start) / take.seconds

    timed(" ".join(SENTENCES[:2]), voice)
    pairs = [(timed(text, voice), timed(text, "af_heart")) for text in SENTENCES]
    cost, stock_cost = np.median([(own[1], stock[1]) for own, stock in pairs], axis=0)
    return [own[0] for own, _ in pairs], cost, stock_cost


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
    parser.add_argument("--keep", type=Path, help="a folder for the takes")
    given = parser.parse_args()
    names = given.only or sorted(path.name for path in (given.speech / "speakers").glob("*/"))
    takes = {}
    with tempfile.TemporaryDirectory() as home, SpeechStudio(home) as studio:
        for name in names:
            clip = given.speech / "speakers" / name / "reference.flac"
            if given.noise is not None:
                clip = with_noise(clip, given.noise, Path(home, "noisy.wav"))
            before, start = {process.pid for process in this_family()}, time.perf_counter()
            with Peak(lambda old=before: [p for p in this_family() if p.pid not in old]) as peak:
                voice = studio.clone(clip, name=f"Speaker {name}", consent=True)
            enrol_s = time.perf_counter() - start
            takes[name], cost, stock_cost = said(studio, voice)
            print(
                f"{name}: enrolled in {enrol_s:.0f} s, {enrol_s / (300 * stock_cost):.2f} of five "
                f"minutes' speaking, {peak.mb:.0f} MB; speaks at {cost / stock_cost:.2f} of stock",
                flush=True,
            )
            if given.keep:
                save(Audio.join(takes[name]), given.keep / f"{name}.wav")
        clips = [clip for clips in takes.values() for clip in clips]
        heard = [studio.transcribe(c, model="whisper-small", language="en").text for c in clips]
    print(f"Word errors by Whisper small: {word_errors(SENTENCES * len(takes), heard):.1f}%")
    score(given.speech, takes)


if __name__ == "__main__":
    main()
