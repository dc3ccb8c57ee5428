"""One object that gives access to everything stored in a home folder."""

from pathlib import Path

from studio.errors import StorageError
from studio.files import private_folder
from studio.library.consents import Consents
from studio.library.deleting import finish_deleting
from studio.library.dictionary import Dictionary
from studio.library.meeting_notes import StoredNotes
from studio.library.project_records import ProjectRecords
from studio.library.projects import Projects
from studio.library.remembered_speakers import RememberedSpeakers
from studio.library.search import Search
from studio.library.sound_edits import SoundEdits
from studio.library.store import Store
from studio.library.takes import Takes
from studio.library.transcript_edits import TranscriptEdits
from studio.library.transcripts import Transcripts
from studio.library.vocabulary import Vocabulary
from studio.library.voices import Voices
from studio.library.waiting import WaitingFiles


class Library:
    def __init__(self, home: Path) -> None:
        _refuse_if_emptied(home)
        self.store = Store(home)
        # A home folder that the user created may be readable by others, so restrict its subfolders.
        for name in ("voices", "presets"):
            private_folder(home / name)
        finish_deleting(home)
        self.voices = Voices(self.store)
        self.consents = Consents(home)
        self.takes = Takes(self.store)
        self.transcripts = Transcripts(self.store)
        self.transcript_edits = TranscriptEdits(self.store)
        self.sound_edits = SoundEdits(self.store, self.transcript_edits)
        self.search = Search(self.store)
        self.notes = StoredNotes(self.store, self.transcripts)
        self.remembered_speakers = RememberedSpeakers(self.store)
        self.waiting = WaitingFiles(home)
        self.project_records = ProjectRecords(self.store)
        self.dictionary = Dictionary(self.store)
        self.vocabulary = Vocabulary(self.store)
        self.projects = Projects(self.store)


def _refuse_if_emptied(home: Path) -> None:
    """Refuse a database truncated to zero bytes, which SQLite would treat as a new one."""
    path, folders = home / "library.db", ("takes", "projects", "recordings", "voices")
    emptied = path.is_file() and not path.stat().st_size
    if emptied and any(any(home.glob(f"{name}/[!.]*")) for name in folders):
        raise StorageError(
            f"The library {path} is empty, although there are recordings beside it. "
            "Restore it from a backup, or move it aside to start an empty library."
        )
