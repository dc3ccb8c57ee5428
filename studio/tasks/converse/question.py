"""Building a chat turn for the chosen model from typed text, speech and attachments."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from studio.audio.clip import Audio
from studio.audio.decode import decode_stream
from studio.engines.protocols.asr import RATE
from studio.engines.protocols.chat import Media, Turn
from studio.errors import BadInput, TooLarge
from studio.tasks.converse.media import has_sound, media_type
from studio.tasks.converse.route import Route

MAX_ATTACHMENTS = 8
MAX_SPEECH_S = 120
# An omni model gets all of a conversation's audio and media again with every question.
MAX_RECORDING_S = 600
MAX_MEDIA_MB = 50
_ABOUT_A_RECORDING = "Sum up what is said in the recording."
_ABOUT_MEDIA = "Describe what you see."

# Transcribes a clip or a file. The second argument is its name in messages.
Transcribe = Callable[[Path | Audio, str], str]


@dataclass(frozen=True)
class Attachment:
    path: Path
    name: str


@dataclass(frozen=True)
class Question:
    """`speech` is a spoken question. `attachments` are the files that it asks about."""

    text: str = ""
    speech: Audio | None = None
    attachments: tuple[Attachment, ...] = ()

    def check(self, max_chars: int) -> None:
        if not (self.text.strip() or self.speech or self.attachments):
            raise BadInput("Nothing to answer: type or say a question, or attach a recording.")
        if len(self.text) > max_chars:
            raise TooLarge(f"The question is over {max_chars:,} characters. Shorten it.")
        if len(self.attachments) > MAX_ATTACHMENTS:
            raise TooLarge(f"A question takes at most {MAX_ATTACHMENTS} files. Attach fewer.")
        if self.speech and self.speech.seconds > MAX_SPEECH_S:
            raise TooLarge(
                f"A spoken question may last {MAX_SPEECH_S} s. Attach longer recordings as files."
            )


@dataclass(frozen=True)
class QuestionTranscript:
    """The transcript of a spoken question."""

    text: str


def spoken_words(speech: Audio, transcribe: Transcribe) -> str:
    if not (words := transcribe(speech, "the question")):
        raise BadInput("No speech was heard. Check the microphone and ask again.")
    return words


def text_turn(
    asked: str, attachments: tuple[Attachment, ...], route: Route, transcribe: Transcribe
) -> Turn:
    """A turn for a text-only model. Audio and video attachments become their transcripts."""
    for attachment in attachments:
        if media_type(attachment.path, attachment.name).startswith("image/"):
            raise _cannot_see(route, attachment)
    quoted = [_quoted(transcribe(file.path, file.name), file.name) for file in attachments]
    return Turn("user", "\n\n".join([*quoted, asked or _ABOUT_A_RECORDING]))


def as_text(turn: Turn, transcribe: Transcribe) -> Turn:
    """Convert an earlier turn to text, after switching from an omni model to a text-only one."""
    sounds = [*(media.sound for media in turn.media if media.sound), *turn.audio]
    quoted = [_quoted(transcribe(audio, "earlier audio"), "earlier audio") for audio in sounds]
    unseen = [f"(An attached {media.kind}, which you cannot see.)" for media in turn.media]
    return Turn(turn.role, "\n\n".join([*quoted, *unseen, turn.text]).strip())


def omni_turn(question: Question, route: Route) -> Turn:
    audio, media = [], []
    for attachment in question.attachments:
        mime = media_type(attachment.path, attachment.name)
        if route.takes(mime.partition("/")[0]):
            contents = _contents(attachment)
            sounds = mime.startswith("video/") and has_sound(attachment.path, attachment.name)
            media.append(Media(contents, mime, _recording(attachment) if sounds else None))
        elif mime.startswith("image/"):
            raise _cannot_see(route, attachment)
        else:
            audio.append(_recording(attachment))
    text = question.text.strip()
    if question.speech:
        audio.append(question.speech)
    elif not text:
        text = _ABOUT_MEDIA if media else _ABOUT_A_RECORDING
    return Turn("user", text, tuple(audio), tuple(media))


def _quoted(words: str, name: str) -> str:
    if not words:
        return f"The recording ({name}) holds no speech."
    return f'Transcript of the recording ({name}):\n"{words}"'


def _cannot_see(route: Route, attachment: Attachment) -> BadInput:
    return BadInput(
        f"{route.name} does not accept images, so {attachment.name} cannot be used. "
        "Remove it, or choose an omni model that takes images."
    )


def _contents(attachment: Attachment) -> bytes:
    if attachment.path.stat().st_size > MAX_MEDIA_MB * 10**6:
        raise TooLarge(f"{attachment.name} is over {MAX_MEDIA_MB} MB. Attach a smaller file.")
    return attachment.path.read_bytes()


def _recording(attachment: Attachment) -> Audio:
    parts, seconds = [Audio.silence(0, RATE)], 0.0
    for part in decode_stream(attachment.path, RATE, name=attachment.name):
        if (seconds := seconds + part.seconds) > MAX_RECORDING_S:
            raise TooLarge(
                f"{attachment.name} is over {MAX_RECORDING_S // 60} minutes, the limit for a model "
                "that takes audio input. Attach a part, or choose a chat model."
            )
        parts.append(part)
    return Audio.join(parts)
