"""Clone each speaker with Kokoro, and score new sentences against their other recordings."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.corpus import word_errors
from benchmarks.listening.sounds import telephone
from benchmarks.memory import Peak, this_family
from benchmarks.quality import distill_mos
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


def score(
    takes: dict[str, list[Audio]], others: dict[str, list[Path]], references: dict[str, Path]
) -> None:
    """`others` are each speaker's recordings that were not learnt from."""
    from tests.speaker_judge import Judge

    judge = Judge()
    real = {
        name: np.array([judge.embed(decode(path)) for path in paths])
        for name, paths in others.items()
    }
    means, qualities, n_identified = [], [], 0
    for name, clips in takes.items():
        voices = np.array([judge.embed(clip) for clip in clips])
        cosines = np.array([(voices @ theirs.T).mean(axis=1) for theirs in real.values()])
        own = list(real).index(name)
        n_identified += int((cosines.argmax(axis=0) == own).sum())
        means.append(cosines[own].mean())
        qualities.append(distill_mos(clips))
        itself = (real[name] @ judge.embed(reference := decode(references[name]))).mean()
        print(
            f"{name}: {means[-1]:.3f}, worst take {cosines[own].min():.3f}, itself {itself:.2f}; "
            f"Distill-MOS {qualities[-1]:.2f}, itself {distill_mos([reference]):.2f}"
        )
    n_takes = sum(map(len, takes.values()))
    print(f"Mean {np.mean(means):.3f}; identified {n_identified} of {n_takes}")
    print(f"Mean Distill-MOS {np.mean(qualities):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="has speakers/NAME/{reference,other}.flac")
    parser.add_argument("--only", nargs="+", help="speakers' names")
    parser.add_argument("--noise", type=float, help="add white noise this many dB under the voice")
    parser.add_argument("--telephone", action="store_true", help="send references through G.711")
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
    folders = sorted((given.speech / "speakers").glob("*/"))
    others = {
        f.name: [f / "other.flac", *given.speech.glob(f"ls-{f.name}-*.flac")] for f in folders
    }
    score(takes, others, {folder.name: folder / "reference.flac" for folder in folders})


if __name__ == "__main__":
    main()
