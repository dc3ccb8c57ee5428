"""The Python interface. These names are stable across releases; all others are internal."""

from studio.audio.clip import Audio
from studio.errors import StudioError
from studio.library.search import SearchHit
from studio.sdk.audio_files import encode, load, save
from studio.sdk.base import SpeakOptions, StudioWarning
from studio.sdk.listening import Listening
from studio.sdk.notes import Notes
from studio.sdk.projects import Projects
from studio.sdk.recordings import Recordings
from studio.sdk.speaking import Speaking
from studio.sdk.voices import Voices
from studio.tasks.file_results import FileResult
from studio.tasks.recordings.files import Edited
from studio.text.transcript import Segment, Transcript, Word
from studio.text.transcript.notes import MeetingNotes, NoteItem

__all__ = [
    "Audio",
    "Edited",
    "FileResult",
    "MeetingNotes",
    "NoteItem",
    "SearchHit",
    "Segment",
    "SpeakOptions",
    "SpeechStudio",
    "StudioError",
    "StudioWarning",
    "Transcript",
    "Word",
    "encode",
    "load",
    "save",
]


class SpeechStudio(Speaking, Listening, Notes, Recordings, Projects, Voices):
    """A studio inside your own program. Models load on first use and unload on `close`.

    It shares voices and presets with the page, and may be used from several threads at once.
    Every failure that is not a bug is a `StudioError`.
    """
