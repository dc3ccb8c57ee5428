"""What a voice-over says and in whose voice, from a video's speech or from subtitles."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from studio.audio.pitch import median_pitch_hz
from studio.documents.script import Chapter, Line, Script
from studio.errors import BadInput
from studio.jobs import Job, OnProgress
from studio.library.projects import Project
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.speakers import sample
from studio.tasks.listen.transcribe import Transcription
from studio.tasks.listen.transcripts import file_stem
from studio.tasks.projects.casting import NARRATOR, company, narrating, read_script, role, stored
from studio.tasks.projects.dub.sentences import span, timed_lines, whole_sentences
from studio.tasks.projects.dub.translating import Translator
from studio.tasks.projects.editing import create_project
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.studio import Studio
from studio.text.language.codes import NAMES, language_code
from studio.text.transcript import Segment, Transcript
from studio.text.transcript.speakers import main_speakers

# Most women speak above this pitch, and most men below it.
_BETWEEN_HZ = 160


@dataclass(frozen=True)
class Words:
    """Timed lines. `language` is empty if nothing has told it."""

    lines: list[Line]
    language: str = ""
    notices: tuple[str, ...] = ()

    def script(self, title: str) -> Script:
        return Script(title, [Chapter("", whole_sentences(self.lines))], self.notices)

    def said_by(self, segments: Sequence[Segment]) -> "Words":
        """With the speakers that these segments have at the same times, unless it has its own."""
        if any(line.speaker for line in self.lines):
            return self
        names = main_speakers(segments, map(span, self.lines))
        lines = [replace(line, speaker=name) for line, name in zip(self.lines, names, strict=True)]
        return replace(self, lines=lines)

    def segments(self) -> tuple[Segment, ...]:
        return tuple(Segment(f" {n.written}", *span(n), speaker=n.speaker) for n in self.lines)


def from_subtitles(
    studio: Studio, path: Path, name: str, language: str, speakers: Collection[str]
) -> Words:
    """Any of `speakers` counts as one where a cue starts with the name."""
    script = read_script(studio, path, {NARRATOR: {"language": language}}, speakers, name)
    if script.lines[0].start_s is None:
        raise BadInput(f"{name} has no times. Give subtitles in SRT or VTT.")
    narrator = narrating(studio, SpeechOptions(language=language), script)[NARRATOR]
    return Words(script.lines, narrator.get("language", ""), script.notices)


def from_transcript(transcript: Transcript, name: str, english: bool, *notices: str) -> Words:
    """`english` says that Whisper translated it."""
    if not (lines := timed_lines(transcript.segments)):
        raise BadInput(f"No speech was found in {name}, so there is nothing to say over it.")
    return Words(lines, "en" if english else transcript.language, notices)


def translated(words: Words, translator: Translator, to: str, on_progress: OnProgress) -> Words:
    lines = translator.translated(whole_sentences(words.lines), on_progress)
    return Words(lines, to, (*words.notices, *translator.notices))


def mixture(transcript: Transcript) -> list[str]:
    """A notice for a transcript that is to be spoken as it is written."""
    others = {line.language for line in transcript.segments} - {"", transcript.language}
    named = " and ".join(sorted(NAMES.get(code, code) for code in others))
    said = f"Some lines are in {named}, and are spoken by the main language's voices."
    return [f"{said} Choose a language to have all of them translated."] * bool(others)


def like_voices(
    studio: Studio,
    words: Words,
    recording: Path | None,
    options: SpeechOptions,
    taken: Mapping[str, str],
) -> dict[str, str]:
    """A stock voice for each speaker who has none yet: a higher or a lower one, as theirs is."""
    card, offered = company(studio, role(studio, {NARRATOR: stored(studio, options)}, NARRATOR))
    women = {voice.id for voice in (card.voices if card else ()) if voice.gender == "female"}
    named, segments = set(map(str.casefold, taken)), words.segments()
    chosen: dict[str, str] = {}
    for speaker in dict.fromkeys(line.speaker for line in words.lines):
        if not speaker or speaker.casefold() in named or studio.library.voices.find(speaker):
            continue
        pitch_hz = median_pitch_hz(sample(recording, segments, speaker)) if recording else None
        unlike = {v for v in offered if pitch_hz and (v in women) != (pitch_hz > _BETWEEN_HZ)}
        used = [*taken.values(), *chosen.values()]
        if offered:
            chosen[speaker] = min(offered, key=lambda one: (used.count(one), one in unlike))
    return chosen


def sharing(cast: Mapping[str, str]) -> list[str]:
    """A notice for what `like_voices` chose, if it had too few to choose from."""
    said = "Some speakers share a voice, since this language has too few. Cast others for them."
    return [said] * (len(set(cast.values())) < len(cast))


def project_from_transcript(
    studio: Studio, transcript_id: str, to: str, subtitles: tuple[Path, str] | None, job: Job[Any]
) -> tuple[Project, tuple[str, ...]]:
    """A project to mend before it is spoken, and notices. `subtitles` are a path and its name."""
    transcripts, to = studio.library.transcripts, language_code(to)
    kept, transcript = transcripts.get(transcript_id), transcripts.load(transcript_id)
    english, others = bool(kept.settings.get("translate")), mixture(transcript)
    if subtitles:
        words = from_subtitles(studio, *subtitles, to, transcripts.speakers(kept.id))
        words = words.said_by(transcript.segments)
    else:
        words = from_transcript(transcript, kept.title, english)
        if not to or (to == words.language and (english or not others)):
            words = replace(words, notices=() if english else tuple(others))
        elif to == "en" and kept.recording:
            heard = ListenOptions(translate=True, language=kept.settings.get("language"))
            work = Transcription(studio, kept.recording, heard, words=True, name=kept.title)
            job.on_cancel(work.cancel)
            again = work.collect(lambda done, _: job.report(done, "Translating into English"))
            words = from_transcript(again, kept.title, True, *work.notices)
            words = words.said_by(transcript.segments)
        else:
            words = translated(words, Translator(studio, to), to, job.report)
    options = SpeechOptions(language=words.language)
    cast = like_voices(studio, words, kept.recording, options, {})
    title = file_stem(kept.title, "Voice-over")
    project = create_project(studio, words.script(title), options, cast=cast)
    transcripts.note_voice_over(kept.id, project.id)
    return project, (*words.notices, *sharing(cast))
