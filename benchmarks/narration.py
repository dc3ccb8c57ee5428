"""A chapter through Kokoro: its round trip, the cost of proofing, and damaged takes."""

import argparse
import random
import tempfile
import time
from pathlib import Path

from benchmarks.corpus import word_errors
from benchmarks.memory import Peak
from studio.audio.clip import Audio
from studio.context import Context
from studio.settings import load_settings
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.projects import narrate_file
from studio.tasks.projects.narration import preview_file
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.prepare import set_up
from studio.tasks.speak.verify import Verifier
from studio.tasks.studio import Studio
from studio.text.compare.alignment import compare
from studio.text.transcript import Word

KOKORO = {"model": "kokoro", "voice": "af_heart"}
N_DAMAGED = 25


def narrated(path: Path, out: Path, options: SpeechOptions) -> tuple[float, float, list[str]]:
    """Seconds, peak megabytes and notices, in a new studio."""
    with tempfile.TemporaryDirectory() as home, Studio(load_settings(home=Path(home))) as studio:
        start = time.perf_counter()
        with Peak() as peak:
            narrate_file(studio, path, options, out, context=(context := Context()))
        return time.perf_counter() - start, peak.mb, list(map(str, context.notices))


def round_trip(studio: Studio, chapter: Path, audio: Path) -> list[str]:
    lines = preview_file(studio, chapter, SpeechOptions(**KOKORO)).pieces
    heard = transcribe(studio, audio, model="whisper-small", language="en").text
    result, n_missing, at = compare(" ".join(lines), heard, "en"), 0, 0
    for line in lines:
        end = at + len(line)
        wrong = sum(max(0, min(d.end, end) - max(d.start, at)) for d in result.differences)
        n_missing, at = n_missing + (wrong > 0.8 * len(line)), end + 1
    print(
        "Heard otherwise:",
        *(f"{'+'.join(d.expected)}/{'+'.join(d.heard)}" for d in result.differences),
    )
    errors = word_errors([" ".join(lines)], [heard])
    print(
        f"{result.n_units} words: {errors:.2f}% errors, {n_missing} of {len(lines)} lines unheard"
    )
    return lines


def damaged(audio: Audio, words: list[Word], chance: random.Random) -> dict[str, Audio]:
    first = chance.randrange(1, len(words) - 3)
    start, end = words[first].start_s, words[first + chance.choice((1, 2))].end_s
    before, phrase, after = audio.cut(0, start), audio.cut(start, end), audio.cut(end)
    return {
        "end cut off": audio.cut(0, words[-chance.choice((1, 2))].start_s),
        "words dropped": Audio.join([before, after]),
        "phrase repeated": Audio.join([before, phrase, phrase, after]),
        "silence": Audio.join([before, Audio.silence(phrase.seconds, audio.rate), after]),
    }


def damage(studio: Studio, lines: list[str]) -> None:
    verifier, chance = (
        Verifier(studio.models, set_up(studio, SpeechOptions(**KOKORO)), Context()),
        random.Random(0),
    )
    caught: dict[str, int] = {}
    for line in chance.sample([line for line in lines if 8 < len(line.split()) < 30], N_DAMAGED):
        audio = verifier.say(line)
        timed = transcribe(studio, audio, model="whisper-base", language="en", words=True)
        words = [word for segment in timed.segments for word in segment.words]
        for kind, bad in damaged(audio, words, chance).items():
            verdict = verifier.check(line, bad)
            caught[kind] = caught.get(kind, 0) + (not verdict.passed)
            if verdict.passed:
                print(f"  missed, {kind}: {line} | {verdict.heard}")
    print(f"Caught, of {N_DAMAGED} each: {caught}")


def scaling(chapter: Path, folder: Path) -> None:
    """With Piper, whose speed leaves the most room for the studio's own costs to show."""
    words, results = chapter.read_text("utf-8").split()[:600], []
    for times in (1, 10):
        # Each copy has words of its own, so that no take can be used twice.
        copies = (" ".join(words).replace(".", f" {n + 2}.") for n in range(times))
        (path := folder / f"{times}.txt").write_text("\n\n".join(copies), "utf-8")
        options = SpeechOptions(model="piper-ljspeech", proof=False)
        results.append(narrated(path, folder / "long.mp3", options))
    (short_s, short_mb, _), (long_s, long_mb, _) = results
    print(f"Ten times the text: time {long_s / short_s:.1f} times, memory {long_mb / short_mb:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapter", type=Path, help="1,500 words or more of English")
    chapter = parser.parse_args().chapter
    with tempfile.TemporaryDirectory() as name:
        out = Path(name, "chapter.flac")
        plain_s, *_ = narrated(chapter, out, SpeechOptions(**KOKORO, proof=False))
        proofed_s, _, flags = narrated(chapter, out, SpeechOptions(**KOKORO, proof=True))
        print(f"{plain_s:.0f} s, and {proofed_s / plain_s - 1:.0%} more with proofing")
        print(f"{len(flags)} flagged", *flags, sep="\n  ")
        with Studio(load_settings(home=Path(name, "home"))) as studio:
            damage(studio, round_trip(studio, chapter, out))
        scaling(chapter, Path(name))


if __name__ == "__main__":
    main()
