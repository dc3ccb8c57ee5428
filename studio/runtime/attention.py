"""One interface to attention, and the start-up check that chooses its backend."""

import importlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn import functional

MODULES = {
    "vllm": "vllm.vllm_flash_attn",
    "fa3_fwd_interface": "fa3_fwd_interface",
    "flash_attn_interface": "flash_attn_interface",
    "flash_attn": "flash_attn",
}


class Attention(Protocol):
    def __call__(
        self,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        *,
        causal: bool = False,
        window: int | None = None,
        lengths: Tensor | None = None,
    ) -> Tensor:
        """Attend from q [rows, queries, heads, dim] to k and v [rows, keys, key heads, dim].

        Only the first `lengths[row]` keys of a row count. Under `causal` the queries are the last
        of those positions, and each sees `window` keys, its own included. Scores are scaled by
        dim ** -0.5. The result has the shape of q.
        """


def visible(
    n_queries: int,
    n_keys: int,
    device: torch.device,
    causal: bool,
    window: int | None,
    lengths: Tensor | None,
) -> Tensor:
    """Which keys each query sees, as [rows or 1, queries, keys]."""
    keys = torch.arange(n_keys, device=device).view(1, 1, -1)
    ends = n_keys if lengths is None else lengths.view(-1, 1, 1)
    if not causal:
        return (keys < ends).expand(-1, n_queries, -1)
    behind = torch.arange(-n_queries, 0, device=device).view(1, -1, 1) + ends - keys
    return behind >= 0 if window is None else (behind >= 0) & (behind < window)


def as_mask(seen: Tensor, group: int, dtype: torch.dtype) -> Tensor:
    """The additive mask for `masked_attention`, where `group` query heads share a KV head."""
    seen = seen.repeat_interleave(group, dim=1)[:, None]
    return torch.zeros_like(seen, dtype=dtype).masked_fill_(~seen, -torch.inf)


def masked_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
    rows, n_queries, heads, dim = q.shape
    group = heads // k.shape[2]
    # Fold the heads that share a KV head into the query axis. That copies no keys, and keeps torch
    # on its fused kernels, most of which refuse a mask with grouped-query attention.
    folded = q.unflatten(2, (-1, group)).transpose(1, 2).flatten(2, 3)
    out = functional.scaled_dot_product_attention(
        folded, k.transpose(1, 2), v.transpose(1, 2), attn_mask=mask
    )
    unfolded: Tensor = out.unflatten(2, (n_queries, group)).transpose(1, 2)
    return unfolded.reshape(rows, n_queries, heads, dim)


def torch_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    causal: bool = False,
    window: int | None = None,
    lengths: Tensor | None = None,
) -> Tensor:
    mask = None
    if lengths is not None or (causal and (q.shape[1] > 1 or window is not None)):
        seen = visible(q.shape[1], k.shape[1], q.device, causal, window, lengths)
        mask = as_mask(seen, q.shape[2] // k.shape[2], q.dtype)
    return masked_attention(q, k, v, mask)


def flash_attention(
    varlen: Callable[..., Any],
    dense: Callable[..., Any] | None,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    causal: bool = False,
    window: int | None = None,
    lengths: Tensor | None = None,
) -> Tensor:
    """Calls by keyword, since the FlashAttention packages order their arguments differently."""
    rows, n_queries, n_keys = q.shape[0], q.shape[1], k.shape[1]
    options = {"causal": causal, "window_size": (window - 1, 0) if causal and window else (-1, -1)}
    if dense and lengths is None:
        out = dense(q=q, k=k, v=v, **options)
    else:
        steps = torch.arange(rows + 1, device=q.device, dtype=torch.int32)
        starts_q, starts_k = steps * n_queries, steps * n_keys
        if lengths is not None:
            # Not every package accepts a count of used keys. So each row's unused keys become a
            # separate sequence, which has no queries.
            starts_q = starts_q.repeat_interleave(2)[1:].contiguous()
            starts_k = starts_k.repeat_interleave(2)[:-1].contiguous()
            starts_k[1::2] += lengths.to(torch.int32)
        out = varlen(
            q=q.flatten(0, 1),
            k=k.flatten(0, 1),
            v=v.flatten(0, 1),
            cu_seqlens_q=starts_q,
            cu_seqlens_k=starts_k,
            # Given 1, FlashAttention 2 assumes that every sequence has exactly one query.
            max_seqlen_q=max(n_queries, 2),
            max_seqlen_k=n_keys,
            **options,
        )
    result: Tensor = out[0] if isinstance(out, tuple) else out
    return result.reshape(q.shape)


def load(source: str, device: torch.device) -> Attention:
    if source == "torch":
        return torch_attention
    module = importlib.import_module(MODULES[source])
    varlen = module.flash_attn_varlen_func
    if source == "vllm":
        hopper = torch.cuda.get_device_capability(device)[0] == 9
        varlen = partial(varlen, fa_version=3 if hopper else 2)
    return partial(flash_attention, varlen, module.flash_attn_func if torch.version.hip else None)


def plain_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    causal: bool = False,
    window: int | None = None,
    lengths: Tensor | None = None,
) -> Tensor:
    """The float32 reference implementation that the backends are checked against."""
    group = q.shape[2] // k.shape[2]
    k, v = (x.float().repeat_interleave(group, dim=2) for x in (k, v))
    scores = torch.einsum("bqhd,bkhd->bhqk", q.float(), k) * q.shape[-1] ** -0.5
    seen = visible(q.shape[1], k.shape[1], q.device, causal, window, lengths)
    scores = scores.masked_fill(~seen[:, None], -torch.inf)
    return torch.einsum("bhqk,bkhd->bqhd", scores.softmax(-1), v)


def without_windows(
    attention: Attention, q: Tensor, k: Tensor, v: Tensor, **options: Any
) -> Tensor:
    """For a build without sliding-window attention, such as the prebuilt FlashAttention 3."""
    return (torch_attention if options.get("window") else attention)(q, k, v, **options)


def verify(attention: Attention, device: torch.device, dtype: torch.dtype) -> None:
    """Raise unless each kind of call that the models make matches `plain_attention`."""
    generator = torch.Generator().manual_seed(0)
    ragged = torch.tensor([23, 9])
    for n_queries, causal, window, lengths in (
        (32, False, None, None),
        (32, True, None, None),
        (4, True, 6, ragged),
        (1, True, None, ragged),
    ):
        q, k, v = (
            torch.randn(2, n, heads, 64, generator=generator).to(dtype)
            for n, heads in ((n_queries, 4), (32, 2), (32, 2))
        )
        wanted = plain_attention(q, k, v, causal=causal, window=window, lengths=lengths)
        q, k, v = (x.to(device) for x in (q, k, v))
        lengths = None if lengths is None else lengths.to(device)
        got = attention(q, k, v, causal=causal, window=window, lengths=lengths)
        error = float((got.cpu().float() - wanted).norm() / wanted.norm())
        if not error < 0.02:
            raise ArithmeticError(f"its result is off by {error:.0%}")


def choose(
    candidates: Iterable[str], device: torch.device, dtype: torch.dtype, notes: list[str]
) -> tuple[str, Attention]:
    """The first backend that passes `verify`. Each rejection adds a line to `notes`."""
    for source in candidates:
        if source == "torch":
            break
        try:
            attention = load(source, device)
            verify(partial(without_windows, attention), device, dtype)
        except Exception as error:  # A foreign kernel package can fail in any way.
            notes.append(f"Attention from {source} is not used: {error!s:.200}")
            continue
        try:
            verify(attention, device, dtype)
        except Exception as error:
            notes.append(f"Sliding windows use torch's attention, not {source}: {error!s:.200}")
            return source, partial(without_windows, attention)
        return source, attention
    verify(torch_attention, device, dtype)
    return "torch", torch_attention
