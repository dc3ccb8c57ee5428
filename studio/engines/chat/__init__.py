"""Small chat models in the studio's own runtime."""

import secrets
from collections.abc import Iterator
from dataclasses import replace

from studio.context import Notice
from studio.engines.base import Call, EngineSpec
from studio.engines.chat.generator import Generator
from studio.engines.chat.prompt import PromptBuilder
from studio.engines.protocols.chat import ChatEngine, ChatRequest, TextDelta, Turn, cut_short
from studio.runtime.device_thread import DeviceThread
from studio.runtime.runtime import Runtime
from studio.runtime.sampler import Sampling

_CONTEXT_TOKENS = 8192
# A long prompt is prefilled in chunks, so that cancelling does not wait for all of it.
_PREFILL_TOKENS = 256
_HISTORY_CUT = "The conversation is too long for this model, so it has forgotten the start."


class Engine(ChatEngine):
    def __init__(self, spec: EngineSpec) -> None:
        self._options = spec.options
        self.runtime = Runtime(spec.compute)
        advice = "Unload other models, or choose a smaller chat model."
        self.on_device = DeviceThread(self.runtime, spec.model, advice)
        self._prompt_builder = PromptBuilder(spec.folder)
        self.generator = self.on_device(Generator, self.runtime, spec.folder)
        wanted = spec.options.get("context_tokens", _CONTEXT_TOKENS)
        self._context: int = min(wanted, self.generator.max_positions)
        list(self.chat(ChatRequest((Turn("user", "Hi"),), max_tokens=1), Call()))
        self.runtime.compile(self.generator.dry_run)

    def describe(self) -> dict[str, str]:
        return self.runtime.describe()

    def chat(self, request: ChatRequest, call: Call) -> Iterator[TextDelta | Notice]:
        generator, detokeniser = self.generator, self._prompt_builder.detokeniser()
        room = self._context - min(request.max_tokens, self._context // 2)
        prompt, n_dropped = self._prompt_builder.fit(request, room)
        if n_dropped:
            yield Notice("history_cut", _HISTORY_CUT)
        self.runtime.activate()
        uncached = self.on_device(generator.start, prompt, self._sampling(request))
        for at in range(0, len(uncached), _PREFILL_TOKENS):
            call.check()
            self.on_device(generator.read, uncached[at : at + _PREFILL_TOKENS])
        token, limit = prompt[-1], min(request.max_tokens, self._context - len(prompt))
        for _ in range(limit):
            call.check()
            token = self.on_device(generator.after, token)
            if token == self._prompt_builder.end or token in generator.ends:
                return
            if text := detokeniser.push(token):
                yield TextDelta(text)
        yield cut_short(replace(request, max_tokens=limit))

    def _sampling(self, request: ChatRequest) -> Sampling:
        values = {**self._options, **request.options}
        return Sampling(
            values.get("temperature", 0.7),
            int(values.get("top_k", 50)),
            values.get("top_p", 1.0),
            values.get("repetition_penalty", 1.0),
            secrets.randbits(31) if request.seed is None else request.seed,
        )
