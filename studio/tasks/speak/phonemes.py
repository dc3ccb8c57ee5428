"""The phonemes that a model would be given."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from studio.engines.base import G2PEngine
from studio.errors import BadInput
from studio.models.facade import Models
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.prepare import SpeechSetup
from studio.tasks.speak.speech import speak
from studio.tasks.studio import Studio


def text_phonemes(studio: Studio, options: SpeechOptions, text: str) -> tuple[list[str], list[str]]:
    """A line for each piece of the text, and any notices."""
    speech = speak(studio, options, text)
    return list(
        phonemes(studio.models, speech.setup, (p.spoken for p in speech.pieces))
    ), speech.notices


def phonemes(models: Models, setup: SpeechSetup, spoken: Iterable[str]) -> Iterator[str]:
    """One line for each piece. The model is loaded, but makes no sound."""
    if not setup.card.reads_phonemes:
        raise BadInput(
            f"{setup.card.name} reads letters and has no phonemes to show. Choose Kokoro or Piper."
        )
    for text in spoken:
        request = replace(setup.request, text=text)
        with models.call(setup.card, G2PEngine.phonemes, request) as stream:
            yield from stream
