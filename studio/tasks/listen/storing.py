"""Transcribing a queued file, and storing its text, its notices, its audio and the original."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from studio.audio.clip import Audio
from studio.audio.decode import decode_stream, open_container, open_file
from studio.audio.encode import write_audio
from studio.audio.video import picture_of
from studio.context import Context, Notice
from studio.engines.protocols.asr import RATE
from studio.errors import NotFound, StorageError
from studio.files import atomic_write
from studio.library.transcripts import Notes, Transcripts
from studio.library.waiting import WaitingFile
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import Transcription, start_transcription
from studio.tasks.studio import Studio

# The original is not kept if that would leave less than this free on the disk.
SPARE_DISK_MB = 1000


def transcribe_and_store(studio: Studio, file: WaitingFile, context: Context) -> None:
    """Transcribe a queued file and store it. A transcript from an interrupted run is reused."""
    transcripts, options = studio.library.transcripts, ListenOptions(**file.options)
    source = _source(transcripts, file) if file.again else studio.library.waiting.upload(file)
    try:
        transcripts.get(file.id)
    except NotFound:
        work = start_transcription(studio, source, options, context, words=True, name=file.name)
        work.collect()
        _store_text(studio, file, work)
    _store_media(studio, file, source, context)


def store(studio: Studio, source: Path, options: ListenOptions, work: Transcription) -> None:
    """Store a finished transcription, which has word times, of a file that was never queued."""
    file = WaitingFile(name=source.name, options=asdict(options))
    _store_text(studio, file, work)
    _store_media(studio, file, source, work.context)


def _store_text(studio: Studio, file: WaitingFile, work: Transcription) -> None:
    options = ListenOptions(**file.options)
    settings = work.plan.stored_settings | ({"track": options.track} if options.track else {})
    notes = Notes(notices=work.context.notices)
    if work.voice_matches:
        notes["likenesses"] = list(work.voice_matches.items())
    studio.library.transcripts.add(file.name, work.transcript, settings, notes, file.id)


def _store_media(studio: Studio, file: WaitingFile, source: Path, context: Context) -> None:
    transcripts, options = studio.library.transcripts, ListenOptions(**file.options)

    def chunks() -> Iterator[Audio]:
        for chunk in decode_stream(source, RATE, name=file.name, track=options.track):
            context.report(1.0, "Storing the audio")
            yield chunk

    # The user may delete the transcript meanwhile.
    with studio.scratch.file(".flac") as sound, suppress(NotFound):
        try:
            # Every browser can seek in FLAC, whatever the upload was.
            write_audio(sound, chunks(), "flac", RATE, tags={})
            transcripts.keep_recording(file.id, sound)
            if not file.again or source == transcripts.original(file.again):
                _keep_original(transcripts, file, source)
        except StorageError as error:
            message = f"The text was stored, but not all of its media. {error}"
            transcripts.add_notices(file.id, [Notice("not_stored", message)])


def _source(transcripts: Transcripts, file: WaitingFile) -> Path:
    """The best copy of the recording that is being transcribed again."""
    original = transcripts.original(file.again)
    if transcripts.original_bytes(file.again):
        return original
    return transcripts.get(file.again).recording or original


def _keep_original(transcripts: Transcripts, file: WaitingFile, source: Path) -> None:
    """Keep the upload as it is, since an edited recording is exported from it."""
    with open_file(source, file.name) as opened, open_container(opened) as container:
        picture = picture_of(container) is not None
        tracks = [one.metadata.get("title") or one.language for one in container.streams.audio]
    original = transcripts.original(file.id)
    if shutil.disk_usage(original.parent).free - source.stat().st_size < SPARE_DISK_MB * 10**6:
        message = (
            "The disk is nearly full, so the original file was not kept. The library has its "
            "sound as 16 kHz mono, without any video or other audio tracks."
        )
        transcripts.add_notices(file.id, [Notice("not_stored", message)])
        return
    with atomic_write(original) as copy:
        shutil.copyfile(source, copy)
    notes = Notes(picture=picture, tracks=[(name or "")[:40] for name in tracks])
    transcripts.annotate(file.id, notes)
