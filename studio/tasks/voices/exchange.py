"""A voice as one file: a ZIP of `voice.json` and, for a clone, `reference.wav`.

A clone with extended results also has `results.json` and `clips/ID.wav`. Importing reads only those
members, each within a size limit, into memory. No name in the file becomes a path, and what models
derived from the voice is made again here.
"""

import io
import zipfile
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile
from pydantic import Field, ValidationError

from studio.audio.clip import Audio
from studio.audio.window import MAX_S
from studio.catalog.toml_files import Strict
from studio.context import Notice
from studio.engines.base import MAX_CLIP_S, MAX_TRAINING_S
from studio.errors import BadInput, StorageError
from studio.files import atomic_write
from studio.library.voice_results import Clip, Result, wav_bytes
from studio.library.voices import Voice
from studio.settings import explain
from studio.tasks.studio import Studio
from studio.tasks.voices.clips import MAX_CLIP_CHARS, SHORTEST_S
from studio.tasks.voices.clone import MAX_CONSENT_CHARS
from studio.tasks.voices.collection import free_name, new_blend
from studio.tasks.voices.recording import MIN_SPEECH_S, RATE
from studio.tasks.voices.reference import MAX_TRANSCRIPT_CHARS

SUFFIX = ".voice"
LANGUAGE = r"^[a-z]{2,3}(-[A-Za-z]{2,4})?$"
_MANIFEST, _REFERENCE, _RESULTS = "voice.json", "reference.wav", "results.json"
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


class Results(Strict):
    """`in_use` is a position in `results`, or None for the quick result."""

    format: Literal[1]
    results: tuple[Result, ...] = Field(max_length=2)
    in_use: int | None = Field(ge=0, le=1)


@dataclass
class _Contents:
    manifest: Manifest
    reference: Audio | None = None
    results: list[Result] = field(default_factory=list)
    in_use: int | None = None
    wavs: dict[Clip, bytes] = field(default_factory=dict)


def export_voice(studio: Studio, voice: Voice, path: Path) -> None:
    voices = studio.library.voices
    if not voice.blend:
        # A missing recording is reported as that, and not as a failure to write.
        voices.reference(voice, "")
    values = {key: value for key, value in asdict(voice).items() if key in Manifest.model_fields}
    values["warnings"] = [notice.message for notice in voice.warnings]
    results = tuple(voices.results.all(voice.id))
    clips = {clip.id: voices.results.clip_path(voice.id, clip) for r in results for clip in r.clips}
    if missing := [file for file in clips.values() if not file.is_file()]:
        raise StorageError(
            f"A recording of '{voice.name}' is missing: {missing[0]}. "
            "Delete its extended result, and export it again."
        )
    with atomic_write(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(_MANIFEST, Manifest(format=1, **values).model_dump_json(indent=2))
        if not voice.blend:
            archive.write(voices.reference_path(voice), _REFERENCE)
        if results:
            in_use = next((at for at, one in enumerate(results) if one.id == voice.result), None)
            listed = Results(format=1, results=results, in_use=in_use)
            archive.writestr(_RESULTS, listed.model_dump_json(indent=2))
        for clip_id, file in clips.items():
            archive.write(file, f"clips/{clip_id}.wav")


def import_voice(studio: Studio, path: Path, name: str = "", called: str = "") -> Voice:
    """`name` overrides the voice's name in the file. `called` is the file's name in messages."""
    called, voices = called or path.name, studio.library.voices
    manifest = (contents := _read(path, called)).manifest
    name = free_name(studio, name or manifest.name)
    if manifest.blend:
        return voices.add(voices.with_former_id(new_blend(studio, name, manifest.blend)))
    if not manifest.consent.strip() or not manifest.transcript.strip():
        raise _unfit(called, "it lacks its consent record or its transcript")
    values = manifest.model_dump(exclude={"format", "name"})
    values["warnings"] = tuple(map(Notice.from_stored, manifest.warnings))
    voice = voices.add(voices.with_former_id(Voice(name, **values)), contents.reference)
    try:
        voices.results.write_clips(voice.id, contents.wavs)
        with studio.library.store.write():
            for at, result in enumerate(contents.results):
                voices.results.add(voice.id, result, keep_earlier=True)
                if at == contents.in_use:
                    voices.results.use(voice.id, result.id)
    except BaseException:
        voices.delete(voice)
        raise
    return voices.get(voice.id)


def _read(path: Path, called: str) -> _Contents:
    try:
        with zipfile.ZipFile(path) as archive:
            contents = _Contents(Manifest.model_validate_json(_member(archive, _MANIFEST)))
            if not contents.manifest.blend:
                contents.reference = read_reference(_member(archive, _REFERENCE))
                if _RESULTS in archive.namelist():
                    _read_results(archive, contents)
            return contents
    except OSError as error:
        raise BadInput(f"Could not open {called}: {error.strerror}. Check the path.") from error
    except ValidationError as error:
        raise _unfit(called, explain(error)) from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise _unfit(called, "it is another kind of file, or is damaged") from error
    except ValueError as error:
        raise _unfit(called, str(error)) from error


def _read_results(archive: zipfile.ZipFile, contents: _Contents) -> None:
    """Each clip's id and duration are worked out again, and its file is rewritten."""
    listed = Results.model_validate_json(_member(archive, _RESULTS))
    contents.in_use = listed.in_use
    for result in listed.results:
        clips, seconds = [], 0.0
        for stated in result.clips:
            if not 0 < len(stated.transcript) <= MAX_CLIP_CHARS:
                raise ValueError("a clip's transcript is empty or too long")
            audio = _read_wav(
                _member(archive, f"clips/{stated.id[:40]}.wav"), SHORTEST_S, MAX_CLIP_S
            )
            if (seconds := seconds + audio.seconds) > MAX_TRAINING_S:
                raise ValueError("it has more than ten minutes of speech")
            clips.append(Clip.of(wav := wav_bytes(audio), stated.transcript, audio.seconds))
            contents.wavs[clips[-1]] = wav
        used_s = result.seconds if 0 <= result.seconds <= seconds + MAX_S else seconds
        contents.results.append(Result(clips=tuple(clips), seconds=used_s, notes=result.notes))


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
    return _read_wav(data, MIN_SPEECH_S, MAX_S)


def _read_wav(data: bytes, least_s: float, most_s: float) -> Audio:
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
    if not least_s <= audio.seconds <= most_s or np.ptp(audio.samples) < 0.01:
        raise ValueError(f"its recording is not {least_s:g} to {most_s:g} s of sound")
    return audio


def _unfit(called: str, why: str) -> BadInput:
    return BadInput(f"{called} cannot be imported as a voice: {why}. Export it again.")
