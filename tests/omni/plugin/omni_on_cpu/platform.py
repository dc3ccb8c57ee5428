"""vLLM's CPU platform, with what vLLM-Omni asks of a platform besides."""

import psutil
import torch
from vllm.platforms.cpu import CpuPlatform
from vllm_omni.platforms.interface import OmniPlatform, OmniPlatformEnum

# The most GPUs that a card's layout names. All of them stand for the CPU.
N_DEVICES = 4


class CpuOmniPlatform(OmniPlatform, CpuPlatform):
    _omni_enum = OmniPlatformEnum.OOT

    @classmethod
    def get_omni_ar_worker_cls(cls):
        return "omni_on_cpu.workers.AutoregressiveWorker"

    @classmethod
    def get_omni_generation_worker_cls(cls):
        return "omni_on_cpu.workers.GenerationWorker"

    @classmethod
    def get_default_stage_config_path(cls):
        return "vllm_omni/deploy"

    @classmethod
    def supports_torch_inductor(cls):
        return False

    @classmethod
    def supports_talker_mtp_graph_capture(cls):
        return False

    @classmethod
    def get_torch_device(cls, local_rank=None):
        return torch.device("cpu")

    @classmethod
    def get_device_count(cls):
        return N_DEVICES

    @classmethod
    def get_device_version(cls):
        return None

    @classmethod
    def synchronize(cls):
        pass

    @classmethod
    def get_free_memory(cls, device=None):
        return psutil.virtual_memory().available

    @classmethod
    def get_device_memory(cls, device=None):
        memory = psutil.virtual_memory()
        return memory.available, memory.total

    @classmethod
    def get_diffusion_attn_backend_cls(cls, *arguments, **options):
        from vllm_omni.diffusion.attention.backends.registry import DiffusionAttentionBackendEnum

        return DiffusionAttentionBackendEnum.TORCH_SDPA.get_path()
