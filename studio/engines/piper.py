"""Piper: one small VITS model per voice."""

import json
from collections.abc import Iterator

import numpy as np
from piper import PiperConfig, PiperVoice, SynthesisConfig

from studio.audio.clip import Audio
from studio.engines.base import Call, EngineSpec, Speaker, SpeakRequest
from studio.engines.espeak import enter_data_folder
from studio.engines.onnx_cpu import open_session
from studio.engines.phoneme_runs import split_phonemes

# Piper sets no limit, but its attention blurs on runs far longer than its training sentences.
MAX_PHONEMES = 400
SENTENCE_PAUSE_S = 0.25
PEAK = 0.7


class Engine(Speaker):
    def __init__(self, spec: EngineSpec) -> None:
        model = spec.folder / spec.options["model"]
        config = json.loads(model.with_suffix(".onnx.json").read_text("utf-8"))
        session = open_session(model, spec.compute.threads)
        self._voice = PiperVoice(
            session, PiperConfig.from_dict(config), espeak_data_dir=enter_data_folder()
        )
        for _ in self.speak(SpeakRequest("Ready."), Call()):
            pass

    def describe(self) -> dict[str, str]:
        return {"device": "cpu", "dtype": "float32"}

    def speak(self, request: SpeakRequest, call: Call) -> Iterator[Audio]:
        config = self._voice.config
        settings = SynthesisConfig(
            speaker_id=config.speaker_id_map.get(request.voice),
            length_scale=config.length_scale / request.speed,
        )
        pause = Audio.silence(SENTENCE_PAUSE_S / request.speed, config.sample_rate)
        # Piper would read whatever stands in double brackets as phonemes.
        for sentence in self._voice.phonemize(request.text.replace("[", "[ ")):
            for run in _runs(sentence):
                call.check()
                ids = self._voice.phonemes_to_ids(run)
                samples = np.asarray(self._voice.phoneme_ids_to_audio(ids, settings), np.float32)
                samples *= PEAK / max(float(np.abs(samples).max()), 0.05)
                yield Audio.join([Audio(samples, config.sample_rate), pause])


def _runs(sentence: list[str]) -> list[list[str]]:
    if len(sentence) <= MAX_PHONEMES:
        return [sentence] if sentence else []
    return [list(run) for run in split_phonemes("".join(sentence), MAX_PHONEMES)]
