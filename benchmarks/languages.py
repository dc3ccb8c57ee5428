"""Kokoro speaks each of its languages and Whisper listens: python -m benchmarks.languages [CODE...]

No voice or language is named, so the studio has to tell them. Figures are spelled out on both
sides before characters are compared; a homophone, or kana for kanji, counts as an error.
"""

import sys
import tempfile
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from studio.sdk import SpeechStudio
from studio.text.compare.alignment import units
from studio.text.pieces import Normaliser
from studio.text.transcript.chinese import convert

LISTENER = "whisper-small"


def sentences(path):
    """Lines of `label: sentence | sentence`."""
    lines = (line for line in path.read_text("utf-8").splitlines() if not line.startswith("#"))
    return {label: text.split(" | ") for label, text in (line.split(": ", 1) for line in lines)}


def characters(text, language):
    text = convert(text, "simplified") if language == "zh" else text
    return "".join(unit.key for unit in units(Normaliser(language, 300, True).say(text.strip())))


def main():
    texts = sentences(Path(__file__).with_suffix(".txt"))
    with tempfile.TemporaryDirectory() as home, SpeechStudio(home) as studio:
        studio.pull(LISTENER)
        for language in sys.argv[1:] or texts:
            errors = total = 0
            for text in texts[language]:
                audio = studio.speak(text, model="kokoro")
                heard = studio.transcribe(audio, model=LISTENER, language=language).text
                wanted = characters(text, language)
                if wrong := Levenshtein.distance(wanted, characters(heard, language)):
                    print(f"  {text} -> {heard}", flush=True)
                errors, total = errors + wrong, total + len(wanted)
            print(f"{language}: {errors / total:.1%} of {total} characters", flush=True)


if __name__ == "__main__":
    main()
