"""vLLM-Omni's own model runners, inside vLLM's CPU worker."""

import os
from importlib import import_module
from unittest.mock import patch

import torch
from vllm.platforms import current_platform
from vllm.v1.worker import cpu_worker
from vllm.v1.worker.cpu_model_runner import CPUModelRunner
from vllm_omni.worker.base import OmniGPUWorkerBase
from vllm_omni.worker.gpu_ar_model_runner import GPUARModelRunner
from vllm_omni.worker.gpu_generation_model_runner import GPUGenerationModelRunner
from vllm_omni.worker.mixins import OmniWorkerMixin


class AutoregressiveRunner(GPUARModelRunner, CPUModelRunner):
    """A sample drawn in the middle of a chunked prefill is discarded, and its generator rewound.

    vLLM rewinds by an offset, which only CUDA's generators have.
    """

    def _sample(self, *arguments, **options):
        generators, discarded = self.input_batch.generators, self.discard_request_mask.np
        states = {one: one.get_state() for row, one in generators.items() if discarded[row]}
        sampled = super()._sample(*arguments, **options)
        for generator, state in states.items():
            generator.set_state(state)
        return sampled

    def _bookkeeping_sync(self, *arguments, **options):
        with patch.object(self.input_batch, "generators", {}):
            return super()._bookkeeping_sync(*arguments, **options)


class GenerationRunner(GPUGenerationModelRunner, CPUModelRunner):
    pass


class _TorchWithoutBfloat16:
    bfloat16 = torch.float32

    def __getattr__(self, name):
        return getattr(torch, name)


class _Worker(OmniWorkerMixin, cpu_worker.CPUWorker):
    encoder_loaded = OmniGPUWorkerBase.encoder_loaded

    def __init__(self, *arguments, **options):
        # The CPU worker would read the stage's GPU number as a NUMA node.
        os.environ.pop(current_platform.device_control_env_var, None)
        super().__init__(*arguments, **options)

    def init_device(self):
        self.use_v2_model_runner = False
        # The CPU platform leaves this None, and vLLM-Omni's runners compare it with a number.
        self.vllm_config.compilation_config.max_cudagraph_capture_size = 0
        cpu_worker.CPUModelRunner = self.model_runner_cls
        super().init_device()


class AutoregressiveWorker(_Worker):
    model_runner_cls = AutoregressiveRunner

    def load_model(self, *arguments, **options):
        # Qwen3-TTS's talker hard-codes bfloat16 in places, whose rounding changes greedy choices.
        if self.model_config.hf_config.model_type == "qwen3_tts":
            for name in ("qwen3_tts_talker", "prompt_embeds_builder"):
                module = import_module(f"vllm_omni.model_executor.models.qwen3_tts.{name}")
                module.torch = _TorchWithoutBfloat16()
        super().load_model(*arguments, **options)

    def compile_or_warm_up_model(self):
        # Qwen2.5-Omni's talker chooses its voice during the warm-up, which the CPU worker skips.
        qwen2_5 = type(self.model_runner.model).__name__.startswith("Qwen2_5")
        if qwen2_5 and self.model_config.model_stage == "talker":
            self.model_runner._dummy_run(8)
        return super().compile_or_warm_up_model()


class GenerationWorker(_Worker):
    model_runner_cls = GenerationRunner
