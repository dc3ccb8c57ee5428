"""Languages, probabilities and second readings, with Whisper base on speech that Kokoro makes."""

from dataclasses import replace
from itertools import groupby

import pytest

from studio.audio.clip import Audio
from studio.audio.resample import resample
from studio.engines.base import EngineSpec
from studio.engines.protocols.asr import Hints
from studio.engines.vad.segmenter import VadSegmenter
from studio.engines.vad.speech import SpeechFrames
from studio.engines.whisper import Engine
from studio.errors import BadInput
from studio.tasks.listen.options import ListenOptions
from studio.tasks.listen.transcribe import start_transcription
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.speech import speak
from tests.listening import MODEL, RATE, THURSDAY, TWO_LINES, blocks, captioning, scene
from tests.support import words

SPANISH = "Mi hermana vive cerca del mercado y compra fruta todos los días."


@pytest.fixture(scope="module")
def spanish(studio):
    options = SpeechOptions(model="kokoro", voice="ef_dora")
    return resample(Audio.join(speak(studio, options, SPANISH)), RATE)


def heard(studio, audio, timed=False, **options):
    work = start_transcription(studio, audio, ListenOptions(model=MODEL, **options), words=timed)
    return work.collect(), [notice.message for notice in work.context.notices]


def test_each_language_is_written_as_it_is_spoken(studio, spanish):
    transcript, notices = heard(studio, scene(studio, TWO_LINES, 0.5, spanish, 0.5, TWO_LINES))
    runs = groupby(transcript.segments, key=lambda segment: segment.language)
    written = [(code, words("".join(s.text for s in run))) for code, run in runs]
    assert written == [("en", words(TWO_LINES)), ("es", words(SPANISH)), ("en", words(TWO_LINES))]
    assert (transcript.language, notices) == ("en", [])


def test_another_language_than_the_one_asked_for_gets_a_notice(studio, spanish):
    transcript, notices = heard(studio, scene(studio, TWO_LINES, 61, spanish), language="en")
    assert [n[:33] for n in notices] == ["Spanish seems to be spoken at 1:0"], transcript.segments


def test_detection_keeps_to_the_languages_given(studio, spanish):
    transcript, _ = heard(studio, spanish, languages=["Portuguese", "de"])
    assert {segment.language for segment in transcript.segments} == {"pt"}
    with pytest.raises(BadInput, match="does not know the language 'yue'"):
        heard(studio, spanish, languages=["en", "yue"])


def test_live_captions_follow_a_change_of_language_at_a_pause(studio, spanish):
    with captioning(studio) as (captioner, _):
        for block in blocks(scene(studio, TWO_LINES, 0.3, TWO_LINES, 1.2, spanish), RATE):
            captioner.send(block)
    assert words(captioner.written.transcript.text)[-5:] == words(SPANISH)[-5:]


def test_a_made_up_word_is_the_doubtful_one_and_word_times_change_no_text(studio):
    audio = scene(studio, "We walked home along the Zorvethquilabrax river.")
    ((timed,), (plain,)) = (heard(studio, audio, timed)[0].segments for timed in (True, False))
    assert plain == replace(timed, words=())
    probabilities = [word.probability for word in timed.words]
    assert min(probabilities[1:5]) > 0.75 > min(probabilities[5:-1])
    assert -1.5 < timed.avg_logprob < -0.05 and 0 < timed.no_speech_prob < 0.2


def test_speech_that_a_reading_skipped_is_read_again_by_itself(studio):
    card = studio.models.card(MODEL)
    folder, cache = studio.models.weights.folder(card), studio.settings.cache_dir / "models" / MODEL
    engine = Engine(EngineSpec(MODEL, folder, cache, options=card.options))
    lines = [
        THURSDAY,
        "Nobody on the platform seemed to mind the cold at all.",
        THURSDAY,
        TWO_LINES,
    ]
    audio = scene(studio, *(part for line in lines for part in (line, 0.6)))
    speech = sum(VadSegmenter(engine.vad, 0.8).run([audio]), SpeechFrames.empty())
    decoder, hints = engine.decoder, Hints("en")
    (first,) = decoder.decode([window := decoder.encode(speech)], hints)
    cut_short = replace(first, words=first.words[: -len(words(TWO_LINES))])
    repaired = decoder.checked(window, hints, cut_short)
    assert words("".join(word.text for word in repaired)) == words(" ".join(lines))
    assert repaired[:4] == first.words[:4]
