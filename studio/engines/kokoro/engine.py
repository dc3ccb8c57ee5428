"""The Kokoro engine: synthesis in stock voices, blends and clones, and prosody transfer."""

import json
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from studio.audio.clip import Audio, Samples
from studio.context import Notice
from studio.engines.base import (
    Call,
    EngineSpec,
    Enrolled,
    Enroller,
    EnrolRequest,
    Performer,
    PerformRequest,
    Progress,
    SpeakRequest,
    Timing,
    TTSEngine,
)
from studio.engines.g2p.phoneme_runs import split_phonemes
from studio.engines.kokoro import emphasis, pacing, timing
from studio.engines.kokoro.acoustics import MAX_PHONEMES, RATE, AcousticFeatures, Prediction
from studio.engines.kokoro.adapted_voice import AdaptedVoice
from studio.engines.kokoro.demand import Demand
from studio.engines.kokoro.g2p_process import G2PProcess
from studio.engines.kokoro.network import Network
from studio.engines.kokoro.phonemes import Phonemiser, dialect_of
from studio.engines.kokoro.styles import Styles
from studio.engines.kokoro.warm_up import WarmUp

if TYPE_CHECKING:
    from studio.engines.kokoro.adapt.enrolment import Enrolment

DEFAULT_VOICE = "af_heart"
# When choosing chunks, assume that decoding is this much slower than recently measured.
RTF_MARGIN = 1.2
LEAD_IN_S = 0.05
# Training steps for a quick clone, and for an extended one from a minute of speech. A card's
# options can override them.
_STEPS = {"steps": 150, "extended_steps": 700}


class Engine(TTSEngine, Performer, Enroller):
    def __init__(self, spec: EngineSpec) -> None:
        tokenizer = json.loads((spec.folder / "tokenizer.json").read_text("utf-8"))
        self._phonemiser = Phonemiser(tokenizer["model"]["vocab"], spec.cache_dir)
        self._g2p_process = G2PProcess(tokenizer["model"]["vocab"])
        self._styles = Styles(spec.folder / "voices")
        self._network = Network(spec.folder / spec.options["model"], spec.compute)
        self._demand = Demand(self._network.release_memory)
        self._compute = spec.compute
        self._decoder_rtf, self._predictor_rtf = pacing.RealTimeFactor(), pacing.RealTimeFactor()
        self._steps = {name: spec.options.get(name, usual) for name, usual in _STEPS.items()}
        self._warm_up = WarmUp(self._speak, spec.compute.device == "cpu")

    def describe(self) -> dict[str, str]:
        return self._network.describe()

    def speak(self, request: SpeakRequest, call: Call) -> Iterator[Audio | Timing]:
        self._warm_up.make_way(request)
        with self._demand if self._may_wait(request) else nullcontext():
            yield from self._speak(request, call)

    def _speak(self, request: SpeakRequest, call: Call) -> Iterator[Audio | Timing]:
        clone, blend, dialect = self._voice(request)
        speed = request.speed * (clone.speed if clone else 1)
        read = partial(self._phonemiser.phonemes, dialect=dialect)
        phonemes = self._read_aside(request, dialect) or emphasis.accented(request.text, read)
        timer = timing.WordTimer(request.text, phonemes, read) if request.timed else None
        for run in split_phonemes(phonemes, MAX_PHONEMES):
            style = self._styles.blend(blend, len(run))
            predict = partial(self._predict, style=style, speed=speed, call=call, request=request)
            rtf = self._decoder_rtf.seconds
            rtfs = rtf * RTF_MARGIN, self._predictor_rtf.seconds / rtf
            parts = pacing.chunks(run, predict, *rtfs) if request.urgent else [predict(run)[0]]
            for index, acoustics in enumerate(parts):
                began, bulk = time.perf_counter(), self._in_bulk(request)
                samples = self._decode(acoustics, style, clone, call, bulk)
                # In bulk, the time is mostly that of waiting for other sentences.
                if not bulk:
                    self._decoder_rtf.add(time.perf_counter() - began, acoustics)
                samples = samples if index else _trim_lead_in(samples)
                if timer:
                    yield timer.add(acoustics, len(samples))
                yield Audio(samples, RATE)

    def phonemes(self, request: SpeakRequest, call: Call) -> Iterator[str]:
        voices = request.blend or {request.voice or DEFAULT_VOICE: 1.0}
        stock = max(voices, key=voices.__getitem__)[0]
        dialect = (dialect_of(request.language) or "a") if request.reference else stock
        yield self._phonemiser.phonemes(request.text, dialect)

    def perform(self, request: PerformRequest, call: Call) -> Iterator[Audio | Notice | Progress]:
        # Imported late, since it needs scipy and synthesis does not.
        from studio.engines.kokoro import prosody_transfer

        clone, blend, dialect = self._voice(request.voice)
        language = request.voice.language
        language = "en-gb" if (language, dialect) == ("en", "b") else language

        def predict(phonemes: str) -> tuple[AcousticFeatures, Samples]:
            style = self._styles.blend(blend, len(phonemes))
            return self._predict(phonemes, style, 1, call)[0], style

        voice = prosody_transfer.Voice(
            partial(self._phonemiser.transcribe, language=language),
            predict,
            partial(self._decode, clone=None, call=call),
            partial(self._decode, clone=clone, call=call),
        )
        yield from prosody_transfer.perform(request.phrases, voice, call)

    def enrol(self, request: EnrolRequest, call: Call) -> Iterator[Progress | Enrolled]:
        reference = request.reference
        enrolment = self._enrolment(reference.language, call)
        with self._network.memory_guard():
            if request.clips:
                steps = self._steps["extended_steps"]
                yield from enrolment.extended(request.clips, reference.cache_dir, steps)
            else:
                yield from enrolment.quick(reference, self._steps["steps"])

    def enrolment_time(self, seconds: float, call: Call) -> Iterator[float]:
        with self._network.memory_guard():
            yield self._enrolment("en", call).estimate(seconds, self._steps["extended_steps"])

    def _enrolment(self, language: str, call: Call) -> "Enrolment":
        # Imported late, since they need scipy and synthesis does not.
        from studio.engines.kokoro.adapt.enrolment import Enrolment
        from studio.engines.kokoro.adapt.examples import StockVoices

        stock = StockVoices(
            partial(self._phonemiser.transcribe, language=language),
            lambda family, length: self._styles.blend(self._styles.family(family), length),
            lambda phonemes, style: self._predict(phonemes, style, 1, call)[0],
            partial(self._decode, clone=None, call=call),
        )
        return Enrolment(stock, self._network, self._styles.timbre_spread(), self._compute, call)

    def _voice(self, request: SpeakRequest) -> tuple[AdaptedVoice | None, dict[str, float], str]:
        """The clone if any, the blend of stock voices that supplies the style, and the dialect."""
        if request.reference:
            clone = AdaptedVoice.load(request.reference.cache_dir)
            return clone, self._styles.family(clone.family), dialect_of(request.language) or "a"
        blend = dict(request.blend or {request.voice or DEFAULT_VOICE: 1.0})
        self._styles.blend(blend, 1)
        return None, blend, max(blend, key=blend.__getitem__)[0]

    def _may_wait(self, request: SpeakRequest) -> bool:
        return self._network.has_bulk_path and not request.urgent

    def _in_bulk(self, request: SpeakRequest) -> bool:
        """Whether it is one of a long text's sentences on a GPU, and no listener waits for it."""
        return self._may_wait(request) and self._demand.high

    def _read_aside(self, request: SpeakRequest, dialect: str) -> str | None:
        if not self._in_bulk(request):
            return None
        self._g2p_process.start()
        return self._g2p_process.phonemes(request.text, dialect)

    def _predict(
        self,
        phonemes: str,
        style: Samples,
        speed: float,
        call: Call,
        request: SpeakRequest | None = None,
    ) -> Prediction:
        began, bulk = time.perf_counter(), request is not None and self._in_bulk(request)
        tokens = self._phonemiser.tokens(emphasis.without_accents(phonemes))
        prediction = self._network.predict(tokens, style, speed, call, bulk=bulk)
        acoustics, frames = emphasis.emphasise(phonemes, prediction)
        if not bulk:
            self._predictor_rtf.add(time.perf_counter() - began, acoustics)
        if request and not request.timed:
            return acoustics, frames
        return replace(acoustics, words=timing.word_frames(phonemes, frames)), frames

    def _decode(
        self,
        acoustics: AcousticFeatures,
        style: Samples,
        clone: AdaptedVoice | None,
        call: Call,
        bulk: bool = False,
    ) -> Samples:
        if clone is None:
            return self._network.decode(acoustics, style, call, bulk=bulk)
        acoustics, style = clone.shift_pitch(acoustics), clone.style(style)
        own = clone.biases, clone.low_rank, clone.filter
        return self._network.decode(acoustics, style, call, *own, bulk=bulk)


def _trim_lead_in(samples: Samples) -> Samples:
    """Kokoro starts with a third of a second of silence, which would only add latency."""
    loudness = np.abs(samples)
    onset = int((loudness > 0.02 * loudness.max()).argmax())
    return samples[max(0, onset - round(LEAD_IN_S * RATE)) :]
