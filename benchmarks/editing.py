"""Editing a recording: `python -m benchmarks.editing SPEECH --part PART`.

cuts     Random cuts of one to four words. wav2vec2, which did not time them, hears each join.
fillers  Needs verbatim transcripts. wav2vec2 says when each real word is spoken.
noise    Distill-MOS and word errors, with white noise 15 dB under the voice.
speed    Exports an hour of 48 kHz stereo that has cuts, and checks the untouched samples.
"""

import random
import re
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, pairwise
from pathlib import Path

import numpy as np
import psutil
import soundfile

from benchmarks import corpus
from benchmarks.corpus import Clip
from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.audio.edit.cuts import CROSSFADE_S, EditedClock, splice
from studio.audio.edit.frames import RATE
from studio.audio.edit.track import BlockReader, open_track
from studio.audio.resample import resample
from studio.context import Context
from studio.library.sound_edits import Cut, Edits
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.recordings.exporting import export
from studio.tasks.recordings.fillers import filler_cuts
from studio.tasks.recordings.recording import Recording
from studio.tasks.studio import Studio
from studio.text.compare.alignment import units
from studio.text.transcript import Segment, Transcript
from studio.text.transcript.segments import spread

FILLERS = ("uh", "um", "er", "erm")
# The judge hears this much on each side of a join.
AROUND_S = 1.3


def keys(text: str) -> list[str]:
    return [unit.key for unit in units(text)]


def recordings(clips: list[Clip], model: str, folder: Path) -> Iterator[tuple[Studio, Recording]]:
    with Studio() as studio:
        for number, clip in enumerate(clips):
            soundfile.write(mono := folder / f"{number}.flac", clip.audio.samples, RATE)
            heard = transcribe(studio, mono, model=model, language="en", words=True)
            yield studio, Recording(open_track(mono, mono.name), mono, heard, model)


def around(audio: Audio, start_s: float, end_s: float) -> tuple[Audio, int]:
    """The sound near a cut, and the sample at which it is joined."""
    cuts = [(0, start_s - AROUND_S), (start_s, end_s), (end_s + AROUND_S, audio.seconds)]
    clock = EditedClock([cut for cut in cuts if cut[0] < cut[1]], audio.seconds)
    blocks = splice(BlockReader([audio.samples[None]], 1), clock, RATE)
    return Audio(np.hstack(list(blocks))[0], RATE), round(clock.edited(start_s) * RATE)


def is_click(audio: Audio, join: int) -> bool:
    """Whether the join has a sharper corner than any in the 30 ms on each side of it."""
    corners, half = np.abs(np.diff(audio.samples, 2)), round(CROSSFADE_S * RATE / 2)
    before, own, after = np.split(corners[join - 7 * half : join + 7 * half], [6 * half, 8 * half])
    return bool(own.max() > 2 * max(before.max(), after.max()))


def cuts(clips: list[Clip], options, folder: Path) -> None:
    from benchmarks.word_times import ForcedAligner

    judge = ForcedAligner()

    def heard(chances) -> list[str]:
        return keys(judge.processor.decode(chances.argmax(axis=1)))

    choices = []
    for clip, (_, recording) in zip(clips, recordings(clips, options.model, folder), strict=True):
        words = ["".join(keys(word.text)) for word in recording.words]
        chances = judge.chances(clip.audio)
        whole = f" {' '.join(heard(chances))} "
        spelt = (re.sub("[^a-z]", "", word) or "a" for word in words)
        letters = judge.letters(chances, " ".join(spelt))
        # Only where the judge hears the cut words and their neighbours rightly before the cut.
        choices += [
            (clip.audio, recording, words, letters, range(first, first + n))
            for n in range(1, 5)
            for first in range(1, len(words) - n)
            if f" {' '.join(words[first - 1 : first + n + 1])} " in whole
        ]
    chosen = random.Random(options.seed).sample(choices, options.cuts)
    for method in options.methods:
        n_whole = n_heard = n_clicks = 0
        for audio, recording, words, letters, run in chosen:
            first, last = run[0], run[-1]
            if method == "studio":
                cut = recording.cut_of(run, "words")
                span = cut.start_s, cut.end_s
            elif method == "recogniser":
                span = recording.words[first].start_s, recording.words[last].end_s
            else:
                # The judge's own times show how much of the error is the judge's.
                span = tuple(
                    max(letters[at][0] - 0.04, (letters[at - 1][-1] + letters[at][0]) / 2)
                    if at == last + 1 or letters[at][0] - letters[at - 1][-1] < 0.3
                    else letters[at][0] - 0.1
                    for at in (first, last + 1)
                )
            sound, join = around(audio, *span)
            said, (before, after) = heard(judge.chances(sound)), (words[first - 1], words[last + 1])
            # A join can move the judge's space, as in "any one".
            both = before + after in "".join(said)
            n_whole += 2 if both else (before in said) + (after in said)
            ends = ((before, words[first]), (words[last], after))
            n_heard += not both and any(pair in pairwise(said) for pair in ends)
            n_clicks += is_click(sound, join)
            if options.verbose and not both:
                print(f"  {before} [{' '.join(words[first : last + 1])}] {after}: {' '.join(said)}")
        print(
            f"Cut at the {method}'s times: {n_whole} of {2 * len(chosen)} neighbours whole, "
            f"a cut word heard at {n_heard} joins, {n_clicks} clicks"
        )


def fillers(clips: list[Clip], options, folder: Path) -> None:
    from benchmarks.word_times import ForcedAligner

    judge = ForcedAligner()
    n_fillers = n_removed = n_words = n_damaged = n_other = 0
    made = recordings(clips, options.model, folder)
    for clip, (studio, recording) in zip(clips, made, strict=True):
        spans = [(cut.start_s, cut.end_s) for cut in filler_cuts(studio, recording, Context())]
        tokens = re.findall("[a-z']+", clip.text.lower())
        real = [token for token in tokens if token not in FILLERS]
        n_words, n_fillers = n_words + len(real), n_fillers + len(tokens) - len(real)
        if not spans:
            continue
        # The fillers are aligned too, or the judge would give their sound to the next word.
        aligned = judge.letters(judge.chances(clip.audio), " ".join(tokens))
        letters = [one for one, token in zip(aligned, tokens, strict=True) if token not in FILLERS]
        # The judge's letters are 20 ms apart, and so are no more exact than that.
        n_damaged += sum(
            any(a + 0.02 < at_s < b - 0.02 for a, b in spans for at_s in word) for word in letters
        )
        ends_s = [0, *(word[-1] for word in letters)]
        starts_s = [*(word[0] for word in letters), clip.audio.seconds]
        unused, at = set(spans), 0
        for token in tokens:
            if token not in FILLERS:
                at += 1
                continue
            found = {s for s in spans if min(s[1], starts_s[at]) - max(s[0], ends_s[at]) > 0.15}
            n_removed, unused = n_removed + bool(found), unused - found
        n_other += len(unused)
        if options.verbose:
            print(f"  {clip.path.name}: {spans}; of no filler: {sorted(unused)}")
    print(
        f"{n_removed} of {n_fillers} fillers removed, {n_other} other cuts, "
        f"{n_damaged} of {n_words} real words touched"
    )


def noise(clips: list[Clip], options, folder: Path) -> None:
    from benchmarks.quality import distill_mos

    def denoised(audio: Audio) -> Audio:
        soundfile.write(path := folder / "in.wav", audio.samples, RATE, "FLOAT")
        recording = Recording(open_track(path, ""), path, Transcript((), seconds=audio.seconds))
        export(recording, Edits(denoise=True), folder / "out.wav", context=Context())
        return decode(folder / "out.wav")

    random_numbers = np.random.default_rng(options.seed)
    sets = {"clean": [clip.audio for clip in clips], "noisy": []}
    for audio in sets["clean"]:
        hiss = random_numbers.standard_normal(len(audio.samples), np.float32) * 10 ** (-15 / 20)
        sets["noisy"].append(Audio(audio.samples + hiss * audio.samples.std(), RATE))
    sets |= {f"{name}, denoised": list(map(denoised, takes)) for name, takes in sets.items()}
    with Studio() as studio:
        for name, takes in sets.items():
            texts = [transcribe(studio, t, model=options.model, language="en").text for t in takes]
            errors = corpus.word_errors((clip.text for clip in clips), texts)
            print(f"{name}: Distill-MOS {distill_mos(takes):.2f}, WER {errors:.1f}%")


def speed(clips: list[Clip], options, folder: Path) -> None:
    sounds = [(clip.text, resample(clip.audio, 48000).samples) for clip in clips]
    lines, at_s = [], 0.0
    with soundfile.SoundFile(source := folder / "talk.wav", "w", 48000, 2, "PCM_16") as file:
        for text, samples in cycle(sounds):
            if at_s >= 60 * options.minutes:
                break
            file.write(np.stack([samples, 0.7 * samples], axis=1))
            span = at_s, (at_s := at_s + len(samples) / 48000)
            lines.append(Segment(f" {text}", *span, tuple(spread(f" {text}", *span))))
    recording = Recording(open_track(source, ""), source, Transcript(tuple(lines), "en", at_s))
    edits = Edits(tuple(Cut("pauses", s, s + 0.4) for s in range(5, int(at_s) - 5, 10)))
    for name in options.exports:
        out, process = folder / f"out.{name.removeprefix('level-')}", psutil.Process()
        peak, done = [process.memory_info().rss], threading.Event()

        def watch(peak=peak, done=done, process=process) -> None:
            while not done.wait(0.2):
                peak.append(process.memory_info().rss)

        threading.Thread(target=watch, daemon=True).start()
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        export(recording, replace(edits, level=name.startswith("level")), out, context=Context())
        wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
        done.set()
        print(
            f"{name}: {wall_s:.1f} s, {cpu_s:.1f} s of processor time, "
            f"{(max(peak) - peak[0]) / 1e6:.0f} MB more memory"
        )
        if name in ("wav", "flac"):
            print(f"  changed samples away from the joins: {changed(recording, edits, out)}")
        out.unlink()


def changed(recording: Recording, edits: Edits, out: Path) -> int:
    count = at = 0
    half = round(CROSSFADE_S * 48000 / 2)
    with soundfile.SoundFile(recording.track.path) as before, soundfile.SoundFile(out) as after:
        for span in recording.clock(edits).kept:
            start, end = (round(time_s * 48000) for time_s in span)
            before.seek(start + half), after.seek(at + half)
            n = end - start - 2 * half
            count += int((before.read(n, "int16") != after.read(n, "int16")).sum())
            at += end - start
    return count


def main() -> None:
    parser = corpus.arguments(__doc__)
    parts = {part.__name__: part for part in (cuts, fillers, noise, speed)}
    parser.add_argument("--part", choices=parts, required=True)
    parser.add_argument("--cuts", type=int, default=100)
    parser.add_argument("--methods", nargs="+", default=["studio", "recogniser", "judge"])
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--exports", nargs="+", default=["wav", "flac", "mp3", "level-mp3", "m4b"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clips = corpus.english_clips(options.speech)[:: options.every]
        parts[options.part](clips, options, Path(folder))


if __name__ == "__main__":
    main()
