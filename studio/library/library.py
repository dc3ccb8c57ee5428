"""Everything that one home holds, behind one object."""

from pathlib import Path

from studio.files import private_folder
from studio.library.deleting import finish_deleting
from studio.library.dictionary import Dictionary
from studio.library.projects import Projects
from studio.library.store import Store
from studio.library.takes import Takes
from studio.library.transcripts import Transcripts
from studio.library.voices import Voices


class Library:
    def __init__(self, home: Path) -> None:
        self.store = Store(home)
        # A home that the user made may be open to others, so each folder in it is closed.
        for name in ("voices", "presets"):
            private_folder(home / name)
        finish_deleting(home)
        self.voices = Voices(self.store)
        self.takes = Takes(self.store)
        self.transcripts = Transcripts(self.store)
        self.dictionary = Dictionary(self.store)
        self.projects = Projects(self.store)
