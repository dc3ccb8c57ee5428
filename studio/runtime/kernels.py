# mypy: disable-error-code="untyped-decorator,no-untyped-def,no-untyped-call"
"""Triton kernels for a decoding step. `fused.py` launches them.

Triton reads parameter annotations as its own types, so only the constants have any. A tensor given
as None removes its part of a kernel. All arithmetic is in float32.

EARLY is programmatic dependent launch: a kernel may start before any of the Triton kernels ahead of
it have finished. Until `_await_inputs` it must write nothing, and read only what they do not write,
such as weights. Even a norm's gain is worth loading early, to hide the memory latency.
"""

import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait


@triton.jit
def _await_inputs(EARLY: tl.constexpr):
    if EARLY:
        gdc_launch_dependents()
        gdc_wait()


@triton.jit(do_not_specialize=["rows"])
def linear(
    x_ptr, weight_ptr, bias_ptr, norm_ptr, residual_ptr, out_ptr, rows, eps,
    N_IN: tl.constexpr, N_OUT: tl.constexpr, WIDTH: tl.constexpr, OUTPUTS: tl.constexpr,
    GATED: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    outputs = tl.program_id(0) * OUTPUTS + tl.arange(0, OUTPUTS)
    inputs = tl.arange(0, WIDTH)[None, :]
    wanted, given = outputs < N_OUT, inputs < N_IN
    tile, inside = weight_ptr + outputs[:, None] * N_IN + inputs, wanted[:, None] & given
    weights = tl.load(tile, inside, 0.0)
    if GATED:
        up_weights = tl.load(tile + N_OUT * N_IN, inside, 0.0)
    if norm_ptr is not None:
        gain = tl.load(norm_ptr + inputs, given, 0.0)
    _await_inputs(EARLY)
    for row in range(rows):
        x = tl.load(x_ptr + row * N_IN + inputs, given, 0.0).to(tl.float32)
        if residual_ptr is not None:
            residual = tl.load(residual_ptr + row * N_OUT + outputs, wanted).to(tl.float32)
        scale = 1.0
        if norm_ptr is not None:
            scale = tl.rsqrt(tl.sum(x * x, 1) / N_IN + eps)
            x *= gain.to(tl.float32)
        y = tl.sum(weights.to(tl.float32) * x, 1) * scale
        if bias_ptr is not None:
            y += tl.load(bias_ptr + outputs, wanted).to(tl.float32)
        if GATED:
            up = tl.sum(up_weights.to(tl.float32) * x, 1) * scale
            if bias_ptr is not None:
                up += tl.load(bias_ptr + N_OUT + outputs, wanted).to(tl.float32)
            y *= tl.sigmoid(y) * up
        if residual_ptr is not None:
            y += residual
        tl.store(out_ptr + row * N_OUT + outputs, y, wanted)


@triton.jit
def rms_norm(
    x_ptr, gain_ptr, out_ptr, eps, N_IN: tl.constexpr, WIDTH: tl.constexpr, EARLY: tl.constexpr
):
    inputs = tl.arange(0, WIDTH)
    given, place = inputs < N_IN, tl.program_id(0) * N_IN + inputs
    _await_inputs(EARLY)
    x = tl.load(x_ptr + place, given, 0.0).to(tl.float32)
    gain = tl.load(gain_ptr + inputs, given).to(tl.float32)
    tl.store(out_ptr + place, x * tl.rsqrt(tl.sum(x * x) / N_IN + eps) * gain, given)


@triton.jit
def finish(
    x_ptr, residual_ptr, out_ptr,
    N_OUT: tl.constexpr, OUTPUTS: tl.constexpr, GATED: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    """The epilogue of `linear` (SwiGLU and the residual), for a matmul done by cuBLAS."""
    row, outputs = tl.program_id(0), tl.program_id(1) * OUTPUTS + tl.arange(0, OUTPUTS)
    wanted = outputs < N_OUT
    _await_inputs(EARLY)
    if GATED:
        y = tl.load(x_ptr + row * 2 * N_OUT + outputs, wanted).to(tl.float32)
        y *= tl.sigmoid(y) * tl.load(x_ptr + (row * 2 + 1) * N_OUT + outputs, wanted).to(tl.float32)
    else:
        y = tl.load(x_ptr + row * N_OUT + outputs, wanted).to(tl.float32)
    if residual_ptr is not None:
        y += tl.load(residual_ptr + row * N_OUT + outputs, wanted).to(tl.float32)
    tl.store(out_ptr + row * N_OUT + outputs, y, wanted)


@triton.jit
def _halves(head_ptr, DIM: tl.constexpr):
    """A head as [1, DIM], and the value that RoPE pairs with each of its values."""
    dims = tl.arange(0, DIM)[None, :]
    x, partner = tl.load(head_ptr + dims), tl.load(head_ptr + (dims + DIM // 2) % DIM)
    return x.to(tl.float32), partner.to(tl.float32)


@triton.jit
def _turning(position, frequencies, gains_ptr, head, DIM: tl.constexpr):
    """RoPE's cosines and signed sines, multiplied by the gains of any query or key norm."""
    turns = (position.to(tl.int64) * frequencies).to(tl.int32)
    angles = turns.to(tl.float32) * 1.4629180792671596e-9
    cos = tl.cos(angles)
    sin = tl.where(tl.arange(0, DIM)[None, :] < DIM // 2, -1.0, 1.0) * tl.sin(angles)
    if gains_ptr is not None:
        gain, partner_gain = _halves(gains_ptr + head * DIM, DIM)
        cos, sin = cos * gain, sin * partner_gain
    return cos, sin


@triton.jit
def _turned(halves, turning, eps, NORMED: tl.constexpr):
    x, partner = halves
    turned = x * turning[0] + partner * turning[1]
    if NORMED:
        turned *= tl.rsqrt(tl.sum(x * x) / x.numel + eps)
    return turned


@triton.jit(do_not_specialize=["slots", "window"], do_not_specialize_on_alignment=["lengths_ptr"])
def attend(
    qkv_ptr, gains_ptr, keys_ptr, values_ptr, lengths_ptr, frequencies_ptr, out_ptr,
    slots, window, eps,
    POSITIONS: tl.constexpr, HEADS: tl.constexpr, KV_HEADS: tl.constexpr, DIM: tl.constexpr,
    KEYS: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    """QK norm, RoPE, the KV cache update and attention, for one head of one new position.

    Every program computes the new keys that it needs, so none waits for another. Reading the cache
    and its lengths early is safe: a torch kernel has updated the lengths since the last write.
    """
    row, new = tl.program_id(0) // POSITIONS, tl.program_id(0) % POSITIONS
    head = tl.program_id(1)
    kv_head = head // (HEADS // KV_HEADS)
    dims = tl.arange(0, DIM)[None, :]
    length = tl.load(lengths_ptr + row).to(tl.int32)
    frequencies = tl.load(frequencies_ptr + dims % (DIM // 2))
    NORMED: tl.constexpr = gains_ptr is not None
    q_turning = _turning(length + new, frequencies, gains_ptr, head, DIM)
    k_turning = _turning(length + new, frequencies, gains_ptr, HEADS + kv_head, DIM)
    origin = (row.to(tl.int64) * slots * KV_HEADS + kv_head) * DIM
    keys_ptr += origin
    values_ptr += origin
    first = tl.maximum(length + new + 1 - window, 0)
    old = first + tl.arange(0, KEYS)[:, None]
    keys = tl.load(keys_ptr + (old % slots) * (KV_HEADS * DIM) + dims, old < length, 0.0)
    values = tl.load(values_ptr + (old % slots) * (KV_HEADS * DIM) + dims, old < length, 0.0)
    _await_inputs(EARLY)

    STRIDE: tl.constexpr = (HEADS + 2 * KV_HEADS) * DIM
    own = qkv_ptr + tl.program_id(0) * STRIDE
    own_key = own + (HEADS + kv_head) * DIM
    # Issue all loads before the first reduction, since they cannot be reordered across it.
    q_halves, k_halves = _halves(own + head * DIM, DIM), _halves(own_key, DIM)
    value = tl.load(own_key + KV_HEADS * DIM + dims)
    q = _turned(q_halves, q_turning, eps, NORMED) * DIM**-0.5
    key = _turned(k_halves, k_turning, eps, NORMED).to(keys.dtype)
    if head % (HEADS // KV_HEADS) == 0:
        place = ((length + new) % slots) * (KV_HEADS * DIM) + dims
        tl.store(keys_ptr + place, key)
        tl.store(values_ptr + place, value)

    # Each of the KEYS lanes keeps its own online softmax, so that the loop needs no reduction
    # across them. All start from the position's own key, and share its weight.
    best = tl.zeros([KEYS, 1], tl.float32) + tl.sum(q * key.to(tl.float32))
    total = tl.full([KEYS, 1], 1.0 / KEYS, tl.float32)
    mixed = total * value.to(tl.float32)
    for back in tl.static_range(1, POSITIONS):
        if (back <= new) & (back < window):
            turning = _turning(length + new - back, frequencies, gains_ptr, HEADS + kv_head, DIM)
            key = _turned(_halves(own_key - back * STRIDE, DIM), turning, eps, NORMED)
            key = key.to(keys.dtype)
            value = tl.load(own_key - back * STRIDE + KV_HEADS * DIM + dims)
            score = tl.sum(q * key.to(tl.float32))
            higher = tl.maximum(best, score)
            kept, weight = tl.exp(best - higher), tl.exp(score - higher) / KEYS
            best, total = higher, total * kept + weight
            mixed = mixed * kept + weight * value.to(tl.float32)
    for _ in range(first, length, KEYS):
        ahead = old + KEYS
        places = (ahead % slots) * (KV_HEADS * DIM) + dims
        next_keys = tl.load(keys_ptr + places, ahead < length, 0.0)
        next_values = tl.load(values_ptr + places, ahead < length, 0.0)
        scores = tl.sum(keys.to(tl.float32) * q, 1, keep_dims=True)
        scores = tl.where(old < length, scores, -float("inf"))
        higher = tl.maximum(best, scores)
        kept, weight = tl.exp(best - higher), tl.exp(scores - higher)
        best, total = higher, total * kept + weight
        mixed = mixed * kept + weight * values.to(tl.float32)
        old, keys, values = ahead, next_keys, next_values
    shares = tl.exp(best - tl.max(best))
    out = tl.sum(mixed * shares, 0, keep_dims=True) / tl.sum(total * shares)
    tl.store(out_ptr + (tl.program_id(0) * HEADS + head) * DIM + dims, out)


@triton.jit(do_not_specialize=["steps", "dilation", "past_stride"])
def windows(
    x_ptr, past_ptr, frequency_ptr, height_ptr, out_ptr, next_past_ptr,
    steps, dilation, past_stride,
    CHANNELS: tl.constexpr, TAPS: tl.constexpr, BLOCK: tl.constexpr, ALIGN: tl.constexpr,
    EARLY: tl.constexpr,
):  # fmt: skip
    """im2col for a causal convolution, with Snake applied once to each input."""
    row = tl.program_id(1).to(tl.int64)
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    time, channel = at // CHANNELS, at % CHANNELS
    n_past = (TAPS - 1) * dilation
    inside = time < n_past + steps
    _await_inputs(EARLY)
    x = tl.load(x_ptr + (row * steps - n_past) * CHANNELS + at, inside & (time >= n_past), 0.0)
    if frequency_ptr is not None:
        wave = tl.sin(x.to(tl.float32) * tl.load(frequency_ptr + channel).to(tl.float32))
        x = (x + wave * wave * tl.load(height_ptr + channel).to(tl.float32)).to(x.dtype)
    if TAPS > 1:
        old = tl.load(past_ptr + row * past_stride * ALIGN + at, time < n_past, 0.0)
        x = tl.where(time < n_past, old, x)
        kept = inside & (time >= steps)
        tl.store(next_past_ptr + (row * n_past - steps) * CHANNELS + at, x, kept)
    for tap in tl.static_range(TAPS):
        step = time - tap * dilation
        place = ((row * steps + step) * TAPS + tap) * CHANNELS + channel
        tl.store(out_ptr + place, x, (step >= 0) & (step < steps))


@triton.jit(do_not_specialize_on_alignment=["seen_ptr", "suppress_ptr"])
def sample(
    logits_ptr, settings_ptr, counters_ptr, seen_ptr, noise_ptr, suppress_ptr, tokens_ptr,
    VOCABULARY: tl.constexpr, WIDTH: tl.constexpr, SUPPRESS_STRIDE: tl.constexpr,
    NOISE: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    """Matches the torch path of `sampler.py`, with the same noise, by bisection and not sorting."""
    row, ids = tl.program_id(0), tl.arange(0, WIDTH)
    real = ids < VOCABULARY
    _await_inputs(EARLY)
    scores = tl.load(logits_ptr + row * VOCABULARY + ids, real, -float("inf")).to(tl.float32)
    temperature, top_k = tl.load(settings_ptr + row * 4), tl.load(settings_ptr + row * 4 + 1)
    top_p, penalty = tl.load(settings_ptr + row * 4 + 2), tl.load(settings_ptr + row * 4 + 3)
    count = tl.load(counters_ptr + row * 2 + 1)
    noise = tl.load(noise_ptr + row * NOISE + count % NOISE)
    seen = tl.load(seen_ptr + row * VOCABULARY + ids, real, 0)
    scores = tl.where(seen != 0, tl.where(scores > 0, scores / penalty, scores * penalty), scores)
    if suppress_ptr is not None:
        barred = tl.load(suppress_ptr + row * SUPPRESS_STRIDE + ids, real, 0)
        scores = tl.where(barred != 0, -float("inf"), scores)
    best = tl.max(scores)
    if temperature > 0:
        # A score more than 128 below the best has zero probability in float32.
        below = tl.minimum((best - scores) / tl.maximum(temperature, 1e-4), 128.0)
        weights = tl.where(below < 128.0, tl.exp(-below), 0.0)
        if top_k > 0:
            near, far, steps = 0.0, 128.0, 0
            while steps < 26:
                middle = (near + far) * 0.5
                inside = tl.sum((below <= middle).to(tl.int32)).to(tl.float32)
                near = tl.where(inside < top_k, middle, near)
                far = tl.where(inside < top_k, far, middle)
                steps = tl.where(inside == top_k, 26, steps + 1)
            weights = tl.where(below <= far, weights, 0.0)
        if top_p < 1:
            near, far, needed = 0.0, 128.0, top_p * tl.sum(weights)
            for _ in range(26):
                middle = (near + far) * 0.5
                short = tl.sum(tl.where(below <= middle, weights, 0.0)) < needed
                near, far = tl.where(short, middle, near), tl.where(short, far, middle)
            weights = tl.where(below <= far, weights, 0.0)
        mass = tl.where(weights > 0, tl.cumsum(weights, 0), 0.0)
        chosen = mass > noise * tl.max(mass)
    else:
        chosen = scores == best
    # With NaN logits nothing is chosen, but the token must still be a valid index.
    token = tl.min(tl.where(chosen, ids, VOCABULARY)) % VOCABULARY
    tl.store(tokens_ptr + row, token)
    tl.store(seen_ptr + row * VOCABULARY + token, True)
    tl.store(counters_ptr + row * 2 + 1, count + 1)
