"""Each way of running the vocoder's layers in tiles, against the plain layers."""

import re
from functools import partial

import pytest
import torch
from llvmlite import binding
from torch.nn import functional

from studio.engines.kokoro import compiled_tiles, layer_kernel, tiling
from studio.engines.kokoro.compiled_tiles import CompiledLayer
from studio.engines.kokoro.resblocks import Layer
from studio.engines.kokoro.tiled import Operands, moments_of
from studio.engines.kokoro.torch_tiles import DirectLayer, FourierLayer
from studio.runtime import cpu

X86 = pytest.mark.skipif(not cpu.x86_lanes(), reason="the kernel is for AVX2 and AVX-512")
# LLVM splits vectors that are wider than the CPU's, so any of these CPUs can test both widths.
WAYS = [
    pytest.param(partial(CompiledLayer, lanes=8), id="AVX2", marks=X86),
    pytest.param(partial(CompiledLayer, lanes=16), id="AVX-512", marks=X86),
    pytest.param(partial(FourierLayer, dtype=torch.float32), id="FFT"),
    pytest.param(partial(DirectLayer, dtype=torch.float32), id="direct"),
]


def error(ours, wanted):
    return float((ours - wanted).norm() / wanted.norm())


@pytest.mark.parametrize("make_layer", WAYS)
@pytest.mark.parametrize(
    ("n_steps", "channels", "taps", "dilation", "threads", "residual"),
    [
        (1, 32, 11, 5, 2, False),
        (20, 256, 7, 3, 2, True),
        (181, 128, 3, 1, 1, False),
        # Exactly one tile of the largest size, and one step more.
        (22 * 96, 256, 11, 1, 1, True),
        (22 * 96 + 1, 32, 11, 1, 1, True),
        (7001, 64, 7, 5, 3, False),
        (9000, 32, 3, 3, 16, True),
    ],
)
def test_tiles_give_the_plain_layer_and_write_nothing_else(
    make_layer, n_steps, channels, taps, dilation, threads, residual
):
    random = partial(torch.randn, generator=torch.Generator().manual_seed(0))
    weight, (gain, shift) = random(channels, channels, taps), 3 * random(2, channels)
    # NaN on both sides shows a read or a write outside the sequence.
    padded = functional.pad(random(2, n_steps, channels), (0, 0, 200, 200), value=torch.nan)
    x, out = padded[:, 200:-200]
    y = (x * gain + shift).T
    wanted = functional.conv1d(y + y.sin() ** 2, weight, padding="same", dilation=dilation).T
    wanted += out if residual else 0

    layer = make_layer(Layer("norm", gain, weight, dilation))
    given = Operands(x, gain, shift, out if residual else None, out)
    moments = sum(layer.run(given, tile) for tile in layer.tiles(n_steps, threads))
    assert error(out, wanted) < 2e-5
    assert all(error(*pair) < 2e-5 for pair in zip(moments, moments_of(wanted), strict=True))
    assert padded.isnan().sum() == 2 * 400 * channels


@X86
def test_the_kernel_s_snake_is_exact_far_from_zero():
    x = torch.linspace(-300, 300, 32 * 4000).view(-1, 32)
    identity = functional.pad(torch.eye(32)[..., None], (1, 1))
    layer = CompiledLayer(Layer("norm", x[0], identity, 1), 8)
    given = Operands(x, torch.ones(32), torch.zeros(32), None, torch.empty_like(x))
    for tile in layer.tiles(len(x), 1):
        layer.run(given, tile)
    assert ((given.out - x - x.sin() ** 2).abs() < 1e-5 * (1 + x.abs())).all()


@X86
@pytest.mark.parametrize(("processor", "lanes"), [("haswell", 8), ("skylake-avx512", 16)])
def test_on_windows_the_kernel_calls_nothing_and_its_frame_fits_one_page(processor, lanes):
    """It has no stack probe, so a larger frame could skip the guard page that grows the stack."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple("x86_64-pc-windows-msvc-elf")
    module = binding.parse_assembly(str(layer_kernel.build(lanes)))
    assembly = target.create_target_machine(processor, jit=True).emit_assembly(module)
    (frame,) = re.findall(r"subq\s+\$(\d+), %rsp", assembly)
    assert int(frame) + 8 * assembly.count("pushq") < 4096 and "call" not in assembly


def test_the_kernel_can_be_switched_off_alone(monkeypatch):
    monkeypatch.setenv("STUDIO_KOKORO_VOCODER_KERNEL", "0")
    assert tiling.choose(torch.float32, pytest.fail)[1].func is FourierLayer


@pytest.mark.parametrize(
    ("lanes", "amx", "dtype", "wanted"),
    [
        (8, False, torch.float32, CompiledLayer),
        (16, False, torch.bfloat16, CompiledLayer),
        (16, True, torch.float32, CompiledLayer),
        (16, True, torch.bfloat16, DirectLayer),
        (0, False, torch.float32, FourierLayer),
    ],
)
def test_each_cpu_gets_its_own_way(monkeypatch, lanes, amx, dtype, wanted):
    monkeypatch.setattr(cpu, "x86_lanes", lambda: lanes)
    monkeypatch.setattr(cpu, "has_matrix_units", lambda: amx)
    monkeypatch.setattr(compiled_tiles, "kernel", lambda lanes: None)
    assert tiling.choose(dtype, pytest.fail)[1].func is wanted


def test_a_system_that_forbids_compiling_gets_torch_s_tiles_and_a_note(monkeypatch):
    def forbidden(lanes):
        raise PermissionError("cannot allocate executable memory")

    monkeypatch.setattr(cpu, "x86_lanes", lambda: 8)
    monkeypatch.setattr(compiled_tiles, "kernel", forbidden)
    notes = []
    assert tiling.choose(torch.float32, notes.append)[1].func is FourierLayer
    assert notes == [
        "The compiled kernel is off, which is slower: cannot allocate executable memory"
    ]
