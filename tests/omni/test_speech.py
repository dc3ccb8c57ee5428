"""Speaking, cloning and designing. With random weights, the sound is noise that the input sets."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.context import Context
from studio.documents import read_text
from studio.engines.base import Reference, SpeakRequest, TTSEngine
from studio.tasks.projects import create_project, render
from tests.omni.served import is_sound, recording, same_sound
from tests.support import wait_until

pytestmark = pytest.mark.jobs("speak", "clone", "design")
# Their flow matching draws its noise from the server's global generator.
IGNORES_THE_SEED = ("voxtral-tts", "ming-omni-talker")


def test_whole_speech_follows_the_text(served):
    audio = served.say()
    assert is_sound(audio) and audio.rate == served.card.sample_rate
    assert not same_sound(audio, served.say("Rain is due."))


def test_streamed_speech(served):
    chunks = list(served.speech(whole=False))
    assert is_sound(Audio.join(chunks))
    # Ming's talker does not stream, and a short take of MiMo's fits its first chunk.
    assert len(chunks) > 1 or served.card.id in ("ming-omni-talker", "mimo-audio")
    if served.card.id not in IGNORES_THE_SEED:
        assert same_sound(Audio.join(chunks), served.say())


@pytest.mark.jobs("speak")
def test_every_voice(served):
    with ThreadPoolExecutor(8) as pool:
        takes = list(pool.map(lambda voice: served.say("Hi.", voice=voice.id), served.card.voices))
    assert all(map(is_sound, takes))
    assert len({take.to_pcm16() for take in takes}) == len(takes)


@pytest.mark.jobs("clone")
@pytest.mark.parametrize("transcript", [True, False])
def test_a_clone_follows_its_reference(served, transcript):
    one, other = (served.say(voice=served.clone(number, transcript)) for number in (2, 5))
    assert is_sound(one) and is_sound(other) and not same_sound(one, other)


@pytest.mark.models("qwen3-tts-1.7b-customvoice-vllm", "qwen3-tts-1.7b-voicedesign-vllm")
def test_instructions_count_even_past_500_characters(served):
    short, long = (served.say(instructions="Speak slowly. " * count) for count in (1, 50))
    assert is_sound(long) and not same_sound(short, long)


@pytest.mark.models("qwen3-tts-0.6b-customvoice-vllm", "qwen3-tts-0.6b-base-vllm")
def test_a_take_that_never_ends_is_cut_off_with_a_notice(served, tmp_path):
    # So many codes are then likely that the end token is hardly ever drawn.
    request = SpeakRequest("Hi.", seed=1, options={"temperature": 2, "top_k": 2000})
    if "clone" in served.card.jobs:
        request = replace(request, reference=Reference(decode(recording(2)), "", tmp_path))
    context = Context()
    take = served.studio.models.call(served.card, TTSEngine.speak, request, context=context)
    assert Audio.join(take).seconds > 4
    assert [notice.code for notice in context.notices] == ["speech_cut"]


def test_cancelling_leaves_the_server_usable(served):
    chunks = iter(served.speech("One more line. " * 20, whole=False))
    next(chunks)
    chunks.close()
    wait_until(lambda: not served.worker.calls)
    assert served.work()


def test_a_project(served):
    script, studio = read_text("First line. Second line. Third line."), served.studio
    project = create_project(studio, script, served.speech_options())
    render(studio, project.id).wait()
    projects = studio.library.projects
    assert len(list(projects.rows(project))) == 3
    assert not list(projects.rows(project, to_do=True))
