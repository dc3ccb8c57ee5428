"""Piper: one small VITS model per voice."""

import json
import re
from collections.abc import Iterator
from unicodedata import category, normalize

import numpy as np
from piper import PiperConfig, PiperVoice, SynthesisConfig
from piper.config import PhonemeType

from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.base import Call, EngineSpec, G2PEngine, SpeakRequest, TTSEngine
from studio.engines.g2p.espeak import PhonemeOverrides, check_phonemes, enter_data_folder
from studio.engines.g2p.phoneme_runs import split_phonemes
from studio.engines.g2p.spelling import spell_numbers
from studio.errors import BadInput
from studio.runtime.onnx_session import open_session
from studio.text.language.scripts import base_language
from studio.text.overrides import has_phonemes

# Piper sets no limit, but its attention degrades on input far longer than in training.
MAX_PHONEMES = 400
SENTENCE_PAUSE_S = 0.25
PEAK = 0.7
_HEBREW_LETTER = re.compile("[א-ת]")
_MAX_LISTED_WORDS = 8


class Engine(TTSEngine, G2PEngine):
    def __init__(self, spec: EngineSpec) -> None:
        model = spec.folder / spec.options["model"]
        config = json.loads(model.with_suffix(".onnx.json").read_text("utf-8"))
        self._key = model.stem
        language = config.get("language", {}).get("family") or config["espeak"]["voice"]
        self._language = base_language(language)
        session = open_session(model, spec.compute.threads)
        self._voice = PiperVoice(
            session, PiperConfig.from_dict(config), espeak_data_dir=enter_data_folder()
        )
        for _ in self.speak(SpeakRequest("Ready."), Call()):
            pass

    def describe(self) -> dict[str, str]:
        return {"device": "cpu", "dtype": "float32"}

    def speak(self, request: SpeakRequest, call: Call) -> Iterator[Audio | Notice]:
        config = self._voice.config
        settings = SynthesisConfig(
            speaker_id=config.speaker_id_map.get(request.voice.removeprefix(f"{self._key}-")),
            length_scale=config.length_scale / request.speed,
        )
        pause = Audio.silence(SENTENCE_PAUSE_S / request.speed, config.sample_rate)
        if skipped := self._unreadable_words(request.text):
            listed = ", ".join(f"“{word}”" for word in skipped[:_MAX_LISTED_WORDS])
            more = " and more" if len(skipped) > _MAX_LISTED_WORDS else ""
            yield Notice(
                "unreadable_text",
                f"This voice cannot read {listed}{more}. Spell such words in its own alphabet.",
            )
        for sentence in self._sentences(request.text):
            for run in _runs(sentence):
                call.check()
                ids = self._voice.phonemes_to_ids(run)
                samples = np.asarray(self._voice.phoneme_ids_to_audio(ids, settings), np.float32)
                samples *= PEAK / max(float(np.abs(samples).max()), 0.05)
                yield Audio.join([Audio(samples, config.sample_rate), pause])

    def phonemes(self, request: SpeakRequest, call: Call) -> Iterator[str]:
        yield " ".join(" ".join(map("".join, self._sentences(request.text))).split())

    def _unreadable_words(self, text: str) -> list[str]:
        """Words with a letter, digit or symbol that is dropped. espeak-ng reads them all."""
        config = self._voice.config
        if config.phoneme_type not in (PhonemeType.TEXT, PhonemeType.HEBREW):
            return []

        def is_dropped(char: str) -> bool:
            kind = category(char)
            is_spoken = (kind[0] in "LNS" and kind != "Lm") or char in "%&@"
            if config.phoneme_type == PhonemeType.HEBREW:
                return is_spoken and not _HEBREW_LETTER.match(char)
            return is_spoken and char not in config.phoneme_id_map

        words = dict.fromkeys(spell_numbers(text, self._language).split())
        return [word for word in words if any(map(is_dropped, normalize("NFD", word.lower())))]

    def _sentences(self, text: str) -> list[list[str]]:
        config = self._voice.config
        if config.phoneme_type != PhonemeType.ESPEAK:
            if has_phonemes(text):
                raise BadInput(
                    "This Piper voice takes no phonemes. Give a spelling in their place."
                )
            # Voices that read letters were trained on lower case, with ASCII apostrophes.
            spelled = spell_numbers(text, self._language).lower().replace("ʼ", "'")
            return self._voice.phonemize(spelled)
        overrides = PhonemeOverrides(text, config.espeak_voice)
        # Piper would read whatever stands in double brackets as phonemes.
        read = self._voice.phonemize(overrides.text.replace("[", "[ "))
        sentences = [normalize("NFD", overrides.restore("".join(one))) for one in read]
        check_phonemes("".join(sentences), config.phoneme_id_map, text)
        # Some voices have one symbol for a diphthong.
        joined = sorted(map("".join, config.vowel_clusters or ()), key=len, reverse=True)
        return [re.findall("|".join([*map(re.escape, joined), "."]), one) for one in sentences]


def _runs(sentence: list[str]) -> list[list[str]]:
    if len(sentence) <= MAX_PHONEMES:
        return [sentence] if sentence else []
    return [list(run) for run in split_phonemes("".join(sentence), MAX_PHONEMES)]
