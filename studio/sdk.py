"""The Python interface. These names are stable across releases; all others are internal."""

import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack
from warnings import warn

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.audio.encode import format_of, write_audio
from studio.audio.video import Video
from studio.context import Context, Notice
from studio.documents.structure import Part
from studio.errors import StudioError
from studio.settings import load_settings
from studio.tasks.listen.live import start_captions
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import start_transcription
from studio.tasks.perform.performance import perform_source
from studio.tasks.projects.dub.mixing import Mix
from studio.tasks.projects.dub.pipeline import DubOptions, dub_file
from studio.tasks.projects.file_project import with_default_proof
from studio.tasks.projects.narration import Book, narrate_file, preview_file
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.phonemes import text_phonemes
from studio.tasks.speak.speech import speak
from studio.tasks.studio import Studio
from studio.tasks.voices.clips import sources_of
from studio.tasks.voices.clone import CONSENT, CloneOptions, clone_files
from studio.tasks.voices.collection import list_voices
from studio.tasks.voices.refine import refine
from studio.tasks.voices.results import keep_result, list_results, sample
from studio.text.transcript import Segment, Transcript, Word

__all__ = [
    "Audio",
    "Segment",
    "SpeakOptions",
    "SpeechStudio",
    "StudioError",
    "StudioWarning",
    "Transcript",
    "Word",
    "load",
    "save",
]

AnyPath = str | PathLike[str]


class StudioWarning(UserWarning):
    """A notice: the work went on, but another model was used, say, or a take needs review.

    `code` names the kind of notice, as in the HTTP API.
    """

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class SpeakOptions(TypedDict, total=False):
    """Omitted options come from the preset, or else from the model's defaults."""

    preset: str
    model: str
    voice: str
    language: str
    speed: float
    instructions: str
    seed: int
    normalise: bool
    proof: bool


class SpeechStudio:
    """A studio inside your own program. Models load on first use and unload on `close`.

    It shares voices and presets with the page, and may be used from several threads at once.
    Every failure that is not a bug is a `StudioError`.
    """

    def __init__(self, home: AnyPath | None = None) -> None:
        self._studio = Studio(load_settings(home=home))

    def speak(self, text: str, **options: Unpack[SpeakOptions]) -> Audio:
        with _warning() as context:
            return Audio.join(
                speak(self._studio, SpeechOptions(**options), text, context, whole=True)
            )

    def stream(self, text: str, **options: Unpack[SpeakOptions]) -> Iterator[Audio]:
        """Yield speech as it is made. Closing the iterator stops the work."""
        with _warning() as context:
            yield from speak(self._studio, SpeechOptions(**options), text, context)

    def perform(
        self, clip: AnyPath | Audio, *, voice: str = "", text: str = "", language: str = ""
    ) -> Audio:
        """The clip's words in a Kokoro voice, blend or clone, with its timing, stress and melody.

        The result is as long as the clip. `text` gives the words, in place of a transcription.
        """
        source = clip if isinstance(clip, Audio) else Path(clip)
        options = SpeechOptions(voice=voice, language=language)
        with _warning() as context:
            return perform_source(self._studio, source, options, text, context).audio

    def phonemes(self, text: str, **options: Unpack[SpeakOptions]) -> str:
        """What Kokoro or Piper would be given for this text, with spaces between words."""
        with _warning() as context:
            return " ".join(text_phonemes(self._studio, SpeechOptions(**options), text, context))

    def pronounce(self, written: str, spoken: str) -> None:
        """Add a dictionary entry. `spoken` is a respelling, or phonemes between slashes."""
        self._studio.library.dictionary.put(written, spoken)

    def import_dictionary(self, path: AnyPath) -> int:
        """Add the entries of a CSV or TSV file, and return how many it had."""
        return self._studio.library.dictionary.import_file(Path(path)).count

    def export_dictionary(self, path: AnyPath) -> None:
        self._studio.library.dictionary.export_file(Path(path))

    def vocabulary(self) -> list[str]:
        """The names and terms that all speech recognition expects, newest first."""
        return self._studio.library.vocabulary.terms()

    def add_terms(self, *terms: str) -> None:
        self._studio.library.vocabulary.add(terms)

    def remove_terms(self, *terms: str) -> None:
        self._studio.library.vocabulary.remove(terms)

    def import_vocabulary(self, path: AnyPath) -> int:
        """Add the terms of a text or CSV file, and return how many were new."""
        return self._studio.library.vocabulary.import_file(Path(path)).n_new

    def narrate(
        self,
        document: AnyPath,
        out: AnyPath,
        *,
        include: Collection[Part] = (),
        cast: Mapping[str, str] | None = None,
        **options: Unpack[SpeakOptions],
    ) -> float:
        """Read a document into an audio file, as `say -f` does, and return its length in seconds.

        `include` adds parts that are otherwise left out, and `cast` gives speakers their voices.
        """
        wanted = with_default_proof(self._studio, SpeechOptions(**options))
        with _warning() as context:
            done = narrate_file(
                self._studio,
                Path(document),
                wanted,
                Path(out),
                cast=cast,
                book=Book(include),
                context=context,
            )
        return done.seconds

    def read(
        self, document: AnyPath, *, include: Collection[Part] = (), **options: Unpack[SpeakOptions]
    ) -> dict[str, Any]:
        """What `narrate` would say, by chapter and sentence. It loads no model."""
        wanted, book = SpeechOptions(**options), Book(include)
        return preview_file(self._studio, Path(document), wanted, book=book).to_dict()

    def transcribe(
        self,
        source: AnyPath | Audio,
        *,
        model: str = "auto",
        language: str = "",
        prompt: str = "",
        words: bool = False,
        verbatim: bool = False,
        track: int | None = None,
        speakers: int | Literal["auto"] | None = None,
    ) -> Transcript:
        """Transcribe a clip, or an audio or video file. `words` adds each word's times.

        `track` chooses among a file's audio tracks, counted from 1. With `speakers`, which is
        `auto` or how many people speak, each segment has its `speaker`. `verbatim` keeps fillers
        such as "um" in the text.
        """
        options = ListenOptions(
            model=model,
            language=language,
            prompt=prompt,
            track=track,
            speakers=speakers,
            verbatim=verbatim,
        )
        content = source if isinstance(source, Audio) else Path(source)
        with _warning() as context:
            work = start_transcription(
                self._studio, content, options, context, words=words, known={}
            )
            return work.collect()

    def dub(
        self,
        video: AnyPath,
        out: AnyPath,
        *,
        subtitles: AnyPath | None = None,
        voice: str = "",
        cast: Mapping[str, str] | None = None,
        to: str = "",
        language: str = "",
        speakers: int | Literal["auto"] | None = None,
        original: Literal["duck", "drop"] = "duck",
        subtitle_track: bool = False,
        track: int | None = None,
    ) -> None:
        """Write the video with a new voice, as MP4, MKV or WebM.

        Each option means the same as in the `dub` command. Models are chosen automatically.
        """
        options = DubOptions(
            subtitles=(Path(subtitles), Path(subtitles).name) if subtitles else None,
            to=to,
            language=language,
            speakers=speakers,
            speech=SpeechOptions(voice=voice),
            cast=cast or {},
            mix=Mix(original, subtitle_track),
        )
        source = Video(Path(video), Path(video).name, track)
        with _warning() as context:
            dub_file(self._studio, source, Path(out), options, context)

    def listen(
        self,
        chunks: Iterable[Audio],
        *,
        model: str = "auto",
        language: str = "",
        verbatim: bool = False,
    ) -> Iterator[str]:
        """Transcribe audio as it arrives, yielding final text. Join the pieces without spaces.

        `chunks` is read in another thread.
        """
        options = ListenOptions(model=model, language=language, verbatim=verbatim)
        context = Context(on_notice=partial(_warn, stacklevel=1))
        captioner = start_captions(self._studio, options, context, save=False)
        failures: list[Exception] = []
        ended = threading.Event()

        def feed() -> None:
            try:
                for chunk in chunks:
                    if ended.is_set():
                        break
                    captioner.send(chunk)
            except Exception as error:
                failures.append(error)
            finally:
                captioner.finish()

        threading.Thread(target=feed, daemon=True).start()
        try:
            yield from (caption.final for caption in captioner if caption.final)
        finally:
            ended.set()
        if failures:
            raise failures[0]

    def clone(
        self,
        clip: AnyPath,
        *more_clips: AnyPath,
        name: str,
        consent: bool,
        text: str = "",
        extended: bool = False,
        speaker: int | None = None,
    ) -> str:
        """Store a voice and return its name. `consent` says that its owner has agreed.

        `extended` learns from all the speech given. `text` and `speaker` are about the first clip.
        """
        sources = sources_of([Path(one) for one in (clip, *more_clips)])
        options = CloneOptions(speaker=speaker, text=text, extended=extended)
        with _warning() as context:
            agreed = CONSENT if consent else ""
            return clone_files(self._studio, sources, name, agreed, options, context).voice.name

    def refine(self, name: str, *clips: AnyPath, speaker: int | None = None) -> float:
        """Add recordings to a clone and learn it again. Returns the seconds of speech used."""
        voice = self._studio.library.voices.get(name)
        sources = sources_of([Path(clip) for clip in clips], speaker)
        with _warning() as context:
            return refine(self._studio, voice, sources, context).result.seconds

    def compare(self, name: str, text: str = "") -> dict[str, Audio]:
        """Speak `text` with each version of a clone. The default is its reference transcript."""
        voices = self._studio.library.voices
        voice = voices.get(name)
        with _warning() as context:
            return {
                result.name: decode(sample(self._studio, voice, result.name, context, text))
                for result in list_results(voices, voice)
            }

    def keep(self, name: str, result: str) -> None:
        """Make a clone speak with one of the results that `compare` names."""
        voices = self._studio.library.voices
        with _warning() as context:
            keep_result(voices, voices.get(name), result, context)

    def voices(self) -> list[str]:
        """The names that `voice` accepts, with your own voices first."""
        return [voice.name for voice in list_voices(self._studio)]

    def pull(self, model: str) -> None:
        """Download a model. Only the default and the very small ones download without this."""
        models = self._studio.models
        models.pull(models.card(model)).wait()

    def close(self) -> None:
        self._studio.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load(path: AnyPath) -> Audio:
    """Read a whole audio or video file."""
    return decode(Path(path))


def save(audio: Audio, path: AnyPath) -> None:
    """Write speech in the format that the file's extension gives, tagged as synthetic."""
    write_audio(Path(path), [audio], format_of(Path(path)), audio.rate)


@contextmanager
def _warning() -> Iterator[Context]:
    """A context whose notices become warnings when the block ends, even if it raises."""
    context = Context()
    try:
        yield context
    finally:
        for notice in context.notices:
            # Attribute it to the line that called the `SpeechStudio` method.
            _warn(notice, stacklevel=5)


def _warn(notice: Notice, stacklevel: int) -> None:
    warn(StudioWarning(str(notice), notice.code), stacklevel=stacklevel)
