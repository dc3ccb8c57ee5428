"""A short meeting, and a scripted model's notes on it, of which some are invented."""

import json

from studio.text.transcript import Segment, Transcript
from tests.engines.chat.server import answer

SAID = [
    ("Priya", "Good morning, let's start with the launch."),
    ("Tom", "The payment tests are still failing on Android."),
    ("Priya", "Then we agree to move the launch to the ninth of May."),
    ("Tom", "Yes."),
    ("Tom", "I will fix the payment tests by Friday."),
    ("Mei", "The printer wants four hundred pounds"),
    ("Mei", "for the posters, which is over our budget."),
    ("Priya", "We decided not to print any posters this year."),
    ("Mei", "I'll write to the customers about the new date tomorrow."),
    ("Priya", "Thank you, that is all for today."),
]
TRANSCRIPT = Transcript(
    tuple(Segment(f" {text}", 5 * n, 5 * n + 4, speaker=who) for n, (who, text) in enumerate(SAID)),
    "en",
    5 * len(SAID),
)


def item(text, quote, **more):
    return {"quote": quote, "text": text, **more}


NOTES = {
    "summary": [
        item("Posters cost <b>too</b> much.", "wants four hundred pounds for the posters"),
        item("Everyone was happy.", "We are all very happy with this."),
    ],
    "decisions": [
        item("The launch moves to 9 May.", "Priya: “THEN WE AGREE to move the launch”"),
        item("The launch is cancelled.", "Yes."),
    ],
    "actions": [
        item("Fix the payment tests.", "I will fix the payment tests", owner="Tom", due="Friday"),
        item("Write to customers.", "I’ll write … about the new date", owner="Bob", due="June"),
        item("Book the venue for the logo design.", "Thank you, that is all for today."),
        {"text": "Fix the launch."},
    ],
}
ANSWER = {
    "answer": [
        item("Tom does.", "I will fix the payment tests by Friday."),
        item("Mei helps.", "I will help Tom with that."),
    ]
}


def inventive(prompt):
    written = ANSWER if "Question: " in prompt else NOTES
    return answer("<think>{Hm}</think>Here you are:\n```json\n", json.dumps(written), "\n```")
