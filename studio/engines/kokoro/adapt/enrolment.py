"""Enrol a voice: read its transcripts in a stock voice, align the two, and fit the decoder."""

import gc
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np

from studio.audio.clip import Audio, Samples
from studio.engines.base import (
    MAX_TRAINING_S,
    Call,
    Enrolled,
    Progress,
    Reference,
    TrainingClip,
)
from studio.engines.kokoro.acoustics import FRAMES_PER_S, MAX_PHONEMES, RATE
from studio.engines.kokoro.adapt import clips, schedule
from studio.engines.kokoro.adapt.checkpoint import Checkpoint
from studio.engines.kokoro.adapt.examples import Example, Recording, StockVoices, align, family_for
from studio.engines.kokoro.adapt.fitting import Fitting
from studio.engines.kokoro.adapt.voice import fitted_voice, with_post_filter
from studio.engines.kokoro.adapted_voice import AdaptedVoice
from studio.engines.kokoro.network import Network
from studio.engines.kokoro.styles import TIMBRE
from studio.errors import BadInput
from studio.runtime.compute import Compute

# The most speech that the post-filter learns from.
_POST_FILTER_S = 45
# The progress at which training starts and ends.
_ALIGNED, _TRAINED = 0.08, 0.95
_TIMED_TEXT = "This sentence shows how fast a voice is learnt."
# Steps that only warm up, and steps that are timed.
_UNTIMED_STEPS, _TIMED_STEPS = 2, 6


@dataclass(frozen=True)
class Enrolment:
    """`spread` is the standard deviation of the stock voices' timbre."""

    stock: StockVoices
    network: Network
    spread: Samples
    compute: Compute
    call: Call

    def quick(self, reference: Reference, n_steps: int) -> Iterator[Progress]:
        phonemes = self.stock.phonemes(reference.transcript)[:MAX_PHONEMES]
        if not any(map(str.isalpha, phonemes)):
            raise BadInput("Kokoro cannot read this voice's transcript. Write it out in words.")
        yield Progress(0.02, "Aligning the words")
        recording = Recording.of(reference.audio, phonemes)
        if recording.whispered:
            raise BadInput("The recording has no pitch, as in a whisper. Use one spoken aloud.")
        family = family_for([recording])
        example = align(recording, family, recording.top_hz, self.stock)
        voice = yield from self._learn([example], family, n_steps, None)
        voice.save(reference.cache_dir)

    def extended(
        self, given: Sequence[TrainingClip], folder: Path, steps_for_a_minute: int
    ) -> Iterator[Progress | Enrolled]:
        dropped: dict[Path, str] = {}
        recordings = yield from clips.read(given, self.stock.phonemes, dropped)
        if not recordings:
            raise _nothing_usable(dropped)
        family = family_for(list(recordings.values()))
        top_hz = float(np.median([recording.top_hz for recording in recordings.values()]))
        examples = {}
        for number, (path, recording) in enumerate(recordings.items()):
            yield Progress(_ALIGNED * number / len(recordings), "Aligning the words")
            if (example := align(recording, family, top_hz, self.stock)).aligns_badly:
                dropped[path] = "its sound does not match its transcript"
            else:
                examples[path] = example
        if not examples:
            raise _nothing_usable(dropped)
        used = [example.recording for example in examples.values()]
        seconds = sum(recording.seconds for recording in used)
        n_steps = _steps_for(seconds, steps_for_a_minute)
        checkpoint = Checkpoint(folder, used, n_steps)
        voice = yield from self._learn(list(examples.values()), family, n_steps, checkpoint)
        voice.save(folder)
        checkpoint.delete()
        yield Enrolled(tuple(examples), seconds, dropped)

    def estimate(self, seconds: float, steps_for_a_minute: int) -> float:
        """Time each stage on one stock sentence, and scale to an extended enrolment."""
        phonemes = self.stock.phonemes(_TIMED_TEXT)
        style = self.stock.style("af", len(phonemes))
        audio = Audio(self.stock.decode(self.stock.predict(phonemes, style), style), RATE)
        times = [perf_counter()]
        example = align(recording := Recording.of(audio, phonemes), "af", 8000, self.stock)
        times.append(perf_counter())
        fitting = self._fitting([example], style[:TIMBRE])
        times.append(perf_counter())
        count = _UNTIMED_STEPS + _TIMED_STEPS
        for done in fitting.train([schedule.Round([0], range(count))], count):
            if done in (_UNTIMED_STEPS, count):
                # Reading a result waits for a GPU.
                fitting.loss.eq.tolist()
                times.append(perf_counter())
        aligning_s, loading_s, warming_s, training_s = np.diff(times)
        seconds = min(max(seconds, recording.seconds), MAX_TRAINING_S)
        n_steps = _steps_for(seconds, steps_for_a_minute)
        visits = schedule.visits(round(seconds * FRAMES_PER_S), n_steps)
        # A pass over a clip takes about as long as aligning it, which is mostly synthesis.
        passed_s = seconds * (1 + visits) + min(seconds, _POST_FILTER_S)
        return float(
            loading_s
            + warming_s
            + aligning_s * passed_s / recording.seconds
            + training_s * n_steps / _TIMED_STEPS
        )

    def _learn(
        self, examples: list[Example], family: str, n_steps: int, checkpoint: Checkpoint | None
    ) -> Generator[Progress, None, AdaptedVoice]:
        # A stage of its own, so that loading and resuming do not count in the training's pace.
        yield Progress(_ALIGNED, "Preparing to learn")
        timbre = np.mean([example.style[:TIMBRE] for example in examples], axis=0)
        fitting = self._fitting(examples, timbre)
        resumed = checkpoint.restore(fitting.state) if checkpoint else 0
        rounds = schedule.rounds([one.target.acoustics.n_frames for one in examples], n_steps)
        rounds = [one for one in rounds if one.steps.start >= resumed]
        for done in fitting.train(rounds, n_steps):
            if checkpoint and any(one.steps.stop == done for one in rounds):
                checkpoint.save(fitting.state, done)
            yield Progress(_ALIGNED + (_TRAINED - _ALIGNED) * done / n_steps, "Learning the voice")
        voice = fitted_voice(fitting, examples, family, timbre)
        # Its CUDA graph is in a reference cycle, which would keep a second decoder on the GPU.
        del fitting
        gc.collect()
        seconds = sum(example.recording.seconds for example in examples)
        count = int(np.ceil(len(examples) * min(1, _POST_FILTER_S / seconds)))
        chosen = [examples[n * len(examples) // count] for n in range(count)]
        decoded = []
        for number, example in enumerate(chosen):
            yield Progress(_TRAINED + (1 - _TRAINED) * number / count, "Learning the voice")
            acoustics, style = example.target.acoustics, voice.style(example.style)
            decoded.append(
                self.network.decode(acoustics, style, self.call, voice.biases, voice.low_rank)
            )
        voice = with_post_filter(voice, chosen, decoded)
        self.call.check()
        return voice

    def _fitting(self, examples: list[Example], timbre: Samples) -> Fitting:
        targets = [example.target for example in examples]
        path, check = self.network.path, self.call.check
        return Fitting(path, targets, timbre, self.spread, self.compute, check)


def _steps_for(seconds: float, steps_for_a_minute: int) -> int:
    return max(1, round(steps_for_a_minute * (seconds / 60) ** 0.5))


def _nothing_usable(dropped: dict[Path, str]) -> BadInput:
    ((reason, _),) = Counter(dropped.values()).most_common(1)
    return BadInput(
        f"Kokoro could learn from none of these clips. The commonest reason was that {reason}. "
        "Use a clear recording of one person who speaks aloud."
    )
