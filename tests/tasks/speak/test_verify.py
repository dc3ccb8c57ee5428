import pytest

from studio.audio.clip import Audio
from studio.context import Context
from studio.tasks.listen.transcribe import transcribe
from studio.tasks.speak.options import SpeechOptions
from studio.tasks.speak.prepare import set_up
from studio.tasks.speak.verify import Verifier
from studio.text.compare.verdict import judge
from tests.support import words

TEXT = "The captain counted seven boats in the harbour before the storm arrived."


@pytest.fixture(scope="module")
def verifier(studio):
    return Verifier(studio.models, set_up(studio, SpeechOptions(model="kokoro")), Context())


@pytest.fixture(scope="module")
def good(verifier):
    return verifier.say(TEXT)


def dropout(take):
    loudest_s = take.samples.argmax() / take.rate
    return [take.cut(0, loudest_s), Audio.silence(0.3, take.rate), take.cut(loudest_s)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda take: [take.cut(0, 2.6)],
        lambda take: [take.cut(0, 1.0), take.cut(2.0)],
        lambda take: [take.cut(0, 2.0), take.cut(1.0)],
        lambda take: [Audio.silence(take.seconds, take.rate)],
        dropout,
    ],
    ids=["end cut off", "words dropped", "phrase repeated", "silence", "dropout"],
)
def test_a_damaged_take_is_caught_and_made_again(verifier, good, damage):
    (_, first), (retake, second) = verifier.takes(TEXT, Audio.join(damage(good)))
    assert not first.passed and second.passed
    assert retake.seconds != good.seconds


def test_repeats_are_caught_although_the_listener_tidies_some_away(studio, verifier):
    text = "Let me see: I will give them a new pair of boots every Christmas."
    take = verifier.say(text)
    timed = transcribe(studio, take, model="whisper-base", words=True)
    starts = [word.start_s for segment in timed.segments for word in segment.words]
    verdicts = [
        verifier.check(text, Audio.join([take.cut(0, starts[at + 3]), take.cut(starts[at])]))
        for at in range(3, 10)
    ]
    assert sum(verdict.passed for verdict in verdicts) <= 1
    assert any(words(v.heard) == words(text) and not v.passed for v in verdicts)


def test_a_good_take_is_kept(verifier, good):
    assert verifier.best(TEXT, good)[0] is good


@pytest.mark.parametrize(
    ("spoken", "heard", "language", "passed"),
    [
        ("He paid twelve dollars.", "He paid $12.", "en", True),
        ("The knight rode home.", "The night road home.", "en", True),
        ("Do not open the door.", "Do open the door.", "en", False),
        ("今天天气很好。", "今天天氣很好", "zh", True),
        ("今天天气很好，我们去公园。", "今天天气很好", "zh", False),
    ],
)
def test_only_the_speaker_s_mistakes_count(spoken, heard, language, passed):
    assert judge(spoken, heard, language).passed == passed


def test_the_missing_words_are_marked():
    assert "Do [not] open" in judge("Do not open it.", "Do open it.", "en").notice().message


@pytest.mark.parametrize(
    ("spoken", "heard", "passes"),
    [
        *(("At six forty-five.", f"At {time}.", True) for time in ("645", "6.45", "6-45", "6:45")),
        ("At six oh five.", "At 605.", True),
        ("At six hundred forty-five.", "At 645.", True),
        ("At six forty-five.", "At 615.", False),
    ],
)
def test_a_time_of_day_may_be_heard_without_its_colon(spoken, heard, passes):
    assert judge(spoken, heard, "en").passed == passes
