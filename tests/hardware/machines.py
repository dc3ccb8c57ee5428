"""Machines as the probe would describe them."""

from dataclasses import replace

from studio.hardware.facts import KERNEL_MODULES, Facts, Gpu

ALL_PACKAGES = tuple(KERNEL_MODULES)
CU130 = ("sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120")
CU126 = ("sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90")

GTX_1080 = Gpu("cuda", 0, "GTX 1080", 8192, (6, 1), bfloat16=False)
T4 = Gpu("cuda", 0, "T4", 15360, (7, 5))
A100 = Gpu("cuda", 0, "A100", 40960, (8, 0))
RTX_4060 = Gpu("cuda", 0, "RTX 4060", 8188, (8, 9))
RTX_4090 = Gpu("cuda", 0, "RTX 4090", 24564, (8, 9))
H100 = Gpu("cuda", 0, "H100", 81559, (9, 0))
B200 = Gpu("cuda", 0, "B200", 183359, (10, 0))
RTX_5090 = Gpu("cuda", 0, "RTX 5090", 32607, (12, 0))
GB10 = Gpu("cuda", 0, "GB10", 122570, (12, 1))
ARC_B580 = Gpu("xpu", 0, "Arc B580", 12216)
MAX_1550 = Gpu("xpu", 0, "Data Center GPU Max 1550", 65536)
MI300X = Gpu("rocm", 0, "MI300X", 196608, (9, 4))
APPLE = Gpu("mps", 0, "Apple GPU", 16384)


def machine(*gpus, **facts):
    """These cards, numbered in order, under a torch that was built for them."""
    kind = gpus[0].kind if gpus else "cpu"
    usual = {"torch_build": "cpu" if kind == "mps" else kind, "cores": 8, "memory_mb": 32768}
    if kind == "cuda":
        usual |= {"architectures": CU130, "torch_cuda": "13.0", "driver": "580.95.05"}
        usual |= {"nvidia_lib": "/site/nvidia/cu13/lib"}
    if kind == "mps":
        usual["system"] = "Darwin"
    numbered = tuple(replace(gpu, index=index) for index, gpu in enumerate(gpus))
    return Facts(gpus=numbered, **(usual | facts))
