"""A vLLM plugin that lets vLLM-Omni 0.30 run MiMo-Audio on a device other than CUDA.

It runs in the server's environment and imports nothing of the studio. With this folder on
PYTHONPATH, vLLM finds it through the dist-info folder beside it, in each of its processes.
"""

import functools
import importlib.abc
import importlib.machinery
import os
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import torch

_LLM_MODULE = "vllm_omni.model_executor.models.mimo_audio.mimo_audio_llm"


def register() -> None:
    """Does nothing on CUDA, or on ROCm, which also provides `torch.cuda`. Safe to call twice."""
    if torch.version.hip or (torch.version.cuda and torch.cuda.device_count()):
        return
    # All three of MiMo's modules call this unguarded, and without CUDA it raises.
    torch.cuda.is_current_stream_capturing = _never_capturing
    # Otherwise the audio tokenizer runs on the CPU in the front end, and tries for CUDA graphs.
    if accelerator := torch.accelerator.current_accelerator():
        os.environ.setdefault("MIMO_AUDIO_TOKENIZER_DEVICE", accelerator.type)
    os.environ.setdefault("MIMO_AUDIO_TOKENIZER_CUDA_GRAPH", "0")
    if module := sys.modules.get(_LLM_MODULE):
        _patch(module)
    elif not any(isinstance(finder, _AfterImport) for finder in sys.meta_path):
        # Importing it now would be slow for every other model, and circular for some processes.
        sys.meta_path.insert(0, _AfterImport())


def _never_capturing() -> bool:
    return False


def _patch(module: ModuleType) -> None:
    model = module.MiMoAudioLLMForConditionalGeneration
    for name in ("local_forward", "base_local_forward"):
        if not hasattr(method := getattr(model, name), "__wrapped__"):
            setattr(model, name, _on_input_device(method))


def _on_input_device(method: Callable[..., Any]) -> Callable[..., Any]:
    """Its `tokens_device` defaults to the CPU, and its callers rely on the default."""

    @functools.wraps(method)
    def patched(self: Any, local_embeds: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        if len(args) < 2:
            kwargs.setdefault("tokens_device", local_embeds.device)
        return method(self, local_embeds, *args, **kwargs)

    return patched


class _PatchingLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _patch(module)


class _AfterImport(importlib.abc.MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if fullname != _LLM_MODULE:
            return None
        spec = importlib.machinery.PathFinder.find_spec(fullname, path)
        if spec and spec.origin:
            spec.loader = _PatchingLoader(fullname, spec.origin)
        return spec
