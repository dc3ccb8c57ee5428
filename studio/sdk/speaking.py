"""The SDK's methods for speech and pronunciation."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Unpack

from studio.audio.clip import Audio
from studio.sdk.base import AnyPath, SpeakOptions, StudioBase, warning_context
from studio.tasks.file_results import FileResult
from studio.tasks.perform.performance import perform_source
from studio.tasks.projects.pronouncing import find_project, names_in_book
from studio.tasks.speak.batch import Batch, BatchOptions
from studio.tasks.speak.incremental import IncrementalSpeech
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.phonemes import text_phonemes
from studio.tasks.speak.speech import speak


class Speaking(StudioBase):
    def speak(self, text: str, **options: Unpack[SpeakOptions]) -> Audio:
        with warning_context() as context:
            return Audio.join(
                speak(self._studio, SpeechOptions(**options), text, context, whole=True)
            )

    def stream(self, text: str | Iterable[str], **options: Unpack[SpeakOptions]) -> Iterator[Audio]:
        """Yield speech as it is made. Closing the iterator stops the work.

        An iterable, such as a chat model's tokens, is read in another thread. Its items are joined
        as they are, and each sentence is spoken as soon as it is complete.
        """
        with warning_context() as context:
            if isinstance(text, str):
                yield from speak(self._studio, SpeechOptions(**options), text, context)
            else:
                yield from IncrementalSpeech(self._studio, SpeechOptions(**options), text, context)

    def speak_batch(
        self,
        table: AnyPath,
        out: AnyPath,
        *,
        format: str | None = None,
        rate: int | None = None,
        overwrite: bool = False,
        **options: Unpack[SpeakOptions],
    ) -> list[FileResult]:
        """Make a file in the folder `out` for each row of a table, as `say --batch` does."""
        speech, wanted = SpeechOptions(**options), BatchOptions(format, rate, overwrite)
        with warning_context() as context:
            return list(Batch(self._studio, Path(table), Path(out), speech, wanted, context))

    def perform(
        self, clip: AnyPath | Audio, *, voice: str = "", text: str = "", language: str = ""
    ) -> Audio:
        """The clip's words in a Kokoro voice, blend or clone, with its timing, stress and melody.

        The result is as long as the clip. `text` gives the words, in place of a transcription.
        """
        source = clip if isinstance(clip, Audio) else Path(clip)
        options = SpeechOptions(voice=voice, language=language)
        with warning_context() as context:
            return perform_source(self._studio, source, options, text, context).audio

    def phonemes(self, text: str, **options: Unpack[SpeakOptions]) -> str:
        """What Kokoro or Piper would be given for this text, with spaces between words."""
        with warning_context() as context:
            return " ".join(text_phonemes(self._studio, SpeechOptions(**options), text, context))

    def pronounce(
        self, written: str, spoken: str, *, match_case: bool | None = None, project: str = ""
    ) -> None:
        """Add a dictionary entry. `spoken` is a respelling, or phonemes between slashes.

        By default it matches case only for a name that is also a common word. `project` is the
        title or id of the one project that it applies to.
        """
        project_id = find_project(self._studio, project).id if project else ""
        self._studio.library.dictionary.put(written, spoken, match_case, project_id)

    def names(self, project: str) -> dict[str, int]:
        """The names and rare words of the project with this title or id, most frequent first."""
        found = names_in_book(self._studio, find_project(self._studio, project).id)
        return {name.written: name.count for name in found}

    def import_dictionary(self, path: AnyPath) -> int:
        """Add the entries of a CSV or TSV file, and return how many it had."""
        return self._studio.library.dictionary.import_file(Path(path)).count

    def export_dictionary(self, path: AnyPath) -> None:
        self._studio.library.dictionary.export_file(Path(path))
