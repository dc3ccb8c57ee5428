"""Speaking with Kokoro."""

import json
import time
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from studio.audio.clip import Audio, Samples
from studio.engines.base import Call, EngineSpec, SpeakRequest
from studio.engines.kokoro import pacing
from studio.engines.kokoro.network import MAX_PHONEMES, RATE, Network
from studio.engines.kokoro.phonemes import Phonemiser
from studio.engines.kokoro.styles import Styles
from studio.engines.phoneme_runs import split_phonemes

DEFAULT_VOICE = "af_heart"
# Plan as if decoding were this much slower than it last was.
COST_MARGIN = 1.3
LEAD_IN_S = 0.05


class Engine:
    def __init__(self, spec: EngineSpec) -> None:
        tokenizer = json.loads((spec.folder / "tokenizer.json").read_text("utf-8"))
        self._phonemiser = Phonemiser(tokenizer["model"]["vocab"])
        self._styles = Styles(spec.folder / "voices")
        self._network = Network(spec.folder / spec.options["model"], spec.compute.threads)
        self._cost = 1.0
        for _ in self.speak(SpeakRequest("Ready."), Call()):
            pass

    def describe(self) -> dict[str, str]:
        return {"device": "cpu", "dtype": "float32"}

    def speak(self, request: SpeakRequest, call: Call) -> Iterator[Audio]:
        blend = request.blend or {request.voice or DEFAULT_VOICE: 1.0}
        dialect = max(blend, key=blend.__getitem__)[0]
        self._styles.blend(blend, 1)
        phonemes = self._phonemiser.phonemes(request.text, dialect)
        for run in split_phonemes(phonemes, MAX_PHONEMES):
            style = self._styles.blend(blend, len(run))
            tokens = self._phonemiser.tokens(run)
            score, durations = self._network.plan(tokens, style, request.speed, call)
            pauses = pacing.find_pauses(run, durations, score) if request.urgent else []
            cuts = pacing.choose_cuts(pauses, score.n_frames, self._cost * COST_MARGIN)
            for start, end in pairwise([0, *cuts]):
                began = time.perf_counter()
                samples = self._network.decode(score.cut(start, end), style, call)
                self._cost = (time.perf_counter() - began) * RATE / len(samples)
                yield Audio(samples if start else _trim_lead_in(samples), RATE)


def _trim_lead_in(samples: Samples) -> Samples:
    """Kokoro opens with a third of a second of silence, which a listener would wait through."""
    loudness = np.abs(samples)
    onset = int((loudness > 0.02 * loudness.max()).argmax())
    return samples[max(0, onset - round(LEAD_IN_S * RATE)) :]
