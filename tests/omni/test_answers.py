"""Questions. With random weights an answer is nonsense, but a greedy one follows from its input."""

from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from PIL import Image

from studio.audio.clip import Audio
from studio.engines.protocols.chat import TextDelta
from studio.errors import BadInput
from studio.tasks.converse.conversation import Conversation
from tests.engines.vllm.support import SERVED
from tests.omni.checkpoints import MODELS
from tests.omni.served import is_sound, recording
from tests.support import wait_until

pytestmark = pytest.mark.jobs("understand")
sees = pytest.mark.models(*(model for model in MODELS if "video" in SERVED[model].accepts))


def picture(seed):
    return Image.fromarray(
        np.random.default_rng(seed).integers(0, 256, (2, 2, 3), np.uint8)
    ).resize((224, 224))


def image(folder, seed=0):
    picture(seed).save(path := folder / f"{seed}.png")
    return path


def video(folder, seed=0, sound=False, n_frames=8):
    path = folder / f"{seed}-{sound}.mp4"
    with av.open(path, "w") as file:
        frames = file.add_stream("mpeg4", rate=4, width=224, height=224)
        track = file.add_stream("aac", rate=16000, layout="mono") if sound else None
        for number in range(n_frames):
            file.mux(frames.encode(av.VideoFrame.from_image(picture(100 * seed + number))))
        file.mux(frames.encode())
        if track:
            tone = np.sin(np.arange(4000 * n_frames, dtype=np.float32) / 5)
            frame = av.AudioFrame.from_ndarray(tone[None], "fltp", "mono")
            frame.sample_rate = 16000
            file.mux([*track.encode(frame), *track.encode()])
    return path


def differ(*replies):
    return all(one.text for one in replies) and len({one.text for one in replies}) == len(replies)


def test_a_written_answer_follows_the_question(served):
    reply = served.ask()
    assert differ(reply, served.ask("How far is the nearest station from here?"))
    assert served.ask().text == reply.text and not reply.chunks


@pytest.mark.jobs("converse")
def test_a_spoken_answer_in_every_voice(served):
    takes = [Audio.join(served.ask(voice=voice.id).chunks) for voice in served.card.voices]
    assert all(is_sound(take) and take.rate == served.card.sample_rate for take in takes)
    assert len({take.to_pcm16() for take in takes}) == len(takes)


def test_recordings(served):
    assert differ(served.ask(), *(served.ask(files=[recording(number)]) for number in (2, 5)))


@sees
def test_images(served, tmp_path):
    assert differ(served.ask(), *(served.ask(files=[image(tmp_path, seed)]) for seed in (0, 1)))


@sees
def test_videos_with_and_without_sound(served, tmp_path):
    videos = [video(tmp_path), video(tmp_path, 1), video(tmp_path, sound=True)]
    assert differ(*(served.ask(files=[path]) for path in videos))


@sees
def test_an_image_beside_a_video_with_sound_kills_no_stage(served, tmp_path):
    files, stages = [image(tmp_path, 2), video(tmp_path, 2, sound=True)], served.stages()
    assert served.ask(files=files).text
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda path: served.ask(files=[path]).text, files * 2))
    assert served.stages() == stages


def test_several_turns(served):
    conversation, voice = (
        Conversation(served.studio),
        "" if "converse" in served.card.jobs else None,
    )
    served.ask(files=[recording(2)], conversation=conversation)
    served.ask("And then?", conversation=conversation, voice=voice)
    assert differ(served.ask("Go on.", conversation=conversation), served.ask("Go on."))
    assert len(conversation.turns) >= 4


def test_cancelling_an_answer(served):
    voice = "" if "converse" in served.card.jobs else None
    with served.answer(voice=voice, max_tokens=200) as answer:
        next(event for event in answer if isinstance(event, TextDelta | Audio))
    wait_until(lambda: not served.worker.calls)
    assert served.work()


def test_too_long_a_conversation_is_refused(served):
    conversation = Conversation(served.studio)
    conversation.resume([("Tell me more. " * 500, "No.")] * 12)
    with pytest.raises(BadInput, match="can take in at once"):
        served.ask(conversation=conversation)


@sees
def test_a_video_of_one_frame_is_answered_or_refused(served, tmp_path):
    try:
        assert served.ask(files=[video(tmp_path, n_frames=1)]).text
    except BadInput as refusal:
        assert "two frames" in str(refusal)
