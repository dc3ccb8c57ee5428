"""The real probe, with this machine's torch or a stand-in for another machine's."""

import os
import sys

import pytest

from studio.hardware.plan import plan
from studio.hardware.probe import probe, usable_cores

TORCH = """
import os, time
from types import SimpleNamespace as Space

class Ones:
    __matmul__ = float = mean = lambda self, *_: self
    item = lambda self: 8

class Untouchable:
    def __getattr__(self, name):
        raise AssertionError("torch.cuda." + name)

def cards(*names, target="", native=True, **more):
    about = lambda i: Space(name=names[i], total_memory=2**34, major=12, minor=0,
                            gcnArchName=target, has_bfloat16_conversions=native)
    return Space(is_available=lambda: bool(names), device_count=lambda: len(names),
                 get_device_properties=about, **more)

__version__, float32, bfloat16 = "2.13.0", "float32", "bfloat16"
version = Space(hip=None, cuda=None, xpu=None)
cuda, xpu, backends = Untouchable(), cards(), Space(mps=cards())
ones = lambda *_, **__: Ones()
"""
NVIDIA = 'version.cuda = "13.0"; cuda = cards("RTX 5090", get_arch_list=lambda: ["sm_120"])'
ROCM = 'get_arch_list=lambda: ["gfx1030", "gfx1201"])'


@pytest.fixture
def probed(tmp_path, monkeypatch):
    """Probe with a torch that ends in these lines, and any other modules."""

    def run(torch, smi=None, timeout_s=60, **modules):
        for name, text in {"torch": TORCH + torch, **modules}.items():
            (tmp_path / f"{name}.py").write_text(text)
        if smi:
            if sys.platform == "win32":
                pytest.skip("the stand-in for nvidia-smi is a shell script")
            (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{smi}'\n")
            (tmp_path / "nvidia-smi").chmod(0o755)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        return probe(tmp_path / "cache", timeout_s=timeout_s)

    return run


def test_this_machine(tmp_path):
    facts = probe(tmp_path)
    assert (facts.error, facts.torch_version[:2]) == ("", "2.")
    assert 1 <= facts.cores == usable_cores() <= os.cpu_count()
    assert facts.memory_mb > 500


def test_xpu_is_chosen_without_ipex_or_any_cuda_call(probed):
    facts = probed('version.xpu = "2025"; xpu = cards("Arc B580")')
    assert (facts.error, facts.torch_build) == ("", "xpu")
    assert plan(facts).compute.device == "xpu:0"


def test_rocm_is_told_from_cuda(probed):
    facts = probed('version.hip = "7.2"; cuda = cards("RX 9070", target="gfx1201:xnack-", ' + ROCM)
    assert (plan(facts).kind, plan(facts).env) == ("rocm", {})


def test_an_amd_card_that_rocm_has_no_code_for_is_not_tried(probed):
    crashing = "\nones = lambda *_, **__: os._exit(134)"
    facts = probed(
        'version.hip = "7.2"; cuda = cards("RX 6600", target="gfx1032", ' + ROCM + crashing
    )
    planned = plan(facts)
    assert (planned.kind, planned.problems) == ("cpu", ())
    assert any("HSA_OVERRIDE_GFX_VERSION" in reason for reason in planned.reasons)


def test_emulated_bfloat16_is_not_used(probed):
    facts = probed('version.xpu = "2025"; xpu = cards("Iris Xe", native=False)')
    assert plan(facts).compute.dtype == "float16"


def test_a_card_that_torch_cannot_see_is_found_through_its_driver(probed):
    facts = probed("", smi="580.95.05, 8.9, 24564, NVIDIA GeForce RTX 4090")
    assert "RTX 4090 is present" in str(plan(facts).problems[0])
    assert "setup --torch cu130" in plan(facts).problems[0].fix


def test_a_line_of_warning_from_the_driver_is_not_a_card(probed):
    facts = probed("", smi="WARNING: infoROM is corrupted\n580.95.05, 12.1, [N/A], NVIDIA GB10")
    assert (facts.error, facts.unseen[0].name, facts.driver) == ("", "NVIDIA GB10", "580.95.05")


def test_a_card_that_fails_to_compute_is_tried_again_next_time(probed):
    failing = "\ndef ones(*_, **__): raise RuntimeError('no kernel image is available\\nmore')"
    assert probed(NVIDIA + failing).gpus[0].error == "no kernel image is available"
    assert probed(NVIDIA).gpus[0].error == ""


def test_a_good_answer_is_remembered_until_the_environment_changes(probed, monkeypatch):
    first = probed(NVIDIA)
    assert probed("os._exit(1)") == first
    monkeypatch.setenv("ZE_AFFINITY_MASK", "1")
    assert probed("os._exit(1)").error


def test_a_package_that_crashes_costs_neither_the_gpu_nor_the_other_packages(probed):
    facts = probed(
        NVIDIA,
        fa3_fwd_interface="import os; os._exit(139)",
        flash_attn_interface="raise ImportError('undefined symbol: _ZN3c10')",
        flash_attn="",
    )
    assert "crashed" in facts.broken["fa3_fwd_interface"]
    assert facts.broken["flash_attn_interface"] == "undefined symbol: _ZN3c10"
    assert "flash_attn" in facts.packages
    assert (plan(facts).compute.device, plan(facts).problems) == ("cuda:0", ())


@pytest.mark.parametrize(
    ("torch", "timeout_s", "said"),
    [
        ("os._exit(3)", 60, "status 3"),
        ("raise OSError('libcudart.so.13: no such file')", 60, "libcudart.so.13"),
        ("time.sleep(600)", 0.5, "no answer"),
    ],
)
def test_a_crash_or_a_hang_leaves_the_cpu_and_says_so(probed, torch, timeout_s, said):
    planned = plan(probed(torch, timeout_s=timeout_s))
    assert planned.compute.device == "cpu"
    assert said in planned.problems[0].message


def test_files_in_the_working_folder_are_not_imported(probed, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    (tmp_path / "here" / "torch.py").write_text("raise SystemExit('a file of the user')")
    monkeypatch.chdir(tmp_path / "here")
    assert probed(NVIDIA).error == ""
