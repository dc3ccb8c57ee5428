"""A running model, used through the studio's tasks as the page and the API use it."""

from dataclasses import dataclass

import numpy as np
import psutil

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.catalog.cards import Card
from studio.context import Notice
from studio.library.voices import Voice
from studio.tasks.converse.conversation import Conversation
from studio.tasks.converse.question import Attachment, Question
from studio.tasks.converse.route import ConverseOptions
from studio.tasks.listen.live import start_captions
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from studio.tasks.studio import Studio
from tests.environments import recordings

SENTENCE = "The kettle is on."


def recording(number=1):
    recordings.main()
    return recordings.TARGET / f"reader-{number}.wav"


def is_sound(audio):
    return audio.seconds > 0.01 and np.isfinite(audio.samples).all() and audio.samples.std() > 0


def same_sound(one, other):
    return len(one.samples) == len(other.samples) and np.allclose(
        one.samples, other.samples, atol=0.02 * np.abs(one.samples).max()
    )


@dataclass(frozen=True)
class Reply:
    text: str
    chunks: list[Audio]
    notices: list[Notice]


@dataclass(frozen=True)
class Served:
    studio: Studio
    card: Card

    def clone(self, number=1, transcript=True):
        name, voices = f"Reader {number} {transcript}", self.studio.library.voices
        if not voices.find(name):
            path = recording(number)
            text = path.with_suffix(".txt").read_text().strip() if transcript else ""
            voice = Voice(name, transcript=text, consent="A test")
            voices.add(voice, decode(path))
        return name

    def speech_options(self, **given):
        usual = {"model": self.card.id, "seed": 1, "proof": False}
        if self.card.jobs == ["clone"]:
            usual["voice"] = self.clone()
        if self.card.instructions == "required":
            usual["instructions"] = "A calm, low voice."
        return SpeechOptions(**usual | given)

    def speech(self, text=SENTENCE, whole=True, **options):
        return speak(self.studio, self.speech_options(**options), text, whole=whole)

    def say(self, text=SENTENCE, **options):
        return Audio.join(self.speech(text, **options))

    def answer(self, text="What is this?", files=(), conversation=None, voice=None, **options):
        """`voice` is None for a written answer, and empty for the model's default voice."""
        speech = None if voice is None else SpeechOptions(voice=voice)
        options = {"max_tokens": 8, "seed": 1, "temperature": 0, **options}
        question = Question(text, None, tuple(Attachment(path, path.name) for path in files))
        conversation = conversation or Conversation(self.studio)
        return conversation.ask(question, ConverseOptions(self.card.id, speech, **options))

    def ask(self, *arguments, **options):
        answer = self.answer(*arguments, **options)
        events = list(answer)
        chunks, notices = ([e for e in events if isinstance(e, kind)] for kind in (Audio, Notice))
        return Reply(answer.text, chunks, notices)

    def transcribe(self, source):
        return transcribe(self.studio, source, model=self.card.id)

    def caption(self, audio):
        captioner = start_captions(self.studio, ListenOptions(model=self.card.id), save=False)
        captioner.send(audio)
        captioner.finish()
        return "".join(caption.final for caption in captioner)

    def work(self, number=0):
        """One short request. Returns whether it gave a result."""
        # Qwen2.5-Omni's vocoder takes a CPU about 15 s, so only one caller in eight uses it.
        spoken = self.card.id != "qwen2.5-omni" or number % 8 == 0
        if "converse" in self.card.jobs and spoken:
            return is_sound(Audio.join(self.ask(f"Why {number}?", voice="", max_tokens=4).chunks))
        if "understand" in self.card.jobs:
            return bool(self.ask(f"Why {number}?").text)
        if "live" in self.card.jobs:
            return bool(self.transcribe(recording(2)).text)
        return is_sound(self.say(f"Hi {chr(97 + number % 26)}.", seed=number))

    @property
    def worker(self):
        (worker,) = self.studio.models.workers(self.card.id)
        return worker

    def processes(self):
        return psutil.Process(self.worker.pid).children(recursive=True)

    def stages(self):
        """vLLM names these processes after their stages."""
        found = [one for one in self.processes() if "EngineCore" in " ".join(one.cmdline())[:60]]
        return sorted(found, key=lambda process: process.cmdline())
