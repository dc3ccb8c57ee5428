"""A clone's extended results, the clips that they are learnt from, and unfinished learning."""

import io
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from pathlib import Path

import soundfile
from pydantic import BaseModel, ConfigDict, Field

from studio.audio.clip import Audio
from studio.errors import BadInput, NotFound
from studio.files import atomic_write, discard
from studio.library.store import Store, new_id


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Clip(_Frozen):
    """A few seconds of the speaker. Its id is a digest of its file."""

    id: str
    transcript: str
    seconds: float

    @classmethod
    def of(cls, wav: bytes, transcript: str, seconds: float) -> "Clip":
        return cls(id=_digest(wav), transcript=transcript, seconds=seconds)


class Result(_Frozen):
    """`seconds` is how much speech was used. `notes` say what was left out or not checked."""

    clips: tuple[Clip, ...] = ()
    seconds: float = 0.0
    notes: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        """Projects' takes are stored under this, so the way that it is made must never change."""
        return _digest("\n".join(f"{clip.id} {clip.transcript}" for clip in self.clips).encode())


class Upload(_Frozen):
    """A recording that has not been cut into clips yet. `name` is what the user calls it."""

    file: str
    name: str
    # The speaker to learn from, counted from 1. None means whoever matches the reference.
    speaker: int | None = None
    # The reference was cut from this recording at this time, so that identifies the speaker.
    reference_at_s: float | None = None


class Refinement(_Frozen):
    """Extended learning that is under way. `result` has the clips that are cut so far."""

    id: str = Field(default_factory=new_id)
    uploads: tuple[Upload, ...] = ()
    result: Result = Result()
    # Unless it is paused, it continues when the studio next starts.
    paused: bool = False
    failure: str = ""
    # Descriptions of the speakers in the first upload, if the user must choose one.
    speakers: tuple[str, ...] = ()


def wav_bytes(audio: Audio) -> bytes:
    # Encode in memory: on a full disk soundfile prints tracebacks instead of raising.
    soundfile.write(wav := io.BytesIO(), audio.samples, audio.rate, "PCM_16", format="WAV")
    return wav.getvalue()


class VoiceResults:
    """Every method takes a voice's id."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self, voice: str) -> list[Result]:
        """Oldest first."""
        with self._store.read() as db:
            query = "SELECT result FROM voice_results WHERE voice = ? ORDER BY rowid"
            return [Result.model_validate_json(row[0]) for row in db.execute(query, (voice,))]

    def get(self, voice: str, result: str) -> Result:
        for found in self.all(voice):
            if found.id == result:
                return found
        raise NotFound("That result has been deleted.")

    def add(self, voice: str, result: Result, *, keep_earlier: bool = False) -> None:
        """Store the newest result. Of the earlier ones, by default only that in use is kept."""
        with self._store.write() as db:
            db.execute(
                "DELETE FROM voice_results WHERE voice = :voice AND (id = :id"
                " OR (NOT :keep AND id != (SELECT result FROM voices WHERE id = :voice)))",
                {"voice": voice, "id": result.id, "keep": keep_earlier},
            )
            row = (voice, result.id, result.model_dump_json())
            db.execute("INSERT INTO voice_results VALUES (?, ?, ?)", row)

    def use(self, voice: str, result: str) -> None:
        """Make the voice speak with this result. An empty id means the quick result."""
        with self._store.write() as db:
            if result:
                self.get(voice, result)
            db.execute("UPDATE voices SET result = ? WHERE id = ?", (result, voice))

    def delete(self, voice: str, result: str) -> None:
        """A voice that was using it goes back to its quick result."""
        with self._store.write() as db:
            db.execute("DELETE FROM voice_results WHERE voice = ? AND id = ?", (voice, result))
            db.execute("UPDATE voices SET result = '' WHERE id = ? AND result = ?", (voice, result))
        self.sweep(voice)

    def refinement(self, voice: str) -> Refinement | None:
        with self._store.read() as db:
            query = "SELECT refinement FROM voice_refinements WHERE voice = ?"
            row = db.execute(query, (voice,)).fetchone()
        return Refinement.model_validate_json(row[0]) if row else None

    def begin(self, voice: str, refinement: Refinement) -> None:
        with self._store.write() as db:
            query = "INSERT OR IGNORE INTO voice_refinements VALUES (?, ?)"
            if not db.execute(query, (voice, refinement.model_dump_json())).rowcount:
                raise BadInput(
                    "This voice is already learning from other recordings. "
                    "Let that finish, or discard it, and then add these."
                )

    def update(self, voice: str, **changes: object) -> Refinement | None:
        """Change the refinement and return it. None if it has finished or been discarded."""
        with self._store.write() as db:
            if (old := self.refinement(voice)) is None:
                return None
            new = old.model_copy(update=changes)
            query = "UPDATE voice_refinements SET refinement = ? WHERE voice = ?"
            db.execute(query, (new.model_dump_json(), voice))
        return new

    def end(self, voice: str) -> None:
        with self._store.write() as db:
            db.execute("DELETE FROM voice_refinements WHERE voice = ?", (voice,))

    def write_clips(self, voice: str, wavs: Mapping[Clip, bytes]) -> None:
        """`sweep` deletes them again unless a result or the refinement lists them."""
        for clip, wav in wavs.items():
            with atomic_write(self.clip_path(voice, clip), keep_if_locked=False) as path:
                path.write_bytes(wav)

    def clip_path(self, voice: str, clip: Clip) -> Path:
        return self._folder(voice) / "clips" / f"{clip.id}.wav"

    def upload_path(self, voice: str, file: str) -> Path:
        return self._folder(voice) / "uploads" / file

    def sweep(self, voice: str) -> None:
        """Delete the clips, uploads and caches that no result and no refinement needs."""
        folder, refinement = self._folder(voice), self.refinement(voice)
        results = [*self.all(voice), *([refinement.result] if refinement else [])]
        clips = {f"{clip.id}.wav" for result in results for clip in result.clips}
        uploads = {upload.file for upload in refinement.uploads} if refinement else set()
        ids = {result.id for result in results}
        _discard(path for path in folder.glob("clips/*.wav") if path.name not in clips)
        _discard(path for path in folder.glob("uploads/*") if path.name not in uploads)
        _discard(path for path in folder.glob("results/*") if path.name not in ids)

    def _folder(self, voice: str) -> Path:
        return self._store.root / "voices" / voice


def _discard(paths: Iterable[Path]) -> None:
    for path in list(paths):
        discard(path, wait=False)


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()
