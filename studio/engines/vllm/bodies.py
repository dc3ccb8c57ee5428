"""Request bodies. They omit the model's name, which can differ between servers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from studio.audio.clip import Audio
from studio.engines.base import Reference, SpeakRequest
from studio.engines.protocols.asr import Hints
from studio.engines.protocols.chat import ChatRequest, Turn
from studio.engines.protocols.server_spec import Dialect
from studio.engines.vllm.wav import data_url, to_wav
from studio.text.language.scripts import base_language, is_unspaced

Body = dict[str, Any]

_MAX_FRAMES = 4096
# Silence after a reference. Without it, the reference's last sound leaks into the take.
_REFERENCE_TAIL_S = 0.5
_SHORTEST_REFERENCE_S = 1.0
# Voxtral Realtime writes one token for each step of audio, and this many for its closing silence.
_TAIL_STEPS = 11


def longest_take_s(text: str, speed: float = 1.0) -> float:
    """Over twice the expected duration. A UTF-8 byte takes about as long in any script."""
    return (4 + len(text.encode()) / 6) / min(speed, 1.0)


def speech(dialect: Dialect, request: SpeakRequest, seed: int, stream: bool) -> Body:
    body: Body = {"input": request.text, "response_format": "wav", "seed": seed}
    if stream:
        # Unlike raw bytes, server-sent events distinguish a complete take from a truncated one.
        body["stream_format"] = "sse"
        body["response_format"] = "pcm" if dialect.streams_pcm else "wav"
    if request.speed != 1:
        body["speed"] = request.speed
    if dialect.task_type:
        body["task_type"] = dialect.task_type
    if reference := request.reference:
        if reference.transcript.strip():
            body["ref_audio"] = _audio_url(_padded(reference))
            body["ref_text"] = reference.transcript
        else:
            # Only a speaker embedding is taken from it, which silence would dilute.
            body["ref_audio"] = _audio_url(_padded(reference, tail_s=0))
            body["x_vector_only_mode"] = True
    elif request.voice:
        body["voice"] = request.voice
    if request.instructions:
        body["instructions"] = request.instructions
    if dialect.languages:
        language = base_language(request.language)
        in_dialect = dialect.dialect_voices.get(request.voice) == language
        body["language"] = "Auto" if in_dialect else dialect.languages.get(language, "Auto")
    if dialect.frames_per_s:
        frames = math.ceil(longest_take_s(request.text) * dialect.frames_per_s) + 1
        body["max_new_tokens"] = min(_MAX_FRAMES, frames)
    if request.options:
        body["extra_params"] = _numbers(request.options)
    return body


def spoken_chat(dialect: Dialect, request: SpeakRequest, seed: int) -> Body:
    """Speech from a model that has only the chat route."""
    prompts, messages = dialect.prompts, []
    if request.reference:
        content = [_text(prompts.clone), _audio(_padded(request.reference))]
        messages.append({"role": "system", "content": content})
    chinese = prompts.speak_zh and any(map(is_unspaced, request.text))
    lead = prompts.speak_zh if chinese else prompts.speak
    messages.append({"role": "user", "content": [_text(lead + request.text)]})
    return _chat(dialect, messages, _MAX_FRAMES, seed, request.options, spoken=True)


def answer(dialect: Dialect, request: ChatRequest, spoken: bool) -> Body:
    prompts, fixed = dialect.prompts, spoken and dialect.prompts.system_is_fixed
    parts = (prompts.system, "" if fixed else request.system, prompts.system_end)
    system = "\n\n".join(filter(None, parts))
    # In a spoken conversation, audio without text is the user's turn and needs no default prompt.
    unasked = "" if spoken else prompts.understand
    in_video = _sound_stays_in_video(dialect, request.turns)
    messages = [_message(dialect, turn, unasked, in_video) for turn in request.turns]
    if fixed and request.system:
        messages[0]["content"].insert(0, _text(f"{request.system}\n\n"))
    if system:
        messages.insert(0, {"role": "system", "content": [_text(system)]})
    body = _chat(dialect, messages, request.max_tokens, request.seed, request.options, spoken)
    if in_video:
        body["mm_processor_kwargs"] = {"use_audio_in_video": True}
    if spoken and dialect.chat_voice and request.voice:
        body["voice"] = request.voice
    return body


def transcribing_chat(dialect: Dialect, audio: Audio) -> Body:
    message = {"role": "user", "content": [_audio(audio), _text(dialect.prompts.transcribe)]}
    max_tokens = 32 + round(20 * audio.seconds)
    return _chat(dialect, [message], max_tokens, None, {"temperature": 0}, spoken=False)


def transcription(dialect: Dialect, hints: Hints, timed: bool, seconds: float) -> dict[str, str]:
    """The multipart form's fields, other than the file."""
    fields = {"language": hints.language, "prompt": hints.prompt}
    form = {name: value for name, value in fields.items() if value}
    if dialect.live == "realtime":
        # Otherwise the server decodes on past the end of the audio, where the model repeats itself.
        steps = math.ceil(round(seconds * dialect.frames_per_s, 3))
        form["max_completion_tokens"] = str(steps + _TAIL_STEPS)
    return form | {"response_format": "verbose_json" if timed else "json"}


def _chat(
    dialect: Dialect,
    messages: Sequence[Body],
    max_tokens: int,
    seed: int | None,
    options: Mapping[str, float],
    spoken: bool,
) -> Body:
    modalities = ["text", "audio"] if spoken else ["text"]
    if spoken and dialect.max_spoken_steps:
        max_tokens = min(max_tokens, dialect.max_spoken_steps)
    body: Body = {
        "messages": list(messages),
        "max_tokens": max_tokens,
        "stream": True,
        # While audio is pending the server omits the text's finish reason, so the token count is
        # needed to detect truncation.
        "stream_options": {"include_usage": True},
        **_numbers(options),
    }
    if seed is not None:
        body["seed"] = seed
    if dialect.omni:
        body["modalities"] = modalities
    if dialect.template_modalities:
        body["chat_template_kwargs"] = {"output_modalities": modalities}
    if spoken:
        # Each chunk is encoded separately, and raw PCM is the only format that concatenates.
        body["audio"] = {"format": "pcm16"}
        # An empty answer kills Qwen2.5-Omni's talker.
        body["min_tokens"] = 1
    return body


def _sound_stays_in_video(dialect: Dialect, turns: Sequence[Turn]) -> bool:
    """Whether `use_audio_in_video` is safe. If not, each soundtrack is sent after its video.

    The option applies to all of a request's videos, fails on one without sound, and mistakes the
    request's first audio clips for their soundtracks.
    """
    sounds = [item.sound for turn in turns for item in turn.media if item.kind == "video"]
    if not (dialect.audio_in_video and sounds) or any(turn.audio for turn in turns):
        return False
    return all(sound is not None and len(_parts(dialect, sound)) == 1 for sound in sounds)


def _parts(dialect: Dialect, audio: Audio) -> list[Audio]:
    count = math.ceil(audio.seconds / dialect.longest_audio_s) if dialect.longest_audio_s else 1
    return [Audio(part, audio.rate) for part in np.array_split(audio.samples, max(1, count))]


def _message(dialect: Dialect, turn: Turn, unasked: str, in_video: bool) -> Body:
    content: list[Body] = []
    for item in turn.media:
        key = f"{item.kind}_url"
        content.append({"type": key, key: {"url": data_url(item.data, item.mime)}})
        if item.sound is not None and not in_video:
            content += map(_audio, _parts(dialect, item.sound))
    content += (_audio(part) for audio in turn.audio for part in _parts(dialect, audio))
    text = turn.text or (unasked if content else "")
    return {
        "role": turn.role,
        "content": [*content, _text(text)] if text or not content else content,
    }


def _text(text: str) -> Body:
    # The server would parse `<|...|>` as a special token, even in the user's text.
    return {"type": "text", "text": text.replace("<|", "< |")}


def _audio(audio: Audio) -> Body:
    return {"type": "audio_url", "audio_url": {"url": _audio_url(audio)}}


def _audio_url(audio: Audio) -> str:
    return data_url(to_wav(audio), "audio/wav")


def _padded(reference: Reference, tail_s: float = _REFERENCE_TAIL_S) -> Audio:
    audio = reference.audio
    tail_s = max(tail_s, _SHORTEST_REFERENCE_S - audio.seconds)
    return Audio.join([audio, Audio.silence(tail_s, audio.rate)])


def _numbers(options: Mapping[str, float]) -> Body:
    return {name: round(value) if name == "top_k" else value for name, value in options.items()}
