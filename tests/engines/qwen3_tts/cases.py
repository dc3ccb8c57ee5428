"""The requests that both implementations are given."""

from dataclasses import dataclass

import numpy as np

RATE = 24000
MAX_FRAMES = 14
# High enough to change greedy choices within so few frames.
PENALTY = 1.6
CHECKPOINTS = {
    "1.7b-customvoice": ("custom_voice", "1b7"),
    "0.6b-customvoice": ("custom_voice", "0b6"),
    "1.7b-voicedesign": ("voice_design", "1b7"),
    "1.7b-base": ("base", "1b7"),
    "0.6b-base": ("base", "0b6"),
}
ENGLISH = "It's 7 o'clock, and the McAllisters' train hasn't left."
LONG = f"{ENGLISH} Nobody on the platform knows why, and the guard has gone to look for some tea."


@dataclass(frozen=True)
class Case:
    checkpoint: str
    text: str
    # Ours, and the makers' name for it.
    language: tuple[str, str] = ("", "Auto")
    speaker: str = ""
    instructions: str = ""
    transcript: str = ""


CASES = {
    "speaker": Case("1.7b-customvoice", ENGLISH, ("en-GB", "English"), "ryan"),
    "instructed": Case("1.7b-customvoice", ENGLISH, speaker="serena", instructions="Whisper it."),
    "dialect": Case("1.7b-customvoice", "今天天气很好。", ("zh", "Chinese"), "eric"),
    "dialect unasked": Case("0.6b-customvoice", "今天天气很好。", speaker="dylan"),
    "dialect abroad": Case("0.6b-customvoice", "Schöne Gru\u0308ße!", ("de", "German"), "eric"),
    "designed": Case("1.7b-voicedesign", ENGLISH, ("en", "English"), instructions="An old sailor."),
    "clone": Case("1.7b-base", "Good morning.", ("en", "English"), transcript="Hello there."),
    "clone, text outlasts it": Case("0.6b-base", LONG, transcript="Hello there."),
    "clone without transcript": Case("1.7b-base", "こんにちは。", ("ja", "Japanese")),
}


def recording():
    """A gliding buzz in noise. Its length is not a whole number of frames."""
    time = np.arange(29_000) / RATE
    phase = 2 * np.pi * (120 * time + 60 * time**2)
    buzz = sum(np.sin(n * phase) / n for n in range(1, 12)) * np.sin(7 * time) ** 2
    return (0.4 * buzz + np.random.default_rng(0).normal(0, 0.03, len(time))).astype(np.float32)
