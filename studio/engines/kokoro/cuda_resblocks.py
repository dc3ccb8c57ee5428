"""The vocoder's residual blocks in float16 on an NVIDIA GPU.

Two kernels run before each convolution. One adds the residual and sums each frame's statistics, and
the other applies AdaIN and Snake.
"""

import torch
from torch import Tensor

from studio.engines.kokoro.adain import EPSILON, AdaIN, PackedBatch
from studio.engines.kokoro.resblocks import PlainResBlocks, ResBlock
from studio.runtime.nvrtc import Kernel

# Each block takes one frame, [steps, channels]. A thread reads eight channels at once.
_THREADS, _CHANNELS = 256, (128, 256)
_HALVES = r"""
struct __align__(16) Eight { unsigned short bits[8]; };

__device__ float widen(unsigned short bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}

__device__ unsigned short narrow(float x) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
"""
_SUMS = r"""
extern "C" __global__ void __launch_bounds__(256) sums(
    Eight* __restrict__ x, const Eight* __restrict__ shortcut,
    float* out,  // [frames, 2, channels]: the sums of the values and of their squares
    int steps, int channels
) {
    // [sums or squares, threads that share a channel, channels]
    __shared__ __align__(16) float parts[2][2048];
    const int size = steps * channels / 8;
    const long long start = (long long)blockIdx.x * size;
    float sum[8] = {}, square[8] = {};
    #pragma unroll 2
    for (int at = threadIdx.x; at < size; at += 256) {
        Eight own = x[start + at];
        if (shortcut) {
            const Eight other = shortcut[start + at];
            #pragma unroll
            for (int n = 0; n < 8; n++)
                own.bits[n] = narrow(widen(own.bits[n]) + widen(other.bits[n]));
            x[start + at] = own;
        }
        #pragma unroll
        for (int n = 0; n < 8; n++) {
            const float value = widen(own.bits[n]);
            sum[n] += value, square[n] += value * value;
        }
    }
    #pragma unroll
    for (int n = 0; n < 8; n++)
        parts[0][8 * threadIdx.x + n] = sum[n], parts[1][8 * threadIdx.x + n] = square[n];
    __syncthreads();
    for (int n = threadIdx.x; n < 2 * channels; n += 256) {
        float total = 0;
        for (int at = n % channels; at < 2048; at += channels) total += parts[n / channels][at];
        out[blockIdx.x * 2 * channels + n] = total;
    }
}
"""
_SNAKE = r"""
extern "C" __global__ void __launch_bounds__(256) snake(
    const Eight* __restrict__ x, Eight* __restrict__ out, const long long* segment_ids,
    const float* sums,    // [utterances, 2, channels]: those of the average frame
    const float* params,  // [utterances, 2, channels], with rows `pitch` apart
    const float* alpha, int pitch, int steps, int channels
) {
    __shared__ __align__(16) float gains[256], shifts[256];
    const int utterance = segment_ids[blockIdx.x], size = steps * channels / 8, c = threadIdx.x;
    const long long start = (long long)blockIdx.x * size;
    // A gap becomes zero.
    gains[c] = shifts[c] = 0;
    if (utterance >= 0 && c < channels) {
        const float *own = sums + utterance * 2 * channels, *style = params + utterance * pitch;
        const float mean = own[c] / steps;
        const float variance = fmaxf(own[channels + c] / steps - mean * mean, 0);
        const float gain = (style[c] + 1) * rsqrtf(variance + EPSILON);
        gains[c] = gain * alpha[c], shifts[c] = (style[channels + c] - mean * gain) * alpha[c];
    }
    __syncthreads();
    float gain[8], shift[8];
    #pragma unroll
    for (int n = 0; n < 8; n++)
        gain[n] = gains[8 * c % channels + n], shift[n] = shifts[8 * c % channels + n];
    #pragma unroll 2
    for (int at = threadIdx.x; at < size; at += 256) {
        Eight own = x[start + at];
        #pragma unroll
        for (int n = 0; n < 8; n++) {
            const float y = widen(own.bits[n]) * gain[n] + shift[n], sine = __sinf(y);
            own.bits[n] = narrow(y + sine * sine);
        }
        out[start + at] = own;
    }
}
""".replace("EPSILON", f"{EPSILON}f")


class CudaResBlocks(PlainResBlocks):
    def __init__(self, resblocks: dict[str, ResBlock], device: torch.device) -> None:
        """Raises as `Kernel` does, or RuntimeError if the kernels give a wrong result."""
        self._sums_kernel = Kernel(_HALVES + _SUMS, "sums", _THREADS)
        self._snake_kernel = Kernel(_HALVES + _SNAKE, "snake", _THREADS)
        for channels in _CHANNELS:
            self._verify(channels, device)
        super().__init__(resblocks, device, torch.float16)

    def _resblock(self, name: str, x: Tensor, norms: AdaIN) -> Tensor:
        assert isinstance(norms, PackedBatch)
        x = y = x.contiguous()
        for index, (norm, alpha, convolve) in enumerate(self._layers[name]):
            opening = index % 2 == 0
            # A pair's residual is added as the next pair starts.
            activated = self._activate(norm, y, x if opening and index else None, alpha, norms)
            x = y if opening else x
            y = convolve(activated).contiguous()
        return y.add_(x)

    def _activate(
        self, name: str, x: Tensor, shortcut: Tensor | None, alpha: Tensor, norms: PackedBatch
    ) -> Tensor:
        """Add `shortcut` to `x` in place, and return the Snake of its AdaIN."""
        params, n_frames, channels = norms.params[name], len(norms.segment_ids), x.shape[1]
        # The kernels check nothing.
        assert x.dtype == torch.float16 and channels in _CHANNELS and len(x) % n_frames == 0
        assert params.dtype == alpha.dtype == torch.float32 and params.stride(1) == 1
        assert norms.segment_ids.dtype == torch.int64
        grid, sizes = (n_frames, 1, 1), (len(x) // n_frames, channels)
        sums, out = params.new_empty(n_frames, 2 * channels), torch.empty_like(x)
        self._sums_kernel(grid, x, shortcut, sums, *sizes)
        given = norms.segment_ids, norms.average(sums), params, alpha, params.stride(0)
        self._snake_kernel(grid, x, out, *given, *sizes)
        return out

    def _verify(self, channels: int, device: torch.device) -> None:
        random = torch.Generator().manual_seed(0)
        x, shortcut = torch.randn(2, 5 * 20, channels, generator=random).half().to(device)
        table = torch.randn(3, 3 * channels, generator=random).to(device) / 3
        segment_ids = torch.tensor([0, 0, -1, 1, 1], device=device)
        norms = PackedBatch(segment_ids, {"norm": table[:2, channels:]})
        alpha, total = table[2, :channels], x + shortcut
        wanted = self._snake("norm", total.float(), alpha, norms)
        error = self._activate("norm", x, shortcut, alpha, norms) - wanted
        if not (torch.equal(x, total) and error.abs().max() < 0.01):
            raise RuntimeError("its result is wrong.")
