"""The SDK's methods for speech recognition and its vocabulary."""

import threading
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from studio.audio.clip import Audio
from studio.context import Context
from studio.sdk.base import AnyPath, StudioBase, warn_of, warning_context
from studio.tasks.file_results import FileResult
from studio.tasks.listen.batch import BatchTranscriber, find_recordings
from studio.tasks.listen.live import start_captions
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.remembering import remember_speaker
from studio.tasks.listen.transcribe import start_transcription
from studio.text.transcript import Transcript, export


class Listening(StudioBase):
    def transcribe(
        self,
        source: AnyPath | Audio,
        *,
        model: str = "auto",
        language: str = "",
        prompt: str = "",
        words: bool = False,
        verbatim: bool = False,
        track: int | None = None,
        speakers: int | Literal["auto"] | None = None,
    ) -> Transcript:
        """Transcribe a clip, or an audio or video file. `words` adds each word's times.

        `track` chooses among a file's audio tracks, counted from 1. With `speakers`, which is
        `auto` or how many people speak, each segment has its `speaker`. `verbatim` keeps fillers
        such as "um" in the text.
        """
        options = ListenOptions(
            model=model,
            language=language,
            prompt=prompt,
            track=track,
            speakers=speakers,
            verbatim=verbatim,
        )
        content = source if isinstance(source, Audio) else Path(source)
        with warning_context() as context:
            work = start_transcription(
                self._studio, content, options, context, words=words, known={}
            )
            return work.collect()

    def transcribe_folder(
        self,
        folder: AnyPath,
        out: AnyPath,
        *,
        format: Literal["txt", "srt", "vtt", "json", "docx"] = "txt",
        overwrite: bool = False,
        store: bool = False,
        model: str = "auto",
        language: str = "",
        prompt: str = "",
        verbatim: bool = False,
        speakers: int | Literal["auto"] | None = None,
    ) -> list[FileResult]:
        """Write a transcript for each recording below `folder`, in the same tree below `out`.

        One that exists is skipped unless `overwrite`. `store` also keeps each in the library.
        """
        options = ListenOptions(
            model=model, language=language, prompt=prompt, speakers=speakers, verbatim=verbatim
        )
        kind = export.format_of(Path(f"transcript.{format}"))
        with warning_context() as context:
            batch = BatchTranscriber(self._studio, options, context, kind, overwrite, store)
            results = batch.into_folder(find_recordings([Path(folder)], context), Path(out))
            return [result for _, result in results]

    def listen(
        self,
        chunks: Iterable[Audio],
        *,
        model: str = "auto",
        language: str = "",
        verbatim: bool = False,
    ) -> Iterator[str]:
        """Transcribe audio as it arrives, yielding final text. Join the pieces without spaces.

        `chunks` is read in another thread.
        """
        options = ListenOptions(model=model, language=language, verbatim=verbatim)
        context = Context(on_notice=partial(warn_of, stacklevel=1))
        captioner = start_captions(self._studio, options, context, save=False)
        failures: list[Exception] = []
        ended = threading.Event()

        def feed() -> None:
            try:
                for chunk in chunks:
                    if ended.is_set():
                        break
                    captioner.send(chunk)
            except Exception as error:
                failures.append(error)
            finally:
                captioner.finish()

        threading.Thread(target=feed, daemon=True).start()
        try:
            yield from (caption.final for caption in captioner if caption.final)
        finally:
            ended.set()
        if failures:
            raise failures[0]

    def remembered_speakers(self) -> list[str]:
        """The names that the page and the commands offer for speakers in new recordings."""
        return self._studio.library.remembered_speakers.names()

    def remember_speaker(self, transcript: str, speaker: str, name: str = "") -> None:
        """Store an embedding of a speaker in the stored transcript that has this id."""
        with warning_context() as context:
            remember_speaker(self._studio, transcript, speaker, context, name)

    def forget_speaker(self, name: str) -> None:
        self._studio.library.remembered_speakers.forget(name)

    def vocabulary(self) -> list[str]:
        """The names and terms that all speech recognition expects, newest first."""
        return self._studio.library.vocabulary.terms()

    def add_terms(self, *terms: str) -> None:
        self._studio.library.vocabulary.add(terms)

    def remove_terms(self, *terms: str) -> None:
        self._studio.library.vocabulary.remove(terms)

    def import_vocabulary(self, path: AnyPath) -> int:
        """Add the terms of a text or CSV file, and return how many were new."""
        return self._studio.library.vocabulary.import_file(Path(path)).n_new
