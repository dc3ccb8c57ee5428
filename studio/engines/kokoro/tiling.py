"""Choosing how this CPU runs the vocoder's tiles."""

from collections.abc import Callable
from functools import partial

import torch

from studio.engines.kokoro.resblocks import Layer
from studio.engines.kokoro.tiled import TiledLayer
from studio.engines.kokoro.torch_tiles import DirectLayer, FourierLayer
from studio.runtime import cpu
from studio.switches import is_off

# A name for the System tab, and what makes each layer.
Tiling = tuple[str, Callable[[Layer], TiledLayer]]


def choose(dtype: torch.dtype, note: Callable[[str], None]) -> Tiling:
    """The compiled kernel always multiplies in float32. torch's tiles multiply in `dtype`."""
    if dtype == torch.bfloat16 and cpu.has_matrix_units():
        return "tiles", partial(DirectLayer, dtype=dtype)
    if (lanes := cpu.x86_lanes()) and not is_off("KOKORO_VOCODER_KERNEL"):
        try:
            # Imported late, since other CPUs and GPUs need no LLVM.
            from studio.engines.kokoro import compiled_tiles

            compiled_tiles.kernel(lanes)
            return "compiled tiles", partial(compiled_tiles.CompiledLayer, lanes=lanes)
        except (ImportError, OSError, RuntimeError) as error:
            note(f"The compiled kernel is off, which is slower: {error!s:.200}")
    return "tiles", partial(FourierLayer, dtype=dtype)
