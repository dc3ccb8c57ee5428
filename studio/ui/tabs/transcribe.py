"""The Transcribe tab: a queue of files, and transcripts to play, correct and export."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from studio.audio.encode import write_audio
from studio.context import Context
from studio.errors import BadInput, Busy, NotFound
from studio.library.transcripts import StoredTranscript
from studio.tasks.listen import editing, file_queue, speakers, transcripts
from studio.tasks.listen.options import ListenOptions
from studio.tasks.projects.dub.pipeline import project_from_transcript, voice_over_outlook
from studio.tasks.recordings.export_job import discard_export
from studio.text.transcript import Segment, Word
from studio.text.transcript.segments import shown_words, uncertain_words
from studio.text.transcript.terms import corrected_terms
from studio.ui.dubbing import answer_dubbing
from studio.ui.editing import answer_editing
from studio.ui.jobs import job_view
from studio.ui.listening import answer_choices
from studio.ui.notes import answer_notes
from studio.ui.page import Page, Tab, html, script
from studio.ui.remembered_speakers import answer_remembered_speakers
from studio.ui.voice_picker import language_name

_Count = Annotated[int, Field(ge=0, lt=2**31)]
_Line = Annotated[str, Field(max_length=editing.MAX_LINE_CHARS)]
_Shown = list[editing.ShownLine]


def build(page: Page) -> None:
    html('<div id="transcribe-root"></div>')
    _answer_queue(page)
    _answer_transcripts(page)
    _answer_edits(page)
    _answer_jobs(page)
    answer_dubbing(page)
    answer_remembered_speakers(page)
    answer_editing(page)
    answer_notes(page)
    answer_choices(page, "transcribe")
    script("transcribe/tab")


def _answer_queue(page: Page) -> None:
    studio = page.studio

    def queue() -> list[dict[str, Any]]:
        return [
            {"id": file.id, "name": file.name, "job": job_view(file.job), "failure": file.failure}
            for file in file_queue.listed(studio)
        ]

    def add(
        upload: str, name: Annotated[str, Field(max_length=200)], options: ListenOptions
    ) -> str:
        with page.uploads.use_once(upload) as path:
            return file_queue.add(studio, path, name or "Untitled", options)

    def run_again(transcript: str, options: ListenOptions) -> str:
        return file_queue.run_again(studio, transcript, options)

    def retry(file: str, options: ListenOptions) -> None:
        file_queue.retry(studio, file, options)

    def remove(files: list[str]) -> None:
        file_queue.remove(studio, *files)

    page.answer("transcribe", queue, add, run_again, retry, remove)


def _answer_transcripts(page: Page) -> None:
    studio, stored = page.studio, page.studio.library.transcripts

    def listed(query: str, limit: _Count) -> list[dict[str, Any]]:
        return list(map(_summary, stored.search(query, limit)))

    def opened(transcript: str) -> dict[str, Any] | None:
        """The whole transcript for the editor, or None if it has been deleted."""
        try:
            found = stored.get(transcript)
        except NotFound:
            return None
        more = {"settings": found.settings, "recorded": found.recording is not None}
        whole, (undo, redo) = (
            stored.load(transcript),
            studio.library.transcript_edits.labels(transcript),
        )
        others = dict.fromkeys(line.language for line in whole.segments if line.language)
        spoken = dict.fromkeys(filter(None, map(language_name, [whole.language, *others])))
        lines = [_line(line, whole.language) for line in whole.segments]
        edited = {"lines": lines, "undo": undo, "redo": redo, "language": ", ".join(spoken)}
        fillers = [word for line in whole.segments for word in line.words if word.filler]
        hidden = sum(word.hidden for word in fillers)
        counts = {"hidden_fillers": hidden, "shown_fillers": len(fillers) - hidden}
        return _summary(found) | more | edited | counts

    def waveform(transcript: str) -> list[float]:
        recording = stored.get(transcript).recording
        return transcripts.waveform_peaks(recording) if recording else []

    def words(transcript: str, number: _Count) -> list[Word]:
        line = stored.line(transcript, number)
        return shown_words(line) if line and line.words else []

    def new_terms(before: _Line, after: _Line) -> list[str]:
        """The names and terms of a correction that are not yet in the vocabulary."""
        known = studio.library.vocabulary.terms()
        return [term for term in corrected_terms(before, after) if term not in known][:3]

    def speaker_clip(transcript: str, speaker: str) -> dict[str, str]:
        """Save a sample of the speaker as an upload, for the Voices tab to clone from."""
        recording = editing.recording_of(studio, transcript)
        audio = speakers.sample(recording, stored.load(transcript).segments, speaker)
        write_audio(path := studio.scratch.path(".upload"), [audio], "flac", audio.rate, tags={})
        return {"upload": path.stem, "name": f"{speaker} in {stored.get(transcript).title}"}

    def rename(transcript: str, title: str, seen: str) -> None:
        stored.rename(transcript, title, seen)

    def voice_overs(transcript: str) -> list[str]:
        return stored.voice_overs(transcript)

    def delete(transcript: str) -> None:
        stored.delete(transcript)
        discard_export(studio, transcript)

    page.answer("transcribe", rename, voice_overs, delete)
    page.answer("transcribe", listed, opened, waveform, words, new_terms, speaker_clip)


def _answer_edits(page: Page) -> None:
    studio = page.studio

    def correct(transcript: str, number: _Count, text: str, start: float, seen: list[str]) -> None:
        editing.correct(studio, transcript, number, text, start, seen)

    def reword(transcript: str, shown: _Shown, texts: dict[_Count, str]) -> None:
        with editing.if_unchanged(studio, transcript, shown):
            editing.reword(studio, transcript, texts)

    def split(transcript: str, shown: _Shown, number: _Count, before: str) -> None:
        with editing.if_unchanged(studio, transcript, shown):
            editing.split(studio, transcript, number, before)

    def join(transcript: str, shown: _Shown, number: _Count) -> None:
        with editing.if_unchanged(studio, transcript, shown):
            editing.join(studio, transcript, number)

    def assign(transcript: str, shown: _Shown, number: _Count, last: _Count, speaker: str) -> None:
        with editing.if_unchanged(studio, transcript, shown):
            editing.assign(studio, transcript, number, speaker, last)

    def rename_speaker(transcript: str, shown: _Shown, speaker: str, name: str) -> None:
        with editing.if_unchanged(studio, transcript, shown):
            editing.rename_speaker(studio, transcript, speaker, name)

    def show_fillers(transcript: str, shown: _Shown, wanted: bool) -> None:
        with editing.if_unchanged(studio, transcript, shown):
            editing.show_fillers(studio, transcript, wanted)

    def step(transcript: str, shown: _Shown, forward: bool) -> int | None:
        with editing.if_unchanged(studio, transcript, shown):
            return studio.library.transcript_edits.step(transcript, forward)

    page.answer(
        "transcribe", correct, reword, split, join, assign, rename_speaker, show_fillers, step
    )


def _answer_jobs(page: Page) -> None:
    """Background jobs on a transcript, which runs one at a time."""
    studio = page.studio

    def start(transcript: str, title: str, work: Callable[[Context], object]) -> None:
        if (
            job := studio.jobs.latest(key := editing.job_key(transcript))
        ) and job.state == "running":
            raise Busy(f"{job.title} is under way. Wait for that, or stop it.")
        studio.jobs.start(title, work, key)

    def find_speakers(transcript: str, shown: _Shown, speakers: str) -> None:
        with editing.if_unchanged(studio, transcript, shown):
            work = partial(editing.find_speakers, studio, transcript, speakers)
        start(transcript, "Finding the speakers", work)

    def voice_over(
        transcript: str, to: str, from_recording: bool, upload: str = "", name: str = ""
    ) -> None:
        outlook = voice_over_outlook(studio, transcript, to, from_recording)
        # Subtitles need no translator, and unless `to` says so they may be in any language.
        if missing := (to and outlook.voice) if upload else (outlook.voice or outlook.translator):
            raise BadInput(missing.message, missing.action)

        def work(context: Context) -> str:
            with page.uploads.use_once(upload) if upload else nullcontext() as path:
                subtitles = (path, name) if path else None
                return project_from_transcript(
                    studio, transcript, to, subtitles, context, from_recording=from_recording
                ).id

        start(transcript, "Making the voice-over's project", work)

    def working(transcript: str) -> dict[str, Any] | None:
        return job_view(studio.jobs.latest(editing.job_key(transcript)))

    page.answer("transcribe", find_speakers, voice_over, working)


def _line(line: Segment, main_language: str) -> dict[str, Any]:
    return {
        "text": line.text.strip(),
        "start": line.start_s,
        "end": line.end_s,
        "speaker": line.speaker,
        "language": "" if line.language in ("", main_language) else language_name(line.language),
        "uncertain": uncertain_words(line),
        "hesitates": any(word.hidden for word in line.words),
    }


def _summary(found: StoredTranscript) -> dict[str, Any]:
    return {
        "id": found.id,
        "title": found.title,
        "created": found.created,
        "seconds": found.seconds,
        "language": language_name(found.language),
        **found.notes,
    }


TAB = Tab("transcribe", "Transcribe", "Transcripts and subtitles from audio or video", build)
