"""Which torch build supports which GPU. Standard library only, since the launcher imports it."""

from collections.abc import Sequence

from studio.hardware.facts import Gpu

TORCH = "2.13.0"
TORCH_INDEX = "https://download.pytorch.org/whl/{}"
ROCM = "rocm7.2"
# A build supports one GPU vendor. This is the order of preference.
VENDORS = ("cuda", "rocm", "xpu")
DRIVER_FOR_CUDA = {12: 525, 13: 580}
CUDA_BUILDS = {12: "cu126", 13: "cu130"}
# vLLM and FlashInfer are compiled for this build alone.
KERNEL_BUILD = CUDA_BUILDS[13]

# CUDA 13 dropped the cards before Turing; CUDA 12.6 has those from Maxwell to Hopper.
_OLDEST_FOR_CUDA_13 = (7, 5)
_OLDEST_FOR_CUDA_12, _NEWEST_FOR_CUDA_12 = (5, 0), (9, 0)
# The ROCm build's targets: discrete GPUs and Strix Halo, then integrated laptop GPUs.
_ROCM_CARDS = {
    *("gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030"),
    *("gfx1100", "gfx1101", "gfx1102", "gfx1151", "gfx1200", "gfx1201"),
}
_ROCM_LAPTOPS = {"gfx1103", "gfx1150"}
# The RX 6400 to 6750, which can run the code of the RX 6800.
_LIKE_GFX1030 = {"gfx1031", "gfx1032", "gfx1034"}


def major(version: str) -> int:
    head = version.partition(".")[0]
    return int(head) if head.isdecimal() else 0


def driver_is_old(driver: str, cuda: int) -> bool:
    return 0 < major(driver) < DRIVER_FOR_CUDA.get(cuda, 0)


def cuda_for(driver: str, gpu: Gpu) -> int:
    """The CUDA major version for a GPU: 12 if the GPU or its driver is too old for 13."""
    needs_12 = (0, 0) < gpu.capability < _OLDEST_FOR_CUDA_13
    suits_12 = gpu.capability <= _NEWEST_FOR_CUDA_12 and not driver_is_old(driver, 12)
    return 12 if needs_12 or (suits_12 and driver_is_old(driver, 13)) else 13


def build_for(driver: str, gpu: Gpu) -> str:
    if gpu.kind == "cuda":
        return CUDA_BUILDS[cuda_for(driver, gpu)]
    return ROCM if gpu.kind == "rocm" else gpu.kind


def why_no_build(gpu: Gpu) -> str:
    """Why no torch build is installed for this GPU. Empty if a build suits it."""
    if gpu.kind == "cuda" and (0, 0) < gpu.capability < _OLDEST_FOR_CUDA_12:
        return "no build of torch runs on cards below compute capability 5.0"
    if not gpu.target or gpu.target in _ROCM_CARDS:
        return ""
    if gpu.target in _ROCM_LAPTOPS:
        return (
            f"it is an integrated GPU, so torch's large {ROCM} build is installed only on request"
        )
    why = f"torch's {ROCM} build has no code for it"
    if gpu.target in _LIKE_GFX1030:
        why += ", though it may run if HSA_OVERRIDE_GFX_VERSION=10.3.0 is set"
    return why


def choose_build(driver: str, cards: Sequence[Gpu]) -> tuple[str, list[str]]:
    """The build for a machine that is not a Mac, and why any card goes unused."""
    usable, notes = [], []
    for gpu in cards:
        if why := why_no_build(gpu):
            notes.append(f"{gpu.name} will not be used: {why}.")
        elif gpu.kind == "cuda" and driver_is_old(driver, cuda := cuda_for(driver, gpu)):
            notes.append(
                f"{gpu.name} will not be used: it needs NVIDIA driver {DRIVER_FOR_CUDA[cuda]} or "
                f"newer, and has {driver}."
            )
        else:
            usable.append(gpu)
    best = max(usable, key=lambda gpu: (-VENDORS.index(gpu.kind), gpu.capability), default=None)
    return build_for(driver, best) if best else "cpu", notes
