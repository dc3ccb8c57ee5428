"""Where the processor's time goes in a whole project: `benchmarks.kokoro.book TEXT [--hear]`."""

import argparse
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.narration import KOKORO, round_trip
from studio.context import Context
from studio.settings import load_settings
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.projects import export, narrate_file
from studio.tasks.projects.narration import preview_file
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.phonemes import phonemes
from studio.tasks.speak.prepare import set_up
from studio.tasks.studio import Studio


def spent(studio: Studio) -> dict[str, float]:
    """Processor seconds so far, by model and in the studio itself."""
    workers = {w.model: sum(psutil.Process(w.pid).cpu_times()[:2]) for w in studio.models.workers()}
    return workers | {"studio": time.process_time()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--hear", action="store_true", help="also count the export's word errors")
    given, options = parser.parse_args(), SpeechOptions(**KOKORO, proof=True)
    with tempfile.TemporaryDirectory() as home, Studio(load_settings(home=Path(home))) as studio:
        out, lines = Path(home, "book.mp3"), preview_file(studio, given.text, options).pieces
        (warm := Path(home, "warm.txt")).write_text("Both models are loaded now.", "utf-8")
        narrate_file(studio, warm, options, out)
        transcribe(studio, out, model="whisper-base")
        marks, start = [spent(studio)], time.perf_counter()
        made = narrate_file(studio, given.text, options, out)
        wall_s = time.perf_counter() - start
        marks.append(spent(studio))
        export(studio, made.project, out)
        list(phonemes(studio.models, set_up(studio, options), lines, Context()))
        marks.append(spent(studio))
        whole, again = ({k: b[k] - a.get(k, 0) for k in b} for a, b in (marks[:2], marks[1:]))
        shares = {
            "phonemes": again["kokoro"],
            "the network": whole["kokoro"] - again["kokoro"],
            "proofing": sum(whole.values()) - whole["kokoro"] - whole["studio"],
            "reading, comparing and storing": whole["studio"] - again["studio"],
            "export": again["studio"],
        }
        print(f"{made.seconds:.0f} s of speech in {wall_s:.0f} s")
        for name, seconds in shares.items():
            print(f"  {name}: {seconds:.1f} s, {seconds / sum(whole.values()):.1%}", flush=True)
        print(*(f"  {w.model} now holds {w.memory_mb} MB" for w in studio.models.workers()))
        if given.hear:
            round_trip(studio, given.text, out)


if __name__ == "__main__":
    main()
