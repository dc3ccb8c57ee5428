"""Transcribing files and whole folders into files. A later run skips what is finished."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from studio.context import Context, Notice
from studio.errors import BadInput, BadTake, WorkerCrashed
from studio.files import atomic_write, protect_source
from studio.tasks.file_results import FileResult
from studio.tasks.listen import storing
from studio.tasks.listen.options import ListenOptions, set_up
from studio.tasks.listen.transcribe import Transcription, start_transcription
from studio.tasks.studio import Studio
from studio.text.transcript import export

_MEDIA = """3g2 3ga 3gp aac ac3 aif aifc aiff amr ape asf au avi awb caf dss dts flac flv gsm m2ts
    m4a m4b m4v mka mkv mov mp2 mp3 mp4 mpeg mpg mpga mts mxf oga ogg ogv opus qta ra rf64 sph spx
    ts vob w64 wav weba webm wma wmv wv"""
_TRANSCRIPTS = (".txt", ".srt", ".vtt", ".json", ".docx")
# The failures that may be one file's alone.
FILE_ERRORS = (BadInput, BadTake, WorkerCrashed)


@dataclass(frozen=True)
class Recording:
    path: Path
    # What its transcript is called below the output folder, without the extension.
    name: str


def find_recordings(paths: Sequence[Path], context: Context) -> list[Recording]:
    """The files given, and the audio and video below the folders given. No two share a name.

    A folder's tree is kept, and is put under the folder's own name if other paths come with it.
    """
    found, taken = [], set()
    for path in paths:
        if path.is_dir():
            under = f"{path.resolve().name or 'root'}/" if len(paths) > 1 else ""
            named = [(file, under + name) for file, name in _below(path, context)]
        else:
            named = [(path, path.stem)]
        for file, wanted in named:
            name, number = wanted, 1
            while name.casefold() in taken:
                name = f"{wanted}-{(number := number + 1)}"
            taken.add(name.casefold())
            found.append(Recording(file, name))
    return found


def _below(folder: Path, context: Context) -> Iterator[tuple[Path, str]]:
    """Hidden files and folders are passed over, and links to folders are not followed."""

    def unreadable(error: OSError) -> None:
        message = f"The folder {error.filename} was not read: {error.strerror}."
        context.notify(Notice("files_left_out", message))

    suffixes, others, is_empty = {f".{one}" for one in _MEDIA.split()}, Counter[str](), True
    for parent, folders, names in os.walk(folder, onerror=unreadable):
        context.check()
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
        others.update(file.suffix.lower() for file in files if file.suffix.lower() not in suffixes)
        media = [file for file in files if file.suffix.lower() in suffixes]
        stems = Counter(file.stem.casefold() for file in media)
        for file in media:
            # A number would move to another recording when the folder gains one.
            named = file if stems[file.stem.casefold()] > 1 else file.with_suffix("")
            is_empty = False
            yield file, named.relative_to(folder).as_posix()
    if kinds := sorted(kind or "no extension" for kind in others if kind not in _TRANSCRIPTS):
        message = f"Files of these kinds were not taken for recordings: {', '.join(kinds[:20])}."
        context.notify(Notice("files_left_out", message))
    if is_empty:
        raise BadInput(f"There are no audio or video files in {folder}. Check the path.")


@dataclass(frozen=True)
class BatchTranscriber:
    studio: Studio
    options: ListenOptions
    context: Context
    format: str = "txt"
    overwrite: bool = False
    # Also keep each transcript in the library, with its audio.
    store: bool = False
    # Called with each file and its finished transcription.
    on_done: Callable[[Path, Transcription], object] = lambda *_: None

    def check(self) -> None:
        """Refuse bad options, and download the model, before any one file is blamed for them."""
        set_up(
            self.studio,
            "transcribe",
            self.options,
            Context(self.context.report, None, self.context),
        )

    def into_folder(
        self, recordings: Sequence[Recording], folder: Path
    ) -> Iterator[tuple[Path, FileResult]]:
        if folder.exists() and not folder.is_dir():
            raise BadInput(f"{folder.name} is a file. Name a folder for the transcripts.")
        pairs = [(one.path, folder / f"{one.name}.{self.format}") for one in recordings]
        return self.into_files(pairs)

    def into_files(self, pairs: Sequence[tuple[Path, Path]]) -> Iterator[tuple[Path, FileResult]]:
        """Each recording with its result. One that fails does not stop the others."""
        for source, target in pairs:
            protect_source(source, source.name, target)
        self.check()
        for number, (source, target) in enumerate(pairs):
            share = number / len(pairs), (number + 1) / len(pairs)
            try:
                yield source, self._write(source, target, self.context.child(*share))
            except FILE_ERRORS as error:
                yield source, FileResult(target, "failed", str(error))

    def transcribe(self, source: Path, context: Context) -> Transcription:
        words = self.store or self.format != "txt"
        work = start_transcription(self.studio, source, self.options, context, words=words)
        work.collect()
        if self.store:
            storing.store(self.studio, source, self.options, work)
        self.on_done(source, work)
        return work

    def _write(self, source: Path, target: Path, context: Context) -> FileResult:
        if self._is_kept(target):
            return FileResult(target, "skipped")
        transcript = self.transcribe(source, context).transcript
        # Checked again, since the file may have been created during a long transcription.
        if self._is_kept(target):
            return FileResult(target, "skipped")
        with atomic_write(target) as temporary:
            temporary.write_bytes(export.content(transcript, self.format, source.stem))
        return FileResult(target, "written")

    def _is_kept(self, target: Path) -> bool:
        """A transcript that exists may hold the user's corrections."""
        return not self.overwrite and os.path.lexists(target)
