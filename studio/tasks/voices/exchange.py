"""A voice as one file: a ZIP of `voice.json` and, for a clone, `reference.wav`.

Importing reads those two members into memory and stores a new voice under a new id. No name in
the file becomes a path, and what models derived from the voice is made again here.
"""

import io
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile
from pydantic import Field, ValidationError

from studio.audio.clip import Audio
from studio.audio.window import MAX_S
from studio.catalog.toml_files import Strict
from studio.context import Notice
from studio.errors import BadInput
from studio.files import atomic_write
from studio.library.voices import Voice
from studio.settings import explain
from studio.tasks.studio import Studio
from studio.tasks.voices.clone import MAX_CONSENT_CHARS
from studio.tasks.voices.collection import blend, free_name
from studio.tasks.voices.reference import MAX_TRANSCRIPT_CHARS, MIN_SPEECH_S, RATE

SUFFIX = ".voice"
LANGUAGE = r"^[a-z]{2,3}(-[A-Za-z]{2,4})?$"
_MANIFEST, _REFERENCE = "voice.json", "reference.wav"
_MAX_MEMBER_BYTES = 1_000_000


class Manifest(Strict):
    format: Literal[1]
    name: str
    language: str = Field(pattern=LANGUAGE)
    transcript: str = Field(max_length=MAX_TRANSCRIPT_CHARS)
    consent: str = Field(max_length=MAX_CONSENT_CHARS)
    consented_at: str = Field(max_length=40)
    blend: dict[str, float]
    warnings: tuple[str, ...] = Field(max_length=20)


def export_voice(studio: Studio, voice: Voice, path: Path) -> None:
    if not voice.blend:
        # A missing recording is reported as that, and not as a failure to write.
        studio.library.voices.reference(voice, "")
    values = {key: value for key, value in asdict(voice).items() if key in Manifest.model_fields}
    values["warnings"] = [notice.message for notice in voice.warnings]
    with atomic_write(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(_MANIFEST, Manifest(format=1, **values).model_dump_json(indent=2))
        if not voice.blend:
            archive.write(studio.library.voices.reference_path(voice), _REFERENCE)


def import_voice(studio: Studio, path: Path, name: str = "", called: str = "") -> Voice:
    """`name` overrides the voice's name in the file. `called` is the file's name in messages."""
    called = called or path.name
    manifest, audio = _read(path, called)
    name = free_name(studio, name or manifest.name)
    if manifest.blend:
        return blend(studio, name, manifest.blend)
    if not manifest.consent.strip() or not manifest.transcript.strip():
        raise _unfit(called, "it lacks its consent record or its transcript")
    values = manifest.model_dump(exclude={"format", "name"})
    values["warnings"] = tuple(map(Notice.from_stored, manifest.warnings))
    return studio.library.voices.add(Voice(name, **values), audio)


def _read(path: Path, called: str) -> tuple[Manifest, Audio | None]:
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = Manifest.model_validate_json(_member(archive, _MANIFEST))
            return manifest, None if manifest.blend else read_reference(
                _member(archive, _REFERENCE)
            )
    except OSError as error:
        raise BadInput(f"Could not open {called}: {error.strerror}. Check the path.") from error
    except ValidationError as error:
        raise _unfit(called, explain(error)) from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise _unfit(called, "it is another kind of file, or is damaged") from error
    except ValueError as error:
        raise _unfit(called, str(error)) from error


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if name not in archive.namelist():
        raise ValueError(f"it has no {name}")
    info = archive.getinfo(name)
    # Other methods unpack without a bound on one read, and a stated size may be false.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"its {name} uses an unsupported compression method")
    if info.file_size > _MAX_MEMBER_BYTES:
        raise ValueError(f"its {name} is too large")
    with archive.open(info) as member:
        return member.read(_MAX_MEMBER_BYTES)


def read_reference(data: bytes) -> Audio:
    """Raises `ValueError` or `RuntimeError` unless it is a WAV file as the studio writes them."""
    with soundfile.SoundFile(io.BytesIO(data)) as file:
        if (file.format, file.subtype, file.samplerate, file.channels) != (
            "WAV",
            "PCM_16",
            RATE,
            1,
        ):
            raise ValueError(f"its recording is not 16-bit mono WAV at {RATE} Hz")
        audio = Audio(file.read(dtype="float32"), RATE)
    if not MIN_SPEECH_S <= audio.seconds <= MAX_S or np.ptp(audio.samples) < 0.01:
        raise ValueError(f"its recording is not {MIN_SPEECH_S:g} to {MAX_S:g} s of sound")
    return audio


def _unfit(called: str, why: str) -> BadInput:
    return BadInput(f"{called} cannot be imported as a voice: {why}. Export it again.")
