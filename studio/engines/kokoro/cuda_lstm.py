"""The predictor's bidirectional LSTM as one CUDA kernel, for compute capability 9.0 and up.

cuDNN launches two kernels for each step and direction, and on such a GPU each waits behind the
decoder's for longer than it runs. Here a cluster of eight blocks keeps one direction's recurrent
weights in registers. Each block computes 32 of the 256 units, and writes them to the shared memory
of all eight.
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from studio.runtime.nvrtc import Kernel

MIN_CAPABILITY = (9, 0)
# The sequences and blocks of a cluster, and the units of a direction, as the source has them.
_ROWS, _BLOCKS, _UNITS = 4, 8, 256
_SOURCE = r"""
__device__ float sigmoid(float x) { return 1 / (1 + expf(-x)); }

__device__ float dot(float4 a, float4 b, float sum) {
    return fmaf(a.w, b.w, fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, sum))));
}

extern "C" __global__ void __cluster_dims__(8, 1, 1) __launch_bounds__(512) lstm(
    const float* inputs,    // [rows, steps, directions, gates, units]
    const float4* weights,  // [directions, gates, units, units]
    float* out,             // [rows, steps, directions, units]
    int n_rows, int n_steps
) {
    // The last step's and this step's, for each row.
    __shared__ __align__(16) float hidden[2][4][256];
    // The four gates' sums, for each warp, row and unit.
    __shared__ float4 sums[16][4][32];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, unit = 32 * blockIdx.x + lane;
    const int direction = blockIdx.z, first = 4 * blockIdx.y, rows = min(4, n_rows - first);

    // Each warp multiplies 16 of the hidden units.
    float4 own[4][4];
    #pragma unroll
    for (int n = 0; n < 16; n++)
        own[n / 4][n % 4] = weights[((direction * 4 + n / 4) * 256 + unit) * 64 + warp * 4 + n % 4];
    for (int n = threadIdx.x; n < 4 * 256; n += 512) hidden[0][n / 256][n % 256] = 0;
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");

    float cell = 0, h = 0;
    for (int step = 0; step < n_steps; step++) {
        // The first warps also finish one row each.
        const int time = direction ? n_steps - 1 - step : step;
        const long long place = ((long long)(first + warp) * n_steps + time) * 2 + direction;
        float4 gates = {};
        if (warp < rows) {
            const float* given = inputs + place * 1024 + unit;
            gates = {given[0], given[256], given[512], given[768]};
        }
        for (int row = 0; row < rows; row++) {
            float4 sum = {};
            #pragma unroll
            for (int n = 0; n < 4; n++) {
                const float4 x = ((const float4*)hidden[step % 2][row])[warp * 4 + n];
                sum = {dot(own[0][n], x, sum.x), dot(own[1][n], x, sum.y),
                       dot(own[2][n], x, sum.z), dot(own[3][n], x, sum.w)};
            }
            sums[warp][row][lane] = sum;
        }
        __syncthreads();
        if (warp < rows) {
            #pragma unroll 4
            for (int n = 0; n < 16; n++) {
                const float4 sum = sums[n][warp][lane];
                gates = {gates.x + sum.x, gates.y + sum.y, gates.z + sum.z, gates.w + sum.w};
            }
            cell = sigmoid(gates.y) * cell + sigmoid(gates.x) * tanhf(gates.z);
            h = sigmoid(gates.w) * tanhf(cell);
            const unsigned address = __cvta_generic_to_shared(&hidden[1 - step % 2][warp][unit]);
            #pragma unroll
            for (int block = 0; block < 8; block++)
                asm volatile(
                    "{ .reg .u32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
                    "st.shared::cluster.f32 [remote], %2; }"
                    :: "r"(address), "r"(block), "f"(h) : "memory");
        }
        asm volatile("barrier.cluster.arrive;" ::: "memory");
        if (warp < rows) out[place * 256 + unit] = h;
        asm volatile("barrier.cluster.wait;" ::: "memory");
    }
}
"""


@cache
def _kernel(device: torch.device) -> Kernel:
    return Kernel(_SOURCE, "lstm", threads=512)


class CudaLSTM:
    """Gives the output of a one-layer `torch.nn.LSTM` for [rows, steps, inputs]."""

    def __init__(self, lstm: torch.nn.LSTM, device: torch.device) -> None:
        """`lstm` is on the CPU. Raises as `Kernel` does, or RuntimeError for a wrong result."""
        assert lstm.hidden_size == _UNITS and lstm.bidirectional and lstm.batch_first
        stored, self._kernel = lstm.state_dict(), _kernel(device)
        self._inputs, self._recurrent, *biases = (
            torch.cat([stored[f"{role}_l0"], stored[f"{role}_l0_reverse"]]).to(device)
            for role in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        self._bias = biases[0] + biases[1]
        x = torch.arange((_ROWS + 1) * 3 * lstm.input_size).sin().view(_ROWS + 1, 3, -1) / 50
        if not (self(x.to(device)).cpu() - lstm(x)[0]).abs().max() < 1e-4:
            raise RuntimeError("its result is wrong.")

    def __call__(self, x: Tensor) -> Tensor:
        n_rows, n_steps, _ = x.shape
        gates = functional.linear(x, self._inputs, self._bias).contiguous()
        out = x.new_empty(n_rows, n_steps, 2 * _UNITS)
        grid = _BLOCKS, -(-n_rows // _ROWS), 2
        self._kernel(grid, gates, self._recurrent, out, n_rows, n_steps)
        return out
