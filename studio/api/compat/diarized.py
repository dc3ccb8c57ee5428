"""OpenAI's `diarized_json`: its samples of known speakers, and its segments."""

import base64
from collections.abc import Sequence
from itertools import islice
from string import ascii_uppercase
from typing import Any

from studio.audio.clip import Audio
from studio.audio.decode import decode_stream
from studio.engines.protocols.asr import RATE
from studio.errors import BadInput
from studio.files import atomic_write
from studio.library.scratch import Scratch
from studio.tasks.listen.speakers import MAX_SPEAKERS
from studio.tasks.listen.transcribe import Transcription
from studio.text.transcript.speakers import speakers_of, tidy_name

_SAMPLE_S = 10


def known_speakers(scratch: Scratch, names: Sequence[str], urls: Sequence[str]) -> dict[str, Audio]:
    """The caller's samples. The library's voices are not matched, so their names stay private."""
    names = list(map(tidy_name, names))
    if not len(set(names)) == len(names) == len(urls) <= MAX_SPEAKERS:
        raise BadInput(
            "Give one of `known_speaker_references` for each of `known_speaker_names`, "
            f"which must all differ, and at most {MAX_SPEAKERS}."
        )
    return {name: _sample(scratch, name, url) for name, url in zip(names, urls, strict=True)}


def _sample(scratch: Scratch, name: str, url: str) -> Audio:
    kind, _, encoded = url.partition(";base64,")
    try:
        data = base64.b64decode(encoded) if kind.startswith("data:") else b""
    except ValueError:
        data = b""
    if not data:
        raise BadInput(f"The sample of {name} must be a URL like data:audio/wav;base64,UklGR...")
    with scratch.file() as path:
        with atomic_write(path) as temporary:
            temporary.write_bytes(data)
        seconds = islice(decode_stream(path, RATE, name=f"The sample of {name}"), _SAMPLE_S)
        return Audio.join([Audio.silence(0, RATE), *seconds])


def diarized_segments(work: Transcription, known: Sequence[str]) -> list[dict[str, Any]]:
    """Unknown speakers are labelled A, B and so on."""
    lines = [line for line in work.transcript.segments if line.text]
    letters = (a + b for a in ("", *ascii_uppercase) for b in ascii_uppercase if a + b not in known)
    names = {who: work.voice_matches.get(who) or next(letters) for who in speakers_of(lines)}
    return [
        {
            "type": "transcript.text.segment",
            "id": f"seg_{number}",
            "start": line.start_s,
            "end": line.end_s,
            "text": line.text,
            "speaker": names[line.speaker],
        }
        for number, line in enumerate(lines)
    ]
