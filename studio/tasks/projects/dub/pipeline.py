"""Giving a video a new voice in one go, as `dub` does."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from studio.audio import video
from studio.audio.decode import decode_stream
from studio.audio.encode import write_audio
from studio.audio.video import Video
from studio.documents.script import Script
from studio.engines.protocols.asr import RATE, Source
from studio.errors import BadInput, ModelUnavailable
from studio.jobs import OnProgress
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.speakers import Diarisation, speaker_count
from studio.tasks.listen.transcribe import Transcription
from studio.tasks.projects import editing, rendering
from studio.tasks.projects.casting import cast_voices, narrating
from studio.tasks.projects.dub import scripting
from studio.tasks.projects.dub.mixing import Mix, export_video
from studio.tasks.projects.dub.scripting import Words
from studio.tasks.projects.dub.translating import Translator
from studio.tasks.projects.narration import flags, proofed_as_a_take
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.studio import Studio
from studio.text.language.codes import language_code
from studio.text.transcript import Transcript


@dataclass(frozen=True)
class DubOptions:
    # What to say, and its name in messages. Without them the video is transcribed.
    subtitles: tuple[Path, str] | None = None
    # The language to speak: translated into, or the one that the subtitles are in.
    to: str = ""
    # The language spoken in the video.
    language: str = ""
    # `auto` or a number. None finds them unless there are subtitles, or one voice for all.
    speakers: int | str | None = None
    # The model that transcribes.
    listener: str = ""
    # Its voice is that of every speaker whom `cast` leaves out.
    speech: SpeechOptions = field(default_factory=SpeechOptions)
    cast: Mapping[str, str] = field(default_factory=dict)
    mix: Mix = field(default_factory=Mix)


def dub_file(
    studio: Studio,
    source: Video,
    out: Path,
    options: DubOptions,
    on_progress: OnProgress,
    *,
    keep: bool = False,
) -> list[str]:
    """Returns notices. With `keep` the project stays, so a second run makes only what changed."""
    video.check(source, out)
    if options.subtitles and out.resolve() == options.subtitles[0].resolve():
        raise BadInput("That would overwrite the subtitles. Name another file to write.")
    if options.speakers is not None:
        speaker_count(options.speakers)
    words = (_read if options.subtitles else _heard)(studio, source, options, on_progress)
    speech = replace(options.speech, language=options.speech.language or words.language)
    script = words.script(PurePath(source.name).stem)
    chosen = _cast(studio, source, words, speech, options.cast)
    cast, shared = chosen | dict(options.cast), [] if speech.voice else scripting.sharing(chosen)
    key = ascii(f"dub {source.path.resolve()}") if keep else None
    with _project(studio, script, proofed_as_a_take(studio, speech), cast, key) as project_id:
        made = rendering.render(studio, project_id).wait(on_progress)
        mixed = export_video(studio, project_id, source, out, options.mix, on_progress)
        mixed += flags(studio, studio.library.projects.get(project_id))
    return list(dict.fromkeys([*words.notices, *shared, *made, *mixed]))


def _read(studio: Studio, source: Video, options: DubOptions, on_progress: OnProgress) -> Words:
    assert options.subtitles
    language = language_code(options.to or options.language)
    words = scripting.from_subtitles(studio, *options.subtitles, language, list(options.cast))
    if options.speakers is None:
        return words
    search, heard = Diarisation(studio, options.speakers, {}), Transcript(words.segments())
    seconds = heard.segments[-1].end_s
    for step in search.run(
        Source(source.path.absolute(), source.name, seconds, source.track), heard
    ):
        on_progress(step.fraction, step.message)
    words = replace(words, notices=(*words.notices, *search.notices))
    return words.said_by(search.transcript.segments)


def _heard(studio: Studio, source: Video, options: DubOptions, on_progress: OnProgress) -> Words:
    to, speakers, notices = language_code(options.to), options.speakers, []
    needless = to in ("", "en", language_code(options.language))
    translator = None if needless else Translator(studio, to)
    if speakers is None and (options.cast or not options.speech.voice):
        try:
            Diarisation(studio, speakers := "auto")
        except ModelUnavailable as error:
            speakers, notices = None, [f"One voice speaks for everyone. {error}"]
    listening = ListenOptions(
        model=options.listener,
        language=options.language,
        translate=to == "en" and language_code(options.language) != "en",
        track=source.track,
        speakers=speakers,
    )
    work = Transcription(studio, source.path, listening, words=True, name=source.name, known={})
    usual = f"Listening to {source.name}"
    transcript = work.collect(lambda fraction, doing: on_progress(fraction, doing or usual))
    others = scripting.mixture(transcript)
    notices += [*work.notices, *(() if to else others)]
    words = scripting.from_transcript(transcript, source.name, to == "en", *notices)
    if translator and (others or to != words.language):
        return scripting.translated(words, translator, to, on_progress)
    return words


def _cast(
    studio: Studio, source: Video, words: Words, speech: SpeechOptions, chosen: Mapping[str, str]
) -> dict[str, str]:
    speakers = list(dict.fromkeys(line.speaker for line in words.lines if line.speaker))
    if unknown := set(map(str.casefold, chosen)) - set(map(str.casefold, speakers)):
        known = ", ".join(speakers) or "none"
        raise BadInput(f"There is no speaker '{min(unknown)}' to cast. The speakers are: {known}.")
    if speech.voice or not speakers:
        return dict.fromkeys(speakers, speech.voice)
    with studio.scratch.file(".flac") as recording:
        sound = decode_stream(source.path, RATE, name=source.name, track=source.track)
        write_audio(recording, sound, "flac", RATE, tags={})
        return scripting.like_voices(studio, words, recording, speech, chosen)


@contextmanager
def _project(
    studio: Studio, script: Script, speech: SpeechOptions, cast: Mapping[str, str], key: str | None
) -> Iterator[str]:
    projects = studio.library.projects
    if project := projects.from_source(key) if key else None:
        voices = cast_voices(studio, narrating(studio, speech, script), script.speakers, cast)
        with rendering.held(studio, project.id):
            project = editing.replace_script(studio, project.id, script)
            projects.configure(
                replace(project, voices=voices, proof=bool(speech.proof), source=key)
            )
    else:
        project = editing.create_project(studio, script, speech, cast=cast, source=key)
    try:
        yield project.id
        projects.takes.prune(project.id)
    finally:
        rendering.pause(studio, project.id)
        if not (key and projects.takes.any(project.id)):
            projects.delete(project.id)
