"""What `*word*` does to a word's duration and pitch with Kokoro, and to the word errors.

python -m benchmarks.emphasis
"""

import tempfile
from pathlib import Path

import numpy as np

from studio.audio.clip import Audio
from studio.audio.pitch import median_pitch_hz
from studio.settings import load_settings
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from studio.tasks.speak.verify import Verifier
from studio.tasks.studio import Studio
from studio.text.compare.alignment import compare
from studio.text.stress import strip_stress

SENTENCES = (
    "I certainly *have* had my share.",
    "*You* want to tell me about it.",
    "She never said he *stole* the money.",
    "It was the *yellow* door, not the red one.",
    "But what will become of *us* then?",
    "That *is* a remarkable idea.",
)
VOICES = ("af_heart", "am_michael")


def measure(studio: Studio, voice: str, text: str, at: int) -> tuple[float, float, int]:
    """The duration and median pitch of the word at index `at`, and the sentence's word errors."""
    speech = speak(studio, SpeechOptions(model="kokoro", voice=voice), text, whole=True)
    speech.timed = True
    audio = Audio.join(speech)
    word = speech.cues[0].words[at]
    heard = Verifier(studio.models, speech.setup, speech.context).check(text, audio).heard
    # Repeated, since the estimate needs more voiced frames than a short word has.
    pitch_hz = median_pitch_hz(Audio.join([audio.cut(word.start_s, word.end_s)] * 10))
    return word.end_s - word.start_s, pitch_hz or np.nan, compare(text, heard, "en").n_errors


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as home, Studio(load_settings(home=Path(home))) as studio:
        for number, text in enumerate(SENTENCES):
            voice = VOICES[number % len(VOICES)]
            at = next(n for n, word in enumerate(text.split()) if word.startswith("*"))
            plain, marked = (measure(studio, voice, one, at) for one in (strip_stress(text), text))
            longer, higher = marked[0] / plain[0], 12 * np.log2(marked[1] / plain[1])
            rows.append((longer, higher, plain[2], marked[2]))
            print(f"{longer:.2f} times as long, {higher:+.1f} semitones: {text}")
    longer, higher = np.nanmedian(rows, axis=0)[:2]
    before, after = np.sum(rows, axis=0)[2:]
    print(f"Median {longer:.2f} times, {higher:+.1f} semitones.")
    print(f"Word errors: {before:g} without emphasis, {after:g} with it.")


if __name__ == "__main__":
    main()
