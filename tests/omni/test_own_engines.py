"""The same checkpoint in our own engine and on the server, both greedy and in float32.

The two build their prompts independently, so equal output checks both.
"""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from studio.audio.clip import Audio
from studio.audio.decode import decode
from studio.engines.base import Call, Reference, SpeakRequest, TTSEngine
from studio.engines.protocols.asr import RATE, LiveRequest, LiveUpdate, StreamingTranscriber
from tests.omni.checkpoints import MODELS
from tests.omni.served import SENTENCE, recording

# The server's vocoder sees only 72 frames before each chunk, and ours sees all that it depends on.
SAME_CONTEXT_SAMPLES = 72 * 1920


def own_card(served):
    return served.studio.models.card(served.card.id.removesuffix("-vllm"))


def sound(outputs):
    return Audio.join(output for output in outputs if isinstance(output, Audio)).samples


def requests(card, folder):
    plain = SpeakRequest(SENTENCE, language="en", seed=1)
    if "clone" in card.jobs:
        heard = Audio.from_pcm16(decode(recording(2), 24000).to_pcm16(), 24000)
        references = (Reference(heard, text, folder) for text in ("Some words.", ""))
        return [replace(plain, reference=reference) for reference in references]
    plain = replace(plain, instructions="" if card.instructions == "no" else "Calm and low.")
    if "design" in card.jobs:
        return [plain, replace(plain, language="")]
    # Eric speaks a dialect, which changes the prompt for Chinese.
    dialect = replace(plain, voice="eric", text="今天很好。", language="zh")
    return [replace(plain, voice="ryan"), replace(plain, voice="serena", language=""), dialect]


@pytest.mark.models(*(model for model in MODELS if model.startswith("qwen3-tts")))
def test_qwen3_tts_gives_the_same_waveform(served, tmp_path, monkeypatch):
    from studio.engines.qwen3_tts import Engine

    # Our engine takes the speaker embedding before it adds the pause, which the server cannot do.
    monkeypatch.setattr("studio.engines.qwen3_tts.voices.PAUSE_S", 0)

    def error(request):
        request = replace(request, options={"temperature": 0})
        theirs = sound(served.studio.models.call(served.card, TTSEngine.speak, request))
        if (reference := request.reference) and reference.transcript:
            audio = Audio.join([reference.audio, Audio.silence(0.5, 24000)])
            request = replace(request, reference=replace(reference, audio=audio))
        request = replace(request, options={"temperature": 0, "detail_temperature": 0})
        ours = sound(engine.speak(request, Call()))
        # Each has its own limit for a take that never ends.
        length = min(len(ours), len(theirs))
        if len(ours) != len(theirs) and length < 4 * 24000:
            return np.inf
        length = min(length, SAME_CONTEXT_SAMPLES)
        ours, theirs = ours[:length], theirs[:length]
        return float(np.linalg.norm(ours - theirs) / np.linalg.norm(ours - ours.mean()))

    with closing(Engine(served.studio.models.engine_spec(own_card(served)))) as engine:
        errors = [error(request) for request in requests(served.card, tmp_path)]
    assert max(errors) < 0.02, errors


@pytest.mark.models("voxtral-realtime-vllm")
def test_voxtral_realtime_gives_the_same_words(served):
    def heard(card, lead_s):
        models = served.studio.models
        stream = models.call(card, StreamingTranscriber.live, LiveRequest(), "live")
        stream.send(Audio.silence(lead_s, RATE))
        stream.send(Audio.from_pcm16(decode(recording(2), RATE).to_pcm16(), RATE))
        stream.finish()
        updates = [update for update in stream if isinstance(update, LiveUpdate)]
        return "".join(word.text for update in updates for word in update.final).split()

    # After its first chunk, the server's live mel frames are 2.5 ms earlier than those of a file.
    ours, theirs = heard(own_card(served), 0.8025), heard(served.card, 0.8)
    # The two round the closing silence differently, by up to a step.
    assert abs(len(ours) - len(theirs)) <= 1
    length = min(len(ours), len(theirs))
    assert len(set(ours)) > 5 and ours[:length] == theirs[:length]
