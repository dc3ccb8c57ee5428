"""Choose the device, precision and kernels from facts and settings, with a reason for each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from studio.hardware.builds import VENDORS, major
from studio.hardware.diagnosis import (
    Problem,
    install_kernels,
    missing_for_triton,
    why_unseen,
    why_unsupported,
    why_unusable,
)
from studio.hardware.facts import Facts, Gpu
from studio.runtime.compute import Compute

ATTENTION_ORDER = ("vllm", "fa3_fwd_interface", "flash_attn_interface", "flash_attn", "torch")
DTYPES = ("float32", "float16", "bfloat16")
_AMPERE = (8, 0)


@dataclass(frozen=True)
class Overrides:
    """The user's settings. `device` is cpu, cuda, rocm, xpu or mps, with an optional `:N`."""

    device: str = "auto"
    dtype: str = "auto"
    attention: str = "auto"
    sampler: str = "auto"
    graphs: bool | None = None


@dataclass(frozen=True)
class Plan:
    compute: Compute
    # cpu, cuda, rocm, xpu or mps.
    kind: str
    # The chosen card, and every usable card of its kind, each with its memory.
    gpu: Gpu | None
    gpus: tuple[Gpu, ...]
    # To be set before a worker starts.
    env: Mapping[str, str]
    reasons: tuple[str, ...]
    # Unusable GPUs and ignored settings. Each is also listed in `reasons`.
    problems: tuple[Problem, ...]
    # Suggested installs that would make this machine faster.
    offers: tuple[str, ...]


def plan(facts: Facts, overrides: Overrides | None = None) -> Plan:
    return _Planner(facts, overrides or Overrides()).plan()


def _limits_convolutions(facts: Facts) -> bool:
    """A short trial sentence stays under the limit, so it has to be known from the version."""
    version = tuple(int(part) for part in facts.macos_version.split(".") if part.isdecimal())
    return () < version < (15, 1)


class _Planner:
    def __init__(self, facts: Facts, overrides: Overrides) -> None:
        # Unsupported GPUs have no fix, so they are not reported as problems at each start.
        self.left_out = {
            gpu: why for gpu in (*facts.gpus, *facts.unseen) if (why := why_unsupported(facts, gpu))
        }
        self.facts = replace(
            facts,
            gpus=tuple(gpu for gpu in facts.gpus if gpu not in self.left_out),
            unseen=tuple(gpu for gpu in facts.unseen if gpu not in self.left_out),
        )
        self.overrides = overrides
        self.reasons: list[str] = []
        self.problems: list[Problem] = []

    def plan(self) -> Plan:
        usable = self._usable_gpus()
        gpu = self._device(usable)
        self.reasons += [
            f"Device: not {other.name}; a torch build supports only one vendor's GPUs."
            for other in self._passed_over()
        ]
        self.reasons += [
            f"Device: not {other.name}; {why}." for other, why in self.left_out.items()
        ]
        dtype = self._dtype(gpu)
        env = self._environment(gpu)
        compute = Compute(
            device=gpu.device if gpu else "cpu",
            dtype=dtype,
            attention=self._attention(gpu, dtype),
            sampler=self._sampler(gpu, env),
            graphs=self._graphs(gpu),
            threads=self.facts.cores,
        )
        return Plan(
            compute=compute,
            kind=gpu.kind if gpu else "cpu",
            gpu=gpu,
            gpus=tuple(other for other in usable if gpu and other.kind == gpu.kind),
            env=env,
            reasons=(*self.reasons, *map(str, self.problems)),
            problems=tuple(self.problems),
            offers=self._offers(gpu),
        )

    def _refuse(self, setting: str, why: str) -> None:
        value = getattr(self.overrides, setting)
        message = f"The setting {setting} = {value} is ignored: {why}."
        self.problems.append(Problem(message, f"Change or unset STUDIO_{setting.upper()}."))

    def _usable_gpus(self) -> list[Gpu]:
        verdicts = [(gpu, why_unusable(self.facts, gpu)) for gpu in self.facts.gpus]
        self.problems += [problem for _, problem in verdicts if problem]
        if self.facts.error:
            message = f"The hardware probe stopped early ({self.facts.error})."
            self.problems.append(Problem(message, "Check the GPU driver and the torch install."))
        else:
            wanted = [gpu for gpu in self.facts.unseen if gpu not in self._passed_over()]
            self.problems += dict.fromkeys(why_unseen(self.facts, gpu) for gpu in wanted)
        return [gpu for gpu, problem in verdicts if problem is None]

    def _passed_over(self) -> list[Gpu]:
        """GPUs of other vendors than the preferred one, since a torch build supports only one."""
        kinds = {gpu.kind for gpu in (*self.facts.gpus, *self.facts.unseen)}
        best = next((kind for kind in VENDORS if kind in kinds), "")
        return [gpu for gpu in self.facts.unseen if gpu.kind != best]

    def _device(self, usable: list[Gpu]) -> Gpu | None:
        wanted = self.overrides.device.strip().lower()
        if wanted == "cpu":
            self.reasons.append("Device: the CPU, as the settings ask.")
            return None
        named = [
            gpu
            for gpu in usable
            if wanted in (gpu.kind, f"{gpu.kind}:{gpu.index}", gpu.device, gpu.device.split(":")[0])
        ]
        if wanted != "auto" and not named:
            choices = ", ".join([*(gpu.device for gpu in usable), "cpu"])
            self._refuse("device", f"the usable devices are {choices}")
        if not named and usable and _limits_convolutions(self.facts):
            self.reasons.append(
                "Device: the CPU. Before macOS 15.1, Apple's GPU fails on convolutions of over "
                "65,536 steps, which a long sentence needs. Update macOS to use the GPU."
            )
            return None
        if not usable:
            self.reasons.append(f"Device: the CPU ({self.facts.cores} cores); no GPU is usable.")
            return None
        gpu = max(named or usable, key=lambda card: (card.memory_mb, card.capability))
        if named:
            why = "as the settings ask"
        elif len(usable) > 1:
            why = f"which has the most memory of {len(usable)} GPUs"
        else:
            why = "the only usable GPU"
        self.reasons.append(
            f"Device: {gpu.name} ({gpu.device}, {gpu.memory_mb / 1024:.0f} GB), {why}."
        )
        return gpu

    def _dtype(self, gpu: Gpu | None) -> str:
        wanted = self.overrides.dtype
        if wanted == "bfloat16" and gpu and not gpu.bfloat16:
            self._refuse("dtype", f"{gpu.name} cannot compute in it")
            wanted = "auto"
        elif wanted not in (*DTYPES, "auto"):
            self._refuse("dtype", f"choose from {', '.join(DTYPES)}")
            wanted = "auto"
        if wanted != "auto":
            dtype, why = wanted, "as the settings ask"
        elif gpu is None:
            dtype, why = "float32", "with Qwen3-TTS quantised to 8 bits to save memory bandwidth"
        elif not gpu.bfloat16 or (gpu.kind == "cuda" and gpu.capability < _AMPERE):
            dtype, why = (
                "float16",
                "since the card lacks bfloat16; models that overflow use float32",
            )
        else:
            dtype, why = "bfloat16", "which halves memory and keeps float32's range"
        self.reasons.append(f"Precision: {dtype}, {why}.")
        return dtype

    def _missing(self, package: str) -> str:
        if package in self.facts.broken:
            return f"it is installed but fails to import ({self.facts.broken[package]})"
        return "" if package in self.facts.packages else "it is not installed"

    def _attention_obstacle(self, source: str, gpu: Gpu | None, dtype: str) -> str:
        if source == "torch":
            return ""
        cuda = gpu.capability if gpu and gpu.kind == "cuda" else (0, 0)
        if source in ("fa3_fwd_interface", "flash_attn_interface") and cuda[0] != 9:
            return "FlashAttention 3 needs a Hopper card (compute capability 9.x)"
        if source == "vllm" and cuda < _AMPERE:
            return "it needs an NVIDIA card of compute capability 8.0 or more"
        if source == "flash_attn" and cuda < _AMPERE and not (gpu and gpu.kind == "rocm"):
            return "it needs ROCm, or an NVIDIA card of compute capability 8.0 or more"
        if dtype == "float32":
            return "flash attention has no float32 kernels"
        return self._missing(source)

    def _attention(self, gpu: Gpu | None, dtype: str) -> tuple[str, ...]:
        obstacle = {name: self._attention_obstacle(name, gpu, dtype) for name in ATTENTION_ORDER}
        wanted = self.overrides.attention
        if obstacle.get(wanted) == "":
            self.reasons.append(f"Attention: {wanted}, as the settings ask.")
            return tuple(dict.fromkeys((wanted, "torch")))
        if wanted != "auto":
            self._refuse("attention", obstacle.get(wanted, f"choose from {', '.join(obstacle)}"))
        if gpu is None or gpu.kind not in ("cuda", "rocm"):
            self.reasons.append("Attention: torch; the flash kernels need CUDA or ROCm.")
            return ("torch",)
        candidates = tuple(name for name, why in obstacle.items() if not why)
        self.reasons.append(f"Attention: {candidates[0]}, the first backend that suits this card.")
        self.reasons += [f"Attention: not {name}; {why}." for name, why in obstacle.items() if why]
        return candidates

    def _sampler(self, gpu: Gpu | None, env: Mapping[str, str]) -> str:
        wanted = self.overrides.sampler
        if wanted == "torch":
            self.reasons.append("Sampler: torch, as the settings ask.")
            return "torch"
        switch = {**self.facts.environ, **env}.get("VLLM_USE_FLASHINFER_SAMPLER")
        if gpu is None or gpu.kind != "cuda" or gpu.capability < _AMPERE:
            obstacle = "FlashInfer needs an NVIDIA card of compute capability 8.0 or more"
        elif switch == "0" and wanted != "flashinfer":
            obstacle = "FlashInfer is switched off by VLLM_USE_FLASHINFER_SAMPLER=0"
        else:
            missing = self._missing("flashinfer")
            obstacle = missing and f"FlashInfer would suit, but {missing}"
        if wanted not in ("auto", "flashinfer"):
            self._refuse("sampler", "choose flashinfer or torch")
        elif wanted == "flashinfer" and obstacle:
            self._refuse("sampler", obstacle)
        sampler = "torch" if obstacle else "flashinfer"
        self.reasons.append(
            f"Sampler: {sampler}; {obstacle or 'it is installed and suits the card'}."
        )
        return sampler

    def _graphs(self, gpu: Gpu | None) -> bool:
        if self.overrides.graphs is False:
            self.reasons.append("Graphs: off, as the settings ask.")
            return False
        if gpu and gpu.kind == "cuda":
            self.reasons.append("Graphs: on; a whole decoding step becomes one launch.")
            return True
        if self.overrides.graphs:
            self._refuse("graphs", "they need an NVIDIA card")
        self.reasons.append("Graphs: off; they need an NVIDIA card.")
        return False

    def _environment(self, gpu: Gpu | None) -> dict[str, str]:
        env: dict[str, str] = {}
        if gpu and gpu.kind == "mps":
            env["PYTORCH_ENABLE_MPS_FALLBACK"] = "1"
            self.reasons.append("Environment: operations that Apple's GPU lacks run on the CPU.")
        blackwell = gpu is not None and gpu.kind == "cuda" and gpu.capability[0] == 12
        if gpu and blackwell:
            env["VLLM_USE_FLASHINFER_SAMPLER"] = "0"
            env["TORCH_CUDA_ARCH_LIST"] = f"12.{gpu.capability[1]}+PTX"
            self.reasons.append(
                "Environment: FlashInfer's compiler misdetects compute capability 12.x, so its "
                "sampler is switched off and TORCH_CUDA_ARCH_LIST is set."
            )
        for name in sorted(env.keys() & self.facts.environ.keys()):
            env[name] = self.facts.environ[name]
            self.reasons.append(f"Environment: {name} keeps your value, {env[name]}.")
        if blackwell and self.facts.system == "Linux" and (first := self.facts.nvidia_lib):
            rest = self.facts.environ.get("LD_LIBRARY_PATH", "").split(":")
            env["LD_LIBRARY_PATH"] = ":".join(dict.fromkeys(filter(None, [first, *rest])))
            self.reasons.append(f"Environment: {first} comes first, so NVRTC finds its builtins.")
        return env

    def _offers(self, gpu: Gpu | None) -> tuple[str, ...]:
        if gpu is None or gpu.kind != "cuda" or self.facts.system != "Linux":
            return ()
        offers = []
        if lacking := missing_for_triton(self.facts):
            offers.append(f"For the fused kernels, {lacking}")
        missing = {"vllm", "flashinfer"} - set(self.facts.packages)
        # vLLM is compiled for CUDA 13, so installing it breaks a CUDA 12 build of torch.
        if missing and gpu.capability >= _AMPERE and major(self.facts.torch_cuda) != 12:
            kernels = "vLLM's flash attention and FlashInfer's sampler"
            offers.append(f"For {kernels}, run `{install_kernels()}`.")
        return tuple(offers)
