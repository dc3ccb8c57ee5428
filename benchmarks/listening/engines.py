"""A recogniser's engine in the benchmark's own process, built as its worker would build it."""

from dataclasses import replace
from importlib import import_module

from studio.audio.clip import Audio
from studio.engines.base import Call
from studio.engines.protocols.asr import Hints, Source, Transcriber, TranscribeRequest
from studio.settings import load_settings
from studio.tasks.studio import Studio
from studio.text.transcript import Segment, Transcript


def load_engine(model: str, threads: int, torch: bool = False) -> Transcriber:
    with Studio(load_settings(threads=threads)) as studio:
        card = studio.models.card(model)
        spec = studio.models.engine_spec(card)
    if torch:
        spec = replace(spec, options={**spec.options, "backend": "torch"})
    return import_module(f"studio.engines.{card.engine}").Engine(spec)


def transcript_of(engine: Transcriber, audio: Audio, hints: Hints) -> Transcript:
    outputs = engine.transcribe(TranscribeRequest(Source(audio), hints, words=True), Call())
    return Transcript(tuple(output for output in outputs if isinstance(output, Segment)))


def text_of(engine: Transcriber, audio: Audio, hints: Hints) -> str:
    return " " + transcript_of(engine, audio, hints).text
