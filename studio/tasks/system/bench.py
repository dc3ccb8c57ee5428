"""Measuring a model on this machine, through the same path as any request."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from time import perf_counter, sleep

from studio.audio.clip import Audio
from studio.catalog.cards import Card
from studio.context import Context
from studio.errors import BadInput
from studio.models.facade import Models
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from studio.tasks.studio import Studio
from studio.text.compare.alignment import compare

Figure = tuple[str, float]

_TEXT = "When the rain had stopped, we opened the windows and let the cool air into the house."
_ROUNDS = 3
_MOST_STREAMS = 32
_LONGEST_COMPILE_S = 300


def default_cards(models: Models, context: Context) -> list[Card]:
    return [models.prepare(models.select(job), context).card for job in ("speak", "transcribe")]


def measure(studio: Studio, card: Card, context: Context, voice: str = "") -> Iterator[Figure]:
    studio.models.require(card, context)
    if {"speak", "clone", "design"} & set(card.jobs):
        described = "A clear, calm voice." if card.instructions == "required" else ""
        options = SpeechOptions(model=card.id, voice=voice, instructions=described, proof=False)
        yield from _speaking(studio, card, options, context)
    elif "transcribe" in card.jobs:
        yield from _listening(studio, card, context)
    else:
        raise BadInput(f"{card.name} neither speaks nor transcribes. Choose a model that does.")
    yield "memory_mb", sum(worker.memory_mb for worker in studio.models.workers(card.id))


def _speaking(
    studio: Studio, card: Card, options: SpeechOptions, context: Context
) -> Iterator[Figure]:
    def once(text: str = _TEXT) -> tuple[float, float]:
        """Seconds until the first sound, and the speed as a multiple of real time."""
        start, speech = perf_counter(), speak(studio, options, text, context)
        times = [perf_counter() - start for _ in speech]
        return times[0], speech.seconds / times[-1]

    yield "cold_start_s", once()[0]
    deadline = perf_counter() + _LONGEST_COMPILE_S
    while _compiling(studio.models, card) and perf_counter() < deadline:
        context.report(0.0, "Waiting for the faster kernels")
        sleep(1)
        once("Ready.")
    firsts, speeds = zip(*(once() for _ in range(_ROUNDS)), strict=True)
    yield "first_sound_ms", 1000 * median(firsts)
    yield "times_real_time", median(speeds)
    if (count := studio.models.concurrency(card)) > 1:
        yield "long_text_times_real_time", once(f"{_TEXT} " * 4 * count)[1]
        count = min(count, _MOST_STREAMS)
        with ThreadPoolExecutor(count) as threads:
            speeds = tuple(speed for _, speed in threads.map(once, [_TEXT] * count))
        yield f"slowest_of_{count}_times_real_time", min(speeds)


def _compiling(models: Models, card: Card) -> bool:
    return any("compiling" in w.running.get("kernels", "") for w in models.workers(card.id))


def _listening(studio: Studio, card: Card, context: Context) -> Iterator[Figure]:
    audio = Audio.join(speak(studio, SpeechOptions(), _TEXT, context, whole=True))

    def once() -> tuple[float, str]:
        start = perf_counter()
        heard = transcribe(studio, audio, model=card.id, language="en").text
        return perf_counter() - start, heard

    seconds, heard = once()
    yield "cold_start_s", seconds
    yield "times_real_time", audio.seconds / median(once()[0] for _ in range(_ROUNDS))
    yield "word_errors", compare(_TEXT, heard, "en").n_errors
