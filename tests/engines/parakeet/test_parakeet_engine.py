"""The engine on real weights, against the kinds of fault that users of this model report."""

import re
from itertools import groupby

import numpy as np
import pytest

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.audio.resample import resample
from studio.engines.asr.words import DecodedWord, text_of
from studio.engines.base import Call
from studio.engines.parakeet import Engine
from studio.engines.parakeet.decoder import WindowDecoder
from studio.engines.parakeet.live import continuation
from studio.engines.protocols.asr import Hints, LiveRequest, Source, TranscribeRequest
from studio.engines.vad.segmenter import VadSegmenter
from studio.engines.vad.speech import SpeechFrames
from studio.errors import BadInput
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from studio.text.transcript import Segment, Word
from tests.listening import RATE, THURSDAY, TWO_LINES, blocks, said, scene
from tests.support import PARAKEET, words

HAN = "[\u4e00-\u9fff]"
SPANISH = "Mi hermana vive cerca del mercado y compra fruta todos los días."


@pytest.fixture(scope="module")
def engine(parakeet_studio):
    models = parakeet_studio.models
    return Engine(models.engine_spec(models.card(PARAKEET)))


@pytest.fixture(scope="module")
def spanish(studio):
    options = SpeechOptions(model="kokoro", voice="ef_dora")
    return resample(Audio.join(speak(studio, options, SPANISH)), RATE)


@pytest.fixture(scope="module")
def mandarin(shared):
    return decode(shared / "speech" / "aishell-BAC009S0724W0121.flac", RATE)


def transcribed(engine, audio, **hints):
    outputs = engine.transcribe(TranscribeRequest(Source(audio), Hints(**hints), True), Call())
    return [output for output in outputs if isinstance(output, Segment)]


def text(parts):
    return "".join(part.text for part in parts)


def by_language(segments):
    runs = groupby(segments, key=lambda segment: segment.language)
    return [(code, text(run)) for code, run in runs]


def speech_of(engine, audio):
    return sum(VadSegmenter(engine.vad, 0.8).run([audio]), SpeechFrames.empty())


def captioned(engine, audio):
    """With a decode for every second of audio, as on a slow machine."""
    stream = engine.stream(LiveRequest())
    updates = [update for block in blocks(audio, RATE) for update in stream.push(block)]
    return [*updates, *stream.finish()]


def test_words_have_their_digits_times_and_probabilities(studio, engine):
    first, second = transcribed(engine, scene(studio, 2.0, THURSDAY, 3.0, "It costs 365 dollars."))
    assert (words(first.text), first.language) == (words(THURSDAY), "en")
    assert "365" in second.text and len(second.words) <= 4
    end_s = 2 + said(studio, THURSDAY).seconds
    times = [first.start_s, first.end_s, second.start_s]
    assert times == pytest.approx([2, end_s, end_s + 3], abs=0.3)
    assert all(0.3 < word.probability <= 1 for word in first.words)


@pytest.mark.parametrize(("before_s", "after_s"), [(0, 0.4), (0.5, 0), (0.6, 1.0)])
def test_digital_silence_beside_a_short_clip_does_not_empty_it(studio, engine, before_s, after_s):
    audio = scene(studio, before_s, THURSDAY, after_s)
    assert words(text(transcribed(engine, audio, language="en"))) == words(THURSDAY)


def test_a_quiet_ending_is_kept(studio, engine):
    quiet = Audio(said(studio, THURSDAY).samples * np.float32(0.04), RATE)
    segments = transcribed(engine, scene(studio, TWO_LINES, 0.6, quiet), language="en")
    assert words(text(segments)) == words(f"{TWO_LINES} {THURSDAY}")


def test_silence_and_noise_give_no_words(engine):
    noise = np.random.default_rng(0).standard_normal(3 * RATE, np.float32) * np.float32(0.1)
    assert transcribed(engine, Audio.join([Audio.silence(3, RATE), Audio(noise, RATE)])) == []


def test_a_dropped_stretch_gets_its_words_in_order(studio, engine, monkeypatch):
    decode_all = engine.backend.decode

    def dropping(windows, terms):
        monkeypatch.undo()
        return [row[:6] + row[10:] for row in decode_all(windows, terms)]

    # The gap's edges are pauses. In mid-speech, what the model hears there depends on rounding.
    first, last = "The morning train was late again.", "We walked home along the river."
    audio = scene(studio, first, 0.4, THURSDAY, 0.4, last)
    monkeypatch.setattr(engine.backend, "decode", dropping)
    written = words(text(transcribed(engine, audio, language="en")))
    assert written == words(f"{first} {THURSDAY} {last}")


def test_speech_that_parakeet_never_gives_words_for_goes_to_whisper(studio, engine, monkeypatch):
    monkeypatch.setattr(engine.backend, "decode", lambda windows, terms: [[] for _ in windows])
    assert words(text(transcribed(engine, said(studio, TWO_LINES)))) == words(TWO_LINES)


@pytest.mark.parametrize("later", [[], [Word(" Margaret", 0.96, 1.4, 0.9)]])
def test_words_invented_where_speech_breaks_off_are_left_out(later):
    class Inventing:
        def decode(self, windows, terms):
            invented = [Word(f" {word}", 0.88, 0.96, 0.4) for word in ("going", "to", "be", "able")]
            return [[Word(" You", 0.24, 0.4, 0.9), Word(" who", 0.48, 0.6, 0.9), *invented, *later]]

    speech = SpeechFrames.whole(np.ones(2 * RATE, np.float32))
    assert text_of(WindowDecoder(Inventing()).once(speech)) == " You who" + text_of(later)


def test_each_language_of_a_file_is_written_as_it_is_spoken(studio, engine, spanish, mandarin):
    audio = scene(studio, TWO_LINES, 0.5, mandarin, 0.5, spanish)
    runs = by_language(transcribed(engine, audio))
    assert [code for code, _ in runs] == ["en", "zh", "es"], runs
    english, chinese, rest = (written for _, written in runs)
    assert (words(english), words(rest)) == (words(TWO_LINES), words(SPANISH))
    assert len(re.findall(HAN, chinese)) >= 10


@pytest.mark.parametrize("named", ["", "es"])
def test_a_drift_into_english_is_transcribed_again(engine, spanish, monkeypatch, named):
    def drifting(windows, terms):
        english = "My sister lives near the market and she buys fruit there every day.".split()  # noqa: SIM905
        step_s = len(windows[0]) / RATE / len(english)
        return [[Word(f" {w}", n * step_s, (n + 1) * step_s, 0.95) for n, w in enumerate(english)]]

    monkeypatch.setattr(engine.backend, "decode", drifting)
    ((code, written),) = by_language(transcribed(engine, spanish, language=named))
    assert (code, words(written)) == ("es", words(SPANISH))


def test_fluent_greek_is_still_left_to_whisper(studio, engine, monkeypatch):
    speech, router = speech_of(engine, said(studio, THURSDAY)), engine.router(Hints())
    step = len(speech) // 4
    greek = [" Στείλε", " το", " την", " Πέμπτη."]
    fluent = [DecodedWord(word, n * step, (n + 1) * step, 0.99) for n, word in enumerate(greek)]
    monkeypatch.setattr(router, "_probabilities", lambda speech: {"el": 0.9, "bg": 0.1})
    assert router.identify(speech, fluent) == "el"


def test_fluent_speech_needs_whisper_only_to_identify_its_start(studio, engine, monkeypatch):
    router = engine.router(Hints())
    monkeypatch.setattr(router.whisper, "encode", pytest.fail)
    speech = speech_of(engine, said(studio, TWO_LINES))
    (passage,) = router.passages(speech, router.parakeet.once(speech), "en")
    assert words(text_of(passage.words)) == words(TWO_LINES)


def test_a_name_in_the_prompt_is_boosted(engine, shared):
    audio = decode(shared / "speech" / "ls-1688-142285-0005.flac", RATE)
    prompt = "They used to live at Helstone in the south."
    assert "Helstone" in text(transcribed(engine, audio, language="en", prompt=prompt))


@pytest.mark.parametrize("hints", [{"translate": True}, {"language": "ja"}])
def test_what_it_cannot_do_is_refused(studio, engine, hints):
    with pytest.raises(BadInput, match=r"(?i)whisper"):
        transcribed(engine, said(studio, THURSDAY), **hints)


def test_live_words_become_final_once_and_before_the_end(studio, engine):
    updates = captioned(engine, scene(studio, TWO_LINES, 0.2, THURSDAY))
    final = [word for update in updates for word in update.final]
    assert words(text(final)) == words(f"{TWO_LINES} {THURSDAY}")
    assert len(updates[-1].final) < len(final) / 2 and any(update.partial for update in updates)
    assert updates[-1].language == "en"


def test_live_captions_go_to_whisper_and_back(studio, engine, mandarin):
    updates = captioned(engine, scene(studio, THURSDAY, 1.2, mandarin, 1.2, TWO_LINES))
    written = text(word for update in updates for word in update.final)
    assert written.startswith(" Send it on Thursday") and len(re.findall(HAN, written)) >= 10
    assert (words(written)[-6:], updates[-1].language) == (words(TWO_LINES)[-6:], "en")


def placed(line, shift=0):
    return [
        DecodedWord(f" {w}", 10 * n + shift, 10 * n + 8 + shift) for n, w in enumerate(line.split())
    ]


@pytest.mark.parametrize(
    ("final", "again", "shift", "rest"),
    [
        ("we walked home", "we walked home along it", 3, " along it"),
        ("we walked home", "we walked home along it", 14, " along it"),
        ("we walked home", "we walked Holm along it", 0, " along it"),
        ("no no", "no no no thanks", -2, " no thanks"),
        ("we walked home", "we walked home. Then it rained", 0, ". Then it rained"),
        ("we walked home.", "we walked home then it rained", 0, " Then it rained"),
    ],
)
def test_a_new_decode_continues_after_the_final_words(final, again, shift, rest):
    assert text_of(continuation(placed(final), placed(again, shift))) == rest
