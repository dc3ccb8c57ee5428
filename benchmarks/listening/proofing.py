"""Which recogniser should proof English takes: damaged takes caught, for the processor time."""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import psutil

from benchmarks.narration import KOKORO, damaged
from studio.settings import load_settings
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.speak import verify
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.prepare import set_up
from studio.tasks.studio import Studio

MODELS = ("whisper-base", "parakeet-tdt-0.6b-v3")


def processor_s(studio: Studio, model: str) -> float:
    return sum(sum(psutil.Process(w.pid).cpu_times()[:2]) for w in studio.models.workers(model))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path, help="English, one sentence on each line")
    lines, chance = parser.parse_args().sentences.read_text("utf-8").splitlines(), random.Random(0)
    with tempfile.TemporaryDirectory() as home, Studio(load_settings(home=Path(home))) as studio:
        verifier, takes = verify.Verifier(studio, set_up(studio, SpeechOptions(**KOKORO))), []
        for line in lines:
            audio = verifier.say(line)
            timed = transcribe(studio, audio, model=MODELS[0], language="en", words=True)
            words = [word for segment in timed.segments for word in segment.words]
            kinds = {"undamaged": audio, **damaged(audio, words, chance)}
            takes += [(kind, line, take) for kind, take in kinds.items()]
        for model in MODELS:
            transcribe(studio, takes[0][2], model=model, language="en")
            start_s, flagged = processor_s(studio, model), Counter[str]()
            with patch.object(verify, "_ENGLISH_ASR", model):
                for kind, line, take in takes:
                    flagged[kind] += not verifier.check(line, take).passed
            spent_s = processor_s(studio, model) - start_s
            print(f"{model}: {spent_s:.0f} s. Flagged, of {len(lines)} each: {dict(flagged)}")


if __name__ == "__main__":
    main()
