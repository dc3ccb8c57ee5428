"""The SDK's methods for voices and models."""

from pathlib import Path

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.sdk.base import AnyPath, StudioBase, warning_context
from studio.tasks.voices.clips import sources_of
from studio.tasks.voices.clone import CONSENT, CloneOptions, clone_files
from studio.tasks.voices.collection import list_voices
from studio.tasks.voices.refine import refine
from studio.tasks.voices.results import keep_result, list_results, sample


class Voices(StudioBase):
    def clone(
        self,
        clip: AnyPath,
        *more_clips: AnyPath,
        name: str,
        consent: bool,
        text: str = "",
        extended: bool = False,
        speaker: int | None = None,
    ) -> str:
        """Store a voice and return its name. `consent` says that its owner has agreed.

        `extended` learns from all the speech given. `text` and `speaker` are about the first clip.
        """
        sources = sources_of([Path(one) for one in (clip, *more_clips)])
        options = CloneOptions(speaker=speaker, text=text, extended=extended)
        with warning_context() as context:
            agreed = CONSENT if consent else ""
            return clone_files(self._studio, sources, name, agreed, options, context).voice.name

    def refine(self, name: str, *clips: AnyPath, speaker: int | None = None) -> float:
        """Add recordings to a clone and learn it again. Returns the seconds of speech used."""
        voice = self._studio.library.voices.get(name)
        sources = sources_of([Path(clip) for clip in clips], speaker)
        with warning_context() as context:
            return refine(self._studio, voice, sources, context).result.seconds

    def compare(self, name: str, text: str = "") -> dict[str, Audio]:
        """Speak `text` with each version of a clone. The default is its reference transcript."""
        voices = self._studio.library.voices
        voice = voices.get(name)
        with warning_context() as context:
            return {
                result.name: decode(sample(self._studio, voice, result.name, context, text))
                for result in list_results(voices, voice)
            }

    def keep(self, name: str, result: str) -> None:
        """Make a clone speak with one of the results that `compare` names."""
        voices = self._studio.library.voices
        with warning_context() as context:
            keep_result(voices, voices.get(name), result, context)

    def voices(self) -> list[str]:
        """The names that `voice` accepts, with your own voices first."""
        return [voice.name for voice in list_voices(self._studio)]

    def pull(self, model: str) -> None:
        """Download a model. Only the default and the very small ones download without this."""
        models = self._studio.models
        models.pull(models.card(model)).wait()
