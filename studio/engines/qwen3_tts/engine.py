"""The Qwen3-TTS engine: loads a checkpoint, and submits requests to the scheduler."""

import json
import math
import secrets
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from studio.audio.clip import Audio
from studio.context import Notice
from studio.engines.base import Call, EngineSpec, SpeakRequest, TTSEngine
from studio.engines.qwen3_tts.batch import Batch, TakeInputs
from studio.engines.qwen3_tts.codec import Codec
from studio.engines.qwen3_tts.prompt import Prompt, PromptBuilder
from studio.engines.qwen3_tts.scheduler import Scheduler, Take
from studio.engines.qwen3_tts.talker import Talker
from studio.engines.qwen3_tts.voices import ReferenceCache
from studio.errors import BadInput, ModelUnavailable, TooLarge
from studio.runtime.cpu import has_bfloat16
from studio.runtime.runtime import Runtime
from studio.runtime.sampler import Sampling

_KINDS = ("custom_voice", "voice_design", "base")
_LONGEST_PROMPT = 2000
# A take is cut off at about three times the length of a slow reading, in case it never ends.
_SPARE_S, _S_PER_LETTER = 3.0, 0.2


def _read(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text(encoding="utf-8")))


def _letters(text: str) -> int:
    """A digit, or a Chinese, Japanese or Korean character, takes as long as three letters."""
    return sum(3 if c.isdigit() or unicodedata.east_asian_width(c) == "W" else 1 for c in text)


class Engine(TTSEngine):
    @torch.inference_mode()
    def __init__(self, spec: EngineSpec) -> None:
        folder, compute = spec.folder, spec.compute
        config = _read(folder / "config.json")
        self._kind = config.get("tts_model_type")
        if self._kind not in _KINDS or "25hz" in str(config.get("tokenizer_type")):
            raise ModelUnavailable(f"{folder} does not hold a 12 Hz Qwen3-TTS checkpoint.")
        codec_config = _read(folder / "speech_tokenizer" / "config.json")
        self._defaults = _read(folder / "generation_config.json")
        self._model, self._options = spec.model, spec.options
        self.rate: int = codec_config["output_sample_rate"]
        self.prompt_builder = PromptBuilder(folder, config)
        self.voices = ReferenceCache(folder, config, codec_config)

        overflows = compute.dtype == "float16"
        runtime = self.runtime = Runtime(
            replace(compute, dtype="float32", attention=("torch",)) if overflows else compute
        )
        if overflows:
            runtime.note("It runs in float32, since float16's range is too small for it.")
        int8 = compute.int8 and (compute.device, compute.dtype) == ("cpu", "float32")
        codec_in_bfloat16 = int8 and compute.mixed and has_bfloat16()
        codec_runtime = (
            Runtime(replace(compute, dtype="bfloat16")) if codec_in_bfloat16 else runtime
        )
        self._precision = f"int8, with the codec in {codec_runtime.describe()['dtype']}"
        advice = (
            f"Close other programs that use it, or try {spec.options.get('smaller', 'kokoro')}."
        )
        guard = partial(runtime.memory_guard, spec.model, advice)
        with guard():
            weights = runtime.weights(folder).under("talker")
            self.talker = Talker(runtime, config, weights, int8)
            weights = codec_runtime.weights(folder / "speech_tokenizer").under("decoder")
            self.codec = Codec(codec_runtime, codec_config["decoder_config"], weights)
            runtime.release_memory()
            self.batch = Batch(runtime, self.talker, self.codec)
            runtime.compile(self.batch.dry_run, spec.cache_dir)
            self.batch.warm()
        self._scheduler = Scheduler(runtime, self.batch, self.talker.end_code, guard)

    def describe(self) -> dict[str, str]:
        facts = self.runtime.describe()
        return facts | {"dtype": self._precision} if self.talker.int8 else facts

    def close(self) -> None:
        self._scheduler.close()

    def speak(self, request: SpeakRequest, call: Call) -> Iterator[Audio | Notice]:
        take = self.take(request)
        if take.repeatable and self.runtime.compiling:
            yield Notice(
                "kernels_compiling",
                "Faster kernels are still compiling. Once they are in use, "
                "this seed will give a different take.",
            )
        take.cancelled = call.cancelled
        self._scheduler.submit(take)
        ending = None
        try:
            while ending is None:
                output = take.outputs.get()
                if isinstance(output, str | Exception):
                    ending = output
                else:
                    yield Audio(output, self.rate)
        finally:
            if ending is None:
                call.cancel()
        if isinstance(ending, Exception):
            raise ending
        call.check()
        if ending == "capped":
            seconds = take.frames * self.codec.frame_samples / self.rate
            yield Notice(
                "speech_cut",
                f"The model did not stop after '{request.text[:40]}', so the take was cut at "
                f"{seconds:.0f} s. Try another seed or a lower temperature.",
            )

    def take(self, request: SpeakRequest) -> Take:
        prompt = self._prompt(request)
        if len(prompt.text) > _LONGEST_PROMPT:
            raise TooLarge(
                f"The instructions and one sentence come to {len(prompt.text):,} tokens, past "
                f"the limit of {_LONGEST_PROMPT:,}. Shorten the instructions."
            )
        seed = secrets.randbits(31) if request.seed is None else request.seed
        values, given = {**self._defaults, **request.options}, request.options
        sampling = Sampling(
            values.get("temperature", 0.9),
            round(values.get("top_k", 50)),
            values.get("top_p", 1.0),
            values.get("repetition_penalty", 1.05),
            seed,
        )
        residual_sampling = Sampling(
            given.get("detail_temperature", values.get("subtalker_temperature", 0.9)),
            values.get("subtalker_top_k", 50),
            values.get("subtalker_top_p", 1.0),
            seed=seed + 2**32,
        )
        pace = self._options.get("longest_s_per_letter", _S_PER_LETTER)
        longest_s = self._options.get("spare_s", _SPARE_S) + pace * _letters(request.text)
        max_frames = math.ceil(longest_s * self.rate / self.codec.frame_samples)
        inputs = TakeInputs(prompt, sampling, residual_sampling)
        return Take(inputs, max_frames, request.seed is not None, request.urgent)

    def _prompt(self, request: SpeakRequest) -> Prompt:
        text, language, reference = request.text, request.language, request.reference
        if not text.strip():
            raise BadInput("There is no text to say.")
        if self._kind == "base":
            if reference is None:
                raise BadInput(f"{self._model} speaks only in cloned voices. Choose one of yours.")
            transcript = reference.transcript if request.options.get("use_transcript", 1) else ""
            return self.prompt_builder.cloned(
                text, language, self.voices.of(reference.audio), transcript
            )
        if reference is not None:
            raise BadInput(f"{self._model} cannot clone a voice. Choose a Qwen3-TTS Base model.")
        speaker = request.voice.lower() if self._kind == "custom_voice" else ""
        return self.prompt_builder.stock(text, language, speaker, request.instructions)
