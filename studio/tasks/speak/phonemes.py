"""The phonemes that a model would be given."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from studio.context import Context
from studio.engines.base import G2PEngine
from studio.errors import BadInput
from studio.models.facade import Models
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.prepare import SpeechSetup
from studio.tasks.speak.speech import speak
from studio.tasks.studio import Studio
from studio.text.stress import strip_stress


def text_phonemes(
    studio: Studio, options: SpeechOptions, text: str, context: Context | None = None
) -> list[str]:
    """A line for each piece of the text."""
    speech = speak(studio, options, text, context)
    spoken = (piece.spoken for piece in speech.pieces)
    return list(phonemes(studio.models, speech.setup, spoken, speech.context))


def phonemes(
    models: Models, setup: SpeechSetup, spoken: Iterable[str], context: Context
) -> Iterator[str]:
    """One line for each piece. The model is loaded, but makes no sound."""
    if not setup.card.reads_phonemes:
        raise BadInput(
            f"{setup.card.name} reads letters and has no phonemes to show. Choose Kokoro or Piper."
        )
    for text in spoken:
        request = replace(setup.request, text=strip_stress(text))
        with models.call(setup.card, G2PEngine.phonemes, request, context=context) as stream:
            yield from stream
