"""Writing an edited recording as audio or video, and its transcript on the new clock."""

from collections.abc import Sequence
from pathlib import Path

from studio.audio import encode, video
from studio.audio.edit import picture, write
from studio.audio.edit.track import Track
from studio.context import Context, Notice
from studio.errors import BadInput
from studio.files import atomic_write, protect_source
from studio.library.sound_edits import Edits
from studio.tasks.projects import exporting
from studio.tasks.projects.exporting import DEFAULT_ENCODING, LOUDNESS, Encoding
from studio.tasks.recordings import rendering
from studio.tasks.recordings.recording import Recording
from studio.text.transcript import export as transcript_export


def is_video(out: Path) -> bool:
    return out.suffix.lower().lstrip(".") in video.KINDS


def media_type(out: Path) -> str:
    return video.kind_of(out).media_type if is_video(out) else exporting.media_type(out)


def check_targets(
    track: Track,
    out: Path,
    texts: Sequence[Path] = (),
    loudness: float = LOUDNESS,
    encoding: Encoding = DEFAULT_ENCODING,
) -> None:
    """Check the outputs first, so that they cannot fail after long work."""
    exporting.check_targets(None, None, loudness)
    protect_source(track.path, track.name, out, *texts)
    for path in (out, *texts):
        if path.is_dir():
            raise BadInput(f"{path} is a folder. Name a file to write.")
    for path in texts:
        transcript_export.format_of(path)
    if not is_video(out):
        encode.check_encoding(encode.format_of(out), encoding.rate, encoding.kbps)
    elif not track.has_picture:
        raise BadInput(
            f"{track.name} has no picture. Choose an audio format, such as .mp3 or .wav."
        )
    elif encoding != DEFAULT_ENCODING:
        raise BadInput("A video's sample rate and bit rate cannot be set. Leave them out.")


def export(
    recording: Recording,
    edits: Edits,
    out: Path,
    *,
    texts: Sequence[Path] = (),
    loudness: float = LOUDNESS,
    encoding: Encoding = DEFAULT_ENCODING,
    context: Context,
) -> float:
    """Returns the new length. Each file's suffix decides its format.

    `texts` get the transcript or its subtitles. `loudness` applies only if the edits level it.
    """
    track, clock = recording.track, recording.clock(edits)
    check_targets(track, out, texts, loudness, encoding)
    if not clock.kept or 0 < len(recording.words) == len(recording.cut_words(edits)):
        raise BadInput("Every word is cut, so there is nothing to export. Restore some words.")
    format = "" if is_video(out) else encode.format_of(out)
    is_lossy = not format or bool(encode.FORMATS[format].bit_rate)
    ceiling_db = exporting.LOSSY_CEILING_DB if is_lossy else exporting.CEILING_DB
    sound = rendering.render(recording, edits, clock, loudness, ceiling_db, context)
    with write.made_ahead(sound) as blocks:
        if format:
            write.write_sound(out, blocks, track, format, encoding.rate, encoding.kbps)
        else:
            picture.write_video(out, track, blocks, clock, context)
    if (n_channels := write.n_channels_in(format, track)) < track.n_channels:
        message = (
            f"The {track.n_channels} channels of {track.name} were mixed down to {n_channels}. "
            "Export WAV to keep them all."
        )
        context.notify(Notice("channels_mixed", message))
    if edits.denoise and not any(
        one.audible for one in rendering.measure(recording, context).noises
    ):
        context.notify(Notice("no_noise", f"{track.name} has too little steady noise to reduce."))
    for path in texts:
        kind, transcript = transcript_export.format_of(path), recording.edited_transcript(edits)
        with atomic_write(path) as temporary:
            temporary.write_bytes(transcript_export.content(transcript, kind, out.stem))
    return clock.seconds
