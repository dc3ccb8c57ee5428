"""Voices that do not use espeak-ng: real weights, under another voice's configuration."""

import json
import shutil

import pytest

from studio.audio.clip import Audio
from studio.catalog import piper_index
from studio.context import Notice
from studio.engines.base import Call, EngineSpec, SpeakRequest
from studio.engines.g2p.spelling import spell_numbers
from studio.engines.piper import Engine
from studio.runtime.compute import Compute
from tests.support import need_model

UKRAINIAN = "абвгґдеєжзиіїйклмнопрстуфхцчшщьюя"


@pytest.fixture
def voice(studio, tmp_path, monkeypatch):
    def load(language, phoneme_type):
        card = need_model(studio, "piper-ljspeech")
        model = studio.models.weights.folder(card) / card.options["model"]
        config = json.loads(model.with_suffix(".onnx.json").read_bytes())
        config |= {"phoneme_type": phoneme_type, "language": {"family": language}}
        if phoneme_type == "text":
            symbols = "_^$ .,'\u0306\u0308" + UKRAINIAN
            config["phoneme_id_map"] = {symbol: [n] for n, symbol in enumerate(symbols)}
        shutil.copyfile(model, tmp_path / "voice.onnx")
        (tmp_path / "voice.onnx.json").write_text(json.dumps(config))
        # The engine changes folder, and this changes it back afterwards.
        monkeypatch.chdir(tmp_path)
        return Engine(EngineSpec("x", tmp_path, tmp_path, Compute(), {"model": "voice.onnx"}))

    return load


@pytest.mark.parametrize(
    ("language", "phoneme_type", "opening", "spelled"),
    [("he", "hebrew", "יש לי", "עשרים וחמש"), ("uk", "text", "Я маю", "двадцять п'ять")],
)
def test_numbers_are_spoken_and_dropped_words_are_reported(
    voice, language, phoneme_type, opening, spelled
):
    engine = voice(language, phoneme_type)

    def phonemes(text):
        return next(engine.phonemes(SpeakRequest(text), Call()))

    assert phonemes(f"{opening} 25.") == phonemes(f"{opening} {spelled}.") != phonemes(opening)
    outputs = list(engine.speak(SpeakRequest(f"{opening} 25."), Call()))
    assert [type(output) for output in outputs] == [Audio]
    notice, _ = engine.speak(SpeakRequest(f"{opening} iPhone 5%"), Call())
    assert isinstance(notice, Notice) and "“iPhone”, “%”" in notice.message


@pytest.mark.parametrize(
    ("language", "text", "spelled"),
    [
        ("uk", "1 000 і 3,05.", "одна тисяча і три кома нуль пʼять."),
        ("uk", "-2, 1-2, 007", "мінус два, один - два, нуль нуль сім"),
        ("he", "2,000", "אלפיים"),
        ("he", "3.5", "שלוש נקודה חמש"),
        ("xx", "25", "25"),
    ],
)
def test_numbers_follow_the_languages_own_separators(language, text, spelled):
    assert spell_numbers(text, language) == spelled


def test_the_sorbian_voice_is_not_offered_for_serbian():
    card = piper_index.find("sr_RS-serbski_institut-medium-hsb")
    assert "Sorbian" in card.name and "sr" not in card.languages
    assert card.files[0].startswith("sr/sr_RS/") and not piper_index.speaking("sr")
