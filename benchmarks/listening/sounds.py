"""Harder and longer recordings, made from clips whose words are known."""

import io
import random
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import butter, lfilter, sosfilt

from benchmarks.corpus import Clip
from studio.audio.clip import Audio
from studio.audio.resample import resample
from studio.engines.protocols.asr import RATE
from studio.engines.vad.segmenter import VadSegmenter
from studio.engines.vad.silero import SileroVad


def telephone(audio: Audio) -> Audio:
    """From 300 to 3,400 Hz, through G.711."""
    band = sosfilt(butter(4, (300, 3400), "bandpass", fs=RATE, output="sos"), audio.samples)
    narrow = resample(Audio(band.astype(np.float32), RATE), 8000).samples
    soundfile.write(line := io.BytesIO(), narrow.clip(-1, 1), 8000, "ULAW", format="WAV")
    return resample(Audio(*soundfile.read(io.BytesIO(line.getvalue()), dtype="float32")), RATE)


def noisy(audio: Audio) -> Audio:
    """With a rumbling hiss 5 dB below the recording's level."""
    white = np.random.default_rng(len(audio.samples)).standard_normal(len(audio.samples))
    noise = lfilter([1], [1, -0.9], white)
    mixed = audio.samples + noise * audio.samples.std() / noise.std() * 10 ** (-5 / 20)
    return Audio((mixed / max(1, np.abs(mixed).max())).astype(np.float32), RATE)


SOUNDS: dict[str, Callable[[Audio], Audio]] = {
    "clean": lambda audio: audio,
    "telephone": telephone,
    "noise": noisy,
}


def long_file(path: Path, clips: list[Clip], minutes: float, sound: str = "clean") -> str:
    """Write the clips with short pauses, in a new seeded order each round. Return the text."""
    rng, texts, left = random.Random(0), [], []
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        while file.frames < minutes * 60 * RATE:
            clip = (left := left or rng.sample(clips, len(clips))).pop()
            pause = Audio.silence(rng.uniform(0.1, 0.6), RATE)
            file.write(SOUNDS[sound](Audio.join([clip.audio, pause])).samples)
            texts.append(clip.text)
    return " ".join(texts)


def unbroken(clips: list[Clip], minutes: float) -> Clip:
    """The clips as one, with every silence cut to under half a second, so no utterance ends."""
    rng, parts, texts, left = random.Random(0), [], [], []
    vad, n_samples = SileroVad(), 0
    while n_samples < minutes * 60 * RATE:
        clip = (left := left or rng.sample(clips, len(clips))).pop()
        for speech in VadSegmenter(vad, pause_s=0.15).run([clip.audio]):
            parts.append(speech.samples.reshape(-1))
            n_samples += len(parts[-1])
        texts.append(clip.text)
    return Clip(Path("unbroken"), " ".join(texts), Audio(np.concatenate(parts), RATE))
