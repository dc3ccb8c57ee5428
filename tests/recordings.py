"""A stored recording in which each word is a tone, so that a test can tell which are heard."""

import numpy as np
import soundfile

from studio.audio.decode import decode, decode_stream
from studio.audio.encode import write_audio
from studio.text.transcript import Transcript, Word
from studio.text.transcript.fillers import FillerFilter
from studio.text.transcript.segments import split_segments

RATE, SECONDS, WORD_S = 48000, 10, 0.3
STARTS_S = {
    "One": 0.5, "two": 1.1, "three.": 1.7, "Four": 2.5, "um,": 3.1, "five.": 3.7,
    "Six": 7.5, "seven.": 8.1,
}  # fmt: skip
_HERTZ = {word: 400 + 200 * number for number, word in enumerate(STARTS_S)}


def add_recording(studio, title="Counting.wav"):
    """Returns its id. The original is 48 kHz stereo, with a little hiss."""
    sound = 0.002 * np.random.default_rng(0).standard_normal(SECONDS * RATE)
    times_s = np.arange(round(WORD_S * RATE)) / RATE
    for word, start_s in STARTS_S.items():
        at = round(start_s * RATE)
        sound[at : at + len(times_s)] += 0.2 * np.sin(2 * np.pi * _HERTZ[word] * times_s)
    words = [Word(f" {word}", at_s, at_s + WORD_S, 0.9) for word, at_s in STARTS_S.items()]
    lines = tuple(FillerFilter().line(line, "en") for line in split_segments(words))
    library = studio.library.transcripts
    made = library.add(title, Transcript(lines, "en", SECONDS), {})
    with studio.scratch.file(".wav") as source, studio.scratch.file(".flac") as mono:
        soundfile.write(source, np.stack([sound, sound / 2], axis=1), RATE, "PCM_16")
        write_audio(mono, decode_stream(source, 16000), "flac", 16000, tags={})
        library.keep_recording(made, mono)
        library.original(made).write_bytes(source.read_bytes())
    return made


def heard(path):
    """The words of an export. It fails if only part of one is there."""
    audio, found = decode(path), []
    times_s = np.arange(len(audio.samples)) / audio.rate
    for word, hertz in _HERTZ.items():
        turned = audio.samples * np.exp(2j * np.pi * hertz * times_s)
        step = audio.rate // 100
        levels = np.abs(turned[: len(turned) // step * step].reshape(-1, step).mean(axis=1))
        n_steps = np.count_nonzero(levels > 0.04)
        assert n_steps == 0 or n_steps >= 100 * WORD_S - 2, f"Part of {word} is heard."
        found += [word] if n_steps else []
    return " ".join(found)
