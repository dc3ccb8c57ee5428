"""Everything that one home holds, behind one object."""

from pathlib import Path

from studio.library.dictionary import Dictionary
from studio.library.store import Store
from studio.library.takes import Takes
from studio.library.transcripts import Transcripts
from studio.library.voices import Voices


class Library:
    def __init__(self, home: Path) -> None:
        self.store = Store(home)
        self.voices = Voices(self.store)
        self.takes = Takes(self.store)
        self.transcripts = Transcripts(self.store)
        self.dictionary = Dictionary(self.store)
