"""From what the system's tools print to a build of torch, for the launcher and the plan alike."""

import pytest

from studio.hardware import system_gpus
from studio.hardware.builds import choose_build
from studio.hardware.plan import plan
from tests.hardware.machines import machine


@pytest.fixture
def listed(tmp_path, monkeypatch):
    def made(nvidia="", amd=(), adapters="", system="Linux"):
        def output_of(program, *arguments):
            if program != "nvidia-smi":
                return adapters if (program == "powershell") == (system == "Windows") else ""
            if "GPU-" in nvidia and "compute_cap" in arguments[0]:
                return ""
            return "\n".join(f"{line}, 8192, A card" for line in nvidia.splitlines())

        for number, version in enumerate((0, *amd)):
            (node := tmp_path / str(number)).mkdir(exist_ok=True)
            (node / "properties").write_text(f"simd_count 4\ngfx_target_version {version}\n")
        monkeypatch.setattr(system_gpus, "_AMD_NODES", tmp_path)
        monkeypatch.setattr(system_gpus, "_output_of", output_of)
        monkeypatch.setattr(system_gpus.platform, "system", lambda: system)
        return system_gpus.listed_gpus()

    monkeypatch.delenv("HSA_OVERRIDE_GFX_VERSION", raising=False)
    return made


ARC = "VGA compatible controller: Intel Corporation DG2 [Arc A770]"
MACHINES = {
    "no card": ({"adapters": "VGA: Intel UHD Graphics 620"}, "cpu", ""),
    "Ada": ({"nvidia": "580.65.06, 8.9"}, "cu130", ""),
    "older driver": ({"nvidia": "560.94, 8.6"}, "cu126", ""),
    "Pascal": ({"nvidia": "580.65.06, 6.1"}, "cu126", ""),
    "the newer of two": ({"nvidia": "580.1, 6.1\n580.1, 12.0"}, "cu130", ""),
    "Blackwell, older driver": ({"nvidia": "575.51, 12.0"}, "cpu", "driver 580"),
    "driver below 525": ({"nvidia": "515.1, 8.6"}, "cpu", "driver"),
    "driver that tells no capability": ({"nvidia": "470.1, GPU-1f"}, "cpu", "driver"),
    "Kepler": ({"nvidia": "530.1, 3.5"}, "cpu", "5.0"),
    "NVIDIA before Intel": ({"nvidia": "580.1, 8.9", "adapters": ARC}, "cu130", ""),
    "Arc A": ({"adapters": ARC}, "xpu", ""),
    "Arc on Windows": ({"adapters": "Intel(R) Arc(TM) B580", "system": "Windows"}, "xpu", ""),
    "RX 7900": ({"amd": [110000]}, "rocm7.2", ""),
    "MI250": ({"amd": [90010]}, "rocm7.2", ""),
    "Strix Halo": ({"amd": [110501]}, "rocm7.2", ""),
    "RX 7900 beside a Ryzen's graphics": ({"amd": [100306, 110000]}, "rocm7.2", "gfx1036"),
    "RX 580": ({"amd": [80003]}, "cpu", "gfx803"),
    "RX 5700": ({"amd": [100100]}, "cpu", "gfx1010"),
    "RX 6600": ({"amd": [100302]}, "cpu", "HSA_OVERRIDE_GFX_VERSION=10.3.0"),
    "older Ryzen laptop": ({"amd": [90012]}, "cpu", "gfx90c"),
    "newer Ryzen laptop": ({"amd": [110003]}, "cpu", "integrated GPU"),
}


@pytest.mark.parametrize(("tools", "build", "why"), MACHINES.values(), ids=MACHINES)
def test_the_build_fits_and_the_plan_asks_for_the_same(listed, tools, build, why):
    driver, found = listed(**tools)
    chosen, notes = choose_build(driver, found)
    assert (chosen, bool(notes)) == (build, bool(why))
    assert why in " ".join(notes)
    fixes = [problem.fix for problem in plan(machine(unseen=tuple(found), driver=driver)).problems]
    if "driver" in why:
        assert [fix.startswith("Install NVIDIA driver") for fix in fixes] == [True]
    elif build == "cpu":
        assert fixes == []
    else:
        assert any(f"--torch {build}" in fix for fix in fixes)


def test_the_users_override_of_an_amd_target_counts(listed, monkeypatch):
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "10.3.0")
    assert choose_build(*listed(amd=[100302])) == ("rocm7.2", [])
