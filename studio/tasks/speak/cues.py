"""A sentence's timestamps, in the form that the API and the page use."""

from typing import Any

from studio.text.transcript import Segment


def shown_cue(cue: Segment) -> dict[str, Any]:
    words = [{"word": w.text.strip(), "start": w.start_s, "end": w.end_s} for w in cue.words]
    return {"text": cue.text, "start": cue.start_s, "end": cue.end_s, "words": words}
