# mypy: disable-error-code="untyped-decorator,no-untyped-def,no-untyped-call"
"""Triton kernels for a decoding step. `fused.py` launches them.

Triton reads parameter annotations as its own types, so only the constants have any. A tensor
given as None removes its part of a kernel. All arithmetic is in float32.

With EARLY, a kernel may start before the one ahead of it has finished. Until `_await_inputs` it
must write nothing, and read only what that one does not write, such as weights.
"""

import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait


@triton.jit
def _await_inputs(EARLY: tl.constexpr):
    if EARLY:
        gdc_wait()
        gdc_launch_dependents()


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
    _await_inputs(EARLY)
    for row in range(rows):
        x = tl.load(x_ptr + row * N_IN + inputs, given, 0.0).to(tl.float32)
        if residual_ptr is not None:
            residual = tl.load(residual_ptr + row * N_OUT + outputs, wanted).to(tl.float32)
        scale = 1.0
        if norm_ptr is not None:
            scale = tl.rsqrt(tl.sum(x * x, 1) / N_IN + eps)
            x *= tl.load(norm_ptr + inputs, given, 0.0).to(tl.float32)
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
    """What follows the product in `linear`, for a product made elsewhere."""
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
def _turned(head_ptr, gain_ptr, cos, sin, eps, DIM: tl.constexpr):
    """One head of a query or key, normed and rotated, as [1, DIM]."""
    dims = tl.arange(0, DIM)[None, :]
    partners = (dims + DIM // 2) % DIM
    x, partner = (
        tl.load(head_ptr + dims).to(tl.float32),
        tl.load(head_ptr + partners).to(tl.float32),
    )
    if gain_ptr is not None:
        scale = tl.rsqrt(tl.sum(x * x) / DIM + eps)
        x *= tl.load(gain_ptr + dims).to(tl.float32) * scale
        partner *= tl.load(gain_ptr + partners).to(tl.float32) * scale
    return x * cos + tl.where(dims < DIM // 2, -partner, partner) * sin


@triton.jit
def _rotation(position, frequencies):
    angles = (position.to(tl.int64) * frequencies).to(tl.int32).to(
        tl.float32
    ) * 1.4629180792671596e-9
    return tl.cos(angles), tl.sin(angles)


@triton.jit(do_not_specialize=["slots", "window"], do_not_specialize_on_alignment=["lengths_ptr"])
def attend(
    qkv_ptr, q_norm_ptr, k_norm_ptr, keys_ptr, values_ptr, lengths_ptr, frequencies_ptr, out_ptr,
    slots, window, eps,
    POSITIONS: tl.constexpr, HEADS: tl.constexpr, KV_HEADS: tl.constexpr, DIM: tl.constexpr,
    KEYS: tl.constexpr, EARLY: tl.constexpr,
):  # fmt: skip
    """Norms, rotation, the cache's update and attention, for one head of one new position.

    The new keys are computed by every program that needs them, so none waits for another. The
    cache and its lengths are read early: the kernel ahead is the projection, which leaves them be.
    """
    row, new = tl.program_id(0) // POSITIONS, tl.program_id(0) % POSITIONS
    head = tl.program_id(1)
    kv_head = head // (HEADS // KV_HEADS)
    dims = tl.arange(0, DIM)[None, :]
    length = tl.load(lengths_ptr + row).to(tl.int32)
    frequencies = tl.load(frequencies_ptr + dims % (DIM // 2))
    cos, sin = _rotation(length + new, frequencies)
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
    q = _turned(own + head * DIM, q_norm_ptr, cos, sin, eps, DIM) * DIM**-0.5
    key = _turned(own_key, k_norm_ptr, cos, sin, eps, DIM).to(keys.dtype)
    value = tl.load(own_key + KV_HEADS * DIM + dims)
    if head % (HEADS // KV_HEADS) == 0:
        place = ((length + new) % slots) * (KV_HEADS * DIM) + dims
        tl.store(keys_ptr + place, key)
        tl.store(values_ptr + place, value)

    # Each of the KEYS lanes keeps a softmax of its own, so that the loop needs no reduction
    # across them. All start from the position's own key, and share its weight.
    best = tl.zeros([KEYS, 1], tl.float32) + tl.sum(q * key.to(tl.float32))
    total = tl.full([KEYS, 1], 1.0 / KEYS, tl.float32)
    mixed = total * value.to(tl.float32)
    for back in tl.static_range(1, POSITIONS):
        if (back <= new) & (back < window):
            cos, sin = _rotation(length + new - back, frequencies)
            key = _turned(own_key - back * STRIDE, k_norm_ptr, cos, sin, eps, DIM).to(keys.dtype)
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


@triton.jit
def _stir(state, word):
    state = (state + word + 0x3C6EF372) & 0xFFFFFFFF
    state = ((state ^ (state >> 16)) * 0x21F0AAAD) & 0xFFFFFFFF
    state = ((state ^ (state >> 15)) * 0x735A2D97) & 0xFFFFFFFF
    return state ^ (state >> 15)


@triton.jit(do_not_specialize_on_alignment=["seen_ptr", "suppress_ptr"])
def sample(
    logits_ptr, settings_ptr, counters_ptr, seen_ptr, suppress_ptr, tokens_ptr,
    VOCABULARY: tl.constexpr, WIDTH: tl.constexpr, SUPPRESS_STRIDE: tl.constexpr,
    EARLY: tl.constexpr,
):  # fmt: skip
    """The torch path of `sampler.py`, with the same noise. Bisection stands in for its sort."""
    row, ids = tl.program_id(0), tl.arange(0, WIDTH)
    real = ids < VOCABULARY
    _await_inputs(EARLY)
    scores = tl.load(logits_ptr + row * VOCABULARY + ids, real, -float("inf")).to(tl.float32)
    temperature, top_k = tl.load(settings_ptr + row * 4), tl.load(settings_ptr + row * 4 + 1)
    top_p, penalty = tl.load(settings_ptr + row * 4 + 2), tl.load(settings_ptr + row * 4 + 3)
    seed, count = tl.load(counters_ptr + row * 2), tl.load(counters_ptr + row * 2 + 1)
    seen = tl.load(seen_ptr + row * VOCABULARY + ids, real, 0)
    scores = tl.where(seen != 0, tl.where(scores > 0, scores / penalty, scores * penalty), scores)
    if suppress_ptr is not None:
        barred = tl.load(suppress_ptr + row * SUPPRESS_STRIDE + ids, real, 0)
        scores = tl.where(barred != 0, -float("inf"), scores)
    best = tl.max(scores)
    if temperature > 0:
        # Anything further than this below the best has no weight in float32.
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
        noise = _stir(_stir(_stir(seed * 0, seed & 0xFFFFFFFF), seed >> 32), count)
        mass = tl.where(weights > 0, tl.cumsum(weights, 0), 0.0)
        chosen = mass > (noise >> 8).to(tl.float32) / 16777216.0 * tl.max(mass)
    else:
        chosen = scores == best
    # Logits that are not numbers choose nothing; the token must still be a valid index.
    token = tl.min(tl.where(chosen, ids, VOCABULARY)) % VOCABULARY
    tl.store(tokens_ptr + row, token)
    tl.store(seen_ptr + row * VOCABULARY + token, True)
    tl.store(counters_ptr + row * 2 + 1, count + 1)
