"""A clone's results: listing them, hearing them, and choosing the one that it speaks with."""

from dataclasses import dataclass, replace
from pathlib import Path
from zlib import crc32

from studio.audio.encode import write_audio
from studio.context import Context, Notice
from studio.errors import BadInput
from studio.library.voices import Voice, Voices
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.plan import plan_speech
from studio.tasks.speak.speech import speak_plan
from studio.tasks.studio import Studio
from studio.tasks.voices.recording import duration_text
from studio.tasks.voices.refine import refining_model


@dataclass(frozen=True)
class Listed:
    """`name` is quick, extended, or previous: the extended result before the newest."""

    name: str
    id: str
    seconds: float
    in_use: bool
    notes: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        return f"From {duration_text(self.seconds)} of speech"


def list_results(voices: Voices, voice: Voice) -> list[Listed]:
    """The quick result first, and the newest last."""
    if voice.blend:
        raise BadInput(f"'{voice.name}' is a blend, which is not learnt and has no results.")
    stored = voices.results.all(voice.id)
    names = ["previous", "extended"][2 - len(stored) :]
    return [Listed("quick", "", voice.seconds, not voice.result)] + [
        Listed(name, result.id, result.seconds, voice.result == result.id, result.notes)
        for name, result in zip(names, stored, strict=True)
    ]


def find_result(voices: Voices, voice: Voice, name: str) -> Listed:
    """Find a version of the clone by its name (quick, extended or previous) or its id."""
    listed = list_results(voices, voice)
    for result in listed:
        if name.casefold() in (result.name, result.id):
            return result
    choices = ", ".join(result.name for result in listed)
    raise BadInput(f"'{voice.name}' has no result '{name[:40]}'. It has: {choices}.")


def keep_result(voices: Voices, voice: Voice, name: str, context: Context) -> Listed:
    """Make the voice speak with this result. The others stay, so the choice can be undone."""
    result = find_result(voices, voice, name)
    voices.results.use(voice.id, result.id)
    if not result.in_use:
        context.notify(*switching_notice(voices, voice))
    return result


def switching_notice(voices: Voices, voice: Voice) -> list[Notice]:
    if not (titles := voices.projects_using(voice.id, with_takes=True)):
        return []
    message = (
        f"After a switch, the lines in this voice need rendering again in “{'”, “'.join(titles)}”. "
        "Switching back restores their takes."
    )
    return [Notice("projects_need_rendering", message)]


def delete_result(voices: Voices, voice: Voice, name: str) -> None:
    """Delete an extended result, with the recordings that no other result uses."""
    if not (result := find_result(voices, voice, name)).id:
        raise BadInput("The quick result cannot be deleted, except with the whole voice.")
    if voices.results.refinement(voice.id):
        raise BadInput(f"'{voice.name}' has unfinished learning. Finish or discard that first.")
    voices.results.delete(voice.id, result.id)


def sample(studio: Studio, voice: Voice, name: str, context: Context, text: str = "") -> Path:
    """A result reading `text`, or else the reference's words. The file is cached."""
    voices, text = studio.library.voices, text.strip() or voice.transcript
    result = find_result(voices, voice, name)
    card = refining_model(studio.models, context)
    folder = voices.cache_dir(voice, card.id, result.id)
    path = folder / f"preview-{crc32(text.encode(errors='replace')):08x}.wav"
    if not path.exists():
        plan = plan_speech(studio, SpeechOptions(voice=voice.id, model=card.id), text)
        plan = replace(plan, voice=replace(plan.voice, own=replace(voice, result=result.id)))
        speech = speak_plan(studio, plan, context, whole=True)
        write_audio(path, speech, "wav", speech.rate)
    return path
