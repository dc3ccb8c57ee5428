from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.hardware.facts import Facts, Gpu
from studio.hardware.plan import ATTENTION_ORDER, DTYPES, Overrides, plan
from tests.hardware import machines as m
from tests.hardware.machines import ALL_PACKAGES as ALL
from tests.hardware.machines import machine

FA3 = "fa3_fwd_interface flash_attn_interface"
# fmt: off
TABLE = {
    # facts: device, dtype, attention in order, sampler, graphs
    "no GPU": (machine(packages=ALL), "cpu", "float32", "torch", "torch", False),
    "Pascal": (machine(m.GTX_1080, architectures=m.CU126, packages=ALL),
               "cuda:0", "float16", "torch", "torch", True),
    "Turing": (machine(m.T4, packages=ALL), "cuda:0", "float16", "torch", "torch", True),
    "Ampere, bare": (machine(m.A100), "cuda:0", "bfloat16", "torch", "torch", True),
    "Ampere": (machine(m.A100, packages=ALL),
               "cuda:0", "bfloat16", "vllm flash_attn torch", "flashinfer", True),
    "Ada": (machine(m.RTX_4090, packages=("flash_attn",)),
            "cuda:0", "bfloat16", "flash_attn torch", "torch", True),
    "Hopper": (machine(m.H100, packages=ALL),
               "cuda:0", "bfloat16", f"vllm {FA3} flash_attn torch", "flashinfer", True),
    "Hopper, no vLLM": (machine(m.H100, packages=ALL[1:]),
                        "cuda:0", "bfloat16", f"{FA3} flash_attn torch", "flashinfer", True),
    "B200": (machine(m.B200, packages=ALL),
             "cuda:0", "bfloat16", "vllm flash_attn torch", "flashinfer", True),
    "RTX 5090": (machine(m.RTX_5090, packages=ALL),
                 "cuda:0", "bfloat16", "vllm flash_attn torch", "torch", True),
    "Intel": (machine(m.ARC_B580, packages=ALL), "xpu:0", "bfloat16", "torch", "torch", False),
    # Its architecture reads as 9.4, which is not Hopper.
    "AMD": (machine(m.MI300X, packages=ALL),
            "cuda:0", "bfloat16", "flash_attn torch", "torch", False),
    "Apple": (machine(m.APPLE, packages=ALL), "mps", "bfloat16", "torch", "torch", False),
    "old macOS": (machine(replace(m.APPLE, bfloat16=False)),
                  "mps", "float16", "torch", "torch", False),
    "largest of three": (machine(m.RTX_4060, m.RTX_4090, m.T4),
                         "cuda:1", "bfloat16", "torch", "torch", True),
}
# fmt: on


@pytest.mark.parametrize("row", TABLE.values(), ids=TABLE)
def test_each_machine_gets_its_path_and_a_reason_for_every_choice(row):
    facts, *expected = row
    planned = plan(facts)
    chosen = planned.compute
    attention = " ".join(chosen.attention)
    assert [chosen.device, chosen.dtype, attention, chosen.sampler, chosen.graphs] == expected
    assert planned.problems == ()
    subjects = {reason.partition(": ")[0] for reason in planned.reasons}
    assert subjects - {"Environment"} == {"Device", "Precision", "Attention", "Sampler", "Graphs"}
    assert ("Environment" in subjects) == bool(planned.env)


@pytest.mark.parametrize(("gpu", "arch"), [(m.RTX_5090, "12.0+PTX"), (m.GB10, "12.1+PTX")])
def test_blackwell_gets_its_environment(gpu, arch):
    assert plan(machine(gpu)).env == {
        "VLLM_USE_FLASHINFER_SAMPLER": "0",
        "TORCH_CUDA_ARCH_LIST": arch,
        "LD_LIBRARY_PATH": "/site/nvidia/cu13/lib",
    }


@pytest.mark.parametrize("gpu", [m.H100, m.B200, m.ARC_B580, m.MI300X])
def test_no_other_card_gets_it(gpu):
    assert plan(machine(gpu)).env == {}


def test_variables_that_the_user_set_win():
    theirs = {
        "VLLM_USE_FLASHINFER_SAMPLER": "1",
        "TORCH_CUDA_ARCH_LIST": "8.9;12.0",
        "LD_LIBRARY_PATH": "/mine:/site/nvidia/cu13/lib",
    }
    planned = plan(machine(m.RTX_5090, packages=ALL, environ=theirs))
    assert planned.env == theirs | {"LD_LIBRARY_PATH": "/site/nvidia/cu13/lib:/mine"}
    assert planned.compute.sampler == "flashinfer"
    switched_off = machine(m.H100, packages=ALL, environ={"VLLM_USE_FLASHINFER_SAMPLER": "0"})
    assert plan(switched_off).compute.sampler == "torch"


UNUSABLE = {
    "CPU torch": (
        machine(unseen=(m.RTX_4090,), driver="580.1"),
        ["RTX 4090", "CPU build", "setup --torch cu130"],
    ),
    "CPU torch, older driver": (
        machine(unseen=(m.RTX_4090,), driver="550.54"),
        ["CPU build", "setup --torch cu126"],
    ),
    "12.0 card, torch up to sm_90": (
        machine(m.RTX_5090, architectures=m.CU126),
        ["12.0", "sm_90", "setup --torch cu130"],
    ),
    "12.0 card, older driver": (
        machine(m.RTX_5090, architectures=m.CU126, driver="570.86"),
        ["driver 580 or newer", "setup --torch cu130"],
    ),
    "card that CUDA 13 dropped": (machine(m.GTX_1080), ["6.1", "setup --torch cu126"]),
    "driver too old for torch": (
        machine(unseen=(m.A100,), torch_build="cuda", torch_cuda="13.0", driver="535.1"),
        ["driver 535.1 is too old", "setup --torch cu126"],
    ),
    "driver too old for any torch": (
        machine(unseen=(m.T4,), torch_build="cuda", torch_cuda="13.0", driver="470.1"),
        ["Install NVIDIA driver"],
    ),
    "full card": (
        machine(replace(m.A100, error="CUDA error: out of memory")),
        ["no memory free", "Close the programs"],
    ),
    "failed trial": (
        machine(replace(m.ARC_B580, error="UR_RESULT_ERROR_DEVICE_LOST")),
        ["DEVICE_LOST", "setup --torch xpu"],
    ),
    "AMD under CUDA torch": (
        machine(unseen=(m.MI300X,), torch_build="cuda"),
        ["CUDA build", "setup --torch rocm"],
    ),
    "probe hung": (machine(error="it gave no answer in 120 s"), ["no answer", "driver"]),
}


@pytest.mark.parametrize(("facts", "said"), UNUSABLE.values(), ids=UNUSABLE)
def test_an_unusable_gpu_is_named_with_its_fix_and_the_cpu_takes_over(facts, said):
    planned = plan(facts)
    (problem,) = planned.problems
    assert [part for part in said if part not in str(problem)] == []
    assert str(problem) in planned.reasons
    assert (planned.compute.device, planned.env) == ("cpu", {})


def test_one_bad_card_leaves_the_other():
    planned = plan(machine(m.RTX_5090, m.RTX_4060, architectures=m.CU126))
    assert (planned.compute.device, planned.env) == ("cuda:1", {})
    assert [gpu.name for gpu in planned.gpus] == ["RTX 4060"]
    assert "RTX 5090" in planned.problems[0].message


def test_a_second_make_of_card_is_no_problem_while_the_first_works():
    """Reinstalling torch for a laptop's Intel graphics would lose it the NVIDIA card."""
    planned = plan(machine(m.RTX_4090, unseen=(Gpu("xpu", 0, "An Intel GPU"),)))
    assert planned.problems == ()
    assert any("An Intel GPU" in reason for reason in planned.reasons)


def test_only_the_nvidia_card_is_offered_when_torch_sees_neither():
    planned = plan(machine(unseen=(m.RTX_4090, Gpu("rocm", 0, "An AMD GPU")), driver="580.1"))
    assert ["cu130" in problem.fix for problem in planned.problems] == [True]


def test_ptx_covers_a_later_card():
    later = replace(m.H100, capability=(13, 0))
    assert plan(machine(later)).compute.device == "cuda:0"


def test_a_broken_package_is_passed_over_with_its_error():
    planned = plan(machine(m.H100, packages=("flash_attn",), broken={"vllm": "undefined symbol"}))
    assert planned.compute.attention == ("flash_attn", "torch")
    assert any("not vllm" in text and "undefined symbol" in text for text in planned.reasons)


@pytest.mark.parametrize(
    ("overrides", "field", "value"),
    [
        (Overrides(device="cpu"), "device", "cpu"),
        (Overrides(device="cuda:0"), "device", "cuda:0"),
        (Overrides(device=" CUDA "), "device", "cuda:1"),
        (Overrides(dtype="float16"), "dtype", "float16"),
        (Overrides(dtype="float32"), "attention", ("torch",)),
        (Overrides(attention="flash_attn"), "attention", ("flash_attn", "torch")),
        (Overrides(attention="torch"), "attention", ("torch",)),
        (Overrides(sampler="torch"), "sampler", "torch"),
        (Overrides(graphs=False), "graphs", False),
    ],
)
def test_settings_are_followed(overrides, field, value):
    planned = plan(machine(m.A100, m.H100, packages=ALL), overrides)
    assert (getattr(planned.compute, field), planned.problems) == (value, ())


@pytest.mark.parametrize(
    ("gpu", "setting", "value"),
    [
        (m.A100, "device", "cuda:3"),
        (m.A100, "device", "xpu"),
        (m.A100, "dtype", "int4"),
        (replace(m.T4, bfloat16=False), "dtype", "bfloat16"),
        (m.A100, "attention", "fa3_fwd_interface"),
        (m.A100, "attention", "sage"),
        (m.ARC_B580, "sampler", "flashinfer"),
        (m.A100, "sampler", "mine"),
        (m.ARC_B580, "graphs", True),
    ],
)
def test_a_setting_that_cannot_be_followed_is_reported(gpu, setting, value):
    facts = machine(gpu, packages=ALL)
    planned = plan(facts, Overrides(**{setting: value}))
    (problem,) = planned.problems
    assert f"STUDIO_{setting.upper()}" in problem.fix
    assert planned.compute == plan(facts).compute


def test_kernels_are_offered_on_linux_with_cuda_alone():
    assert "setup --kernels" in plan(machine(m.RTX_4090)).offers[0]
    assert plan(machine(m.RTX_4090, torch_cuda="12.6", driver="550.54")).offers == ()
    others = [
        machine(m.RTX_4090, packages=("vllm", "flashinfer")),
        machine(m.RTX_4090, system="Windows"),
        *map(machine, (m.T4, m.MI300X, m.ARC_B580, m.APPLE)),
        machine(),
    ]
    assert [plan(facts).offers for facts in others] == [()] * len(others)


CARDS = st.sampled_from([value for value in vars(m).values() if isinstance(value, Gpu)])


@given(
    st.builds(
        Facts,
        gpus=st.lists(CARDS, max_size=3).map(tuple),
        unseen=st.lists(CARDS, max_size=2).map(tuple),
        architectures=st.sampled_from([(), m.CU126, m.CU130]),
        packages=st.sets(st.sampled_from(ALL)).map(tuple),
        driver=st.text(max_size=4),
    ),
    st.builds(
        Overrides,
        device=st.sampled_from(["auto", "cpu", "cuda", "cuda:1", "xpu", "?"]),
        dtype=st.sampled_from(["auto", *DTYPES, "?"]),
        attention=st.sampled_from(["auto", *ATTENTION_ORDER, "?"]),
        sampler=st.sampled_from(["auto", "flashinfer", "torch", "?"]),
        graphs=st.none() | st.booleans(),
    ),
)
def test_no_plan_asks_for_what_the_machine_lacks(facts, overrides):
    planned = plan(facts, overrides)
    chosen = planned.compute
    assert chosen.attention[-1] == "torch"
    assert {*chosen.attention, chosen.sampler} <= {"torch", *facts.packages}
    assert chosen.dtype in DTYPES
    if planned.kind != "cuda":
        assert (chosen.graphs, chosen.sampler) == (False, "torch")


@pytest.mark.parametrize(
    ("macos", "device"), [("14.7.1", "cpu"), ("15.0.1", "cpu"), ("15.1", "mps"), ("26.0", "mps")]
)
def test_apples_gpu_is_left_out_while_macos_limits_convolutions(macos, device):
    facts = machine(m.APPLE, macos_version=macos)
    planned = plan(facts)
    assert (planned.compute.device, planned.problems) == (device, ())
    assert ("Update macOS" in planned.reasons[0]) == (device == "cpu")
    assert plan(facts, Overrides(device="mps")).compute.device == "mps"
