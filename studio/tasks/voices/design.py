"""Designing a voice from a description. What the model says becomes an ordinary reference."""

from studio.audio.encode import write_audio
from studio.context import Context
from studio.errors import BadInput
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from studio.tasks.studio import Studio
from studio.tasks.voices.recording import read_recording
from studio.tasks.voices.reference import Draft, pick, with_text

SAMPLE_TEXT = (
    "The morning train was late again, so I walked along the river and watched the boats go by."
)
_MAX_DESCRIPTION_CHARS = 400


def design(
    studio: Studio,
    description: str,
    text: str = "",
    seed: int | None = None,
    context: Context | None = None,
) -> Draft:
    """Have a model with the `design` job say `text` in the described voice."""
    if not 0 < len(description.strip()) <= _MAX_DESCRIPTION_CHARS:
        raise BadInput(
            f"Describe the voice in up to {_MAX_DESCRIPTION_CHARS} characters, "
            "such as its age, accent, pitch and mood."
        )
    models, ready = studio.models, studio.models.ready("design")
    card = models.prepare(
        models.select("design", model=ready[0].id if ready else "auto"), context
    ).card
    text = text.strip() or SAMPLE_TEXT
    options = SpeechOptions(model=card.id, instructions=description, seed=seed)
    speech = speak(studio, options, text, context)
    with studio.scratch.file(".wav") as path:
        write_audio(path, speech, "wav", speech.rate)
        recording = read_recording(studio, path, f"What {card.name} said", context)
        return with_text(pick(studio, recording, 0.0, context=context), text)


def provenance(description: str) -> str:
    """The text stored as the consent record of a designed voice, which has no owner."""
    return f"A synthetic voice, designed from the description: {description.strip()}"
