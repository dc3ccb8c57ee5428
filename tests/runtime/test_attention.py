"""Each adapter, against its real package's signature with the definition as its kernel."""

import ast
import inspect
import sys
from itertools import pairwise
from types import SimpleNamespace

import pytest
import torch

from studio.runtime import attention
from tests.environments import flash_attention, vllm_source
from tests.support import need

CPU = torch.device("cpu")
INTERFACES = {name: flash_attention.TARGET / f"{name}.txt" for name in attention.MODULES} | {
    "vllm": vllm_source.TARGET / "vllm/vllm_flash_attn/flash_attn_interface.py"
}


def signature(source, function):
    need(INTERFACES[source].exists(), "run the scripts in tests/environments")
    tree = ast.parse(INTERFACES[source].read_text("utf-8"))
    (found,) = [node for node in tree.body if getattr(node, "name", "") == function]
    n_required = len(found.args.args) - len(found.args.defaults)
    kind, empty = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
    return inspect.Signature(
        inspect.Parameter(given.arg, kind, default=empty if place < n_required else None)
        for place, given in enumerate(found.args.args)
    )


def dense(q, k, v, causal, window_size, **_):
    window = None if window_size[0] < 0 else window_size[0] + 1
    return attention.plain_attention(q, k, v, causal=causal, window=window)


def varlen(q, k, v, cu_seqlens_q, cu_seqlens_k, **options):
    assert cu_seqlens_q.dtype == cu_seqlens_k.dtype == torch.int32
    spans = zip(pairwise(cu_seqlens_q.tolist()), pairwise(cu_seqlens_k.tolist()), strict=True)
    parts = [
        dense(q[None, a:b], k[None, c:d], v[None, c:d], **options)
        for (a, b), (c, d) in spans
        if b > a
    ]
    return torch.cat(parts, dim=1)[0]


@pytest.fixture
def install(monkeypatch):
    """`install(source)` returns the list that its calls are kept in."""
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (9, 0))

    def installed(source, kernel=varlen):
        calls = []

        def checked(function, body):
            def call(**options):
                signature(source, function).bind(**options)
                calls.append({"function": function, **options})
                return body(**options)

            return call

        signature(source, "flash_attn_varlen_func")
        module = SimpleNamespace(
            flash_attn_varlen_func=checked("flash_attn_varlen_func", kernel),
            flash_attn_func=checked("flash_attn_func", dense),
        )
        monkeypatch.setitem(sys.modules, attention.MODULES[source], module)
        return calls

    return installed


def chosen(*sources):
    notes = []
    return (*attention.choose(sources, CPU, torch.float32, notes), " ".join(notes))


@pytest.mark.parametrize("source", attention.MODULES)
def test_each_source_is_called_as_its_package_wants(install, source):
    calls = install(source)
    name, _, notes = chosen(source, "torch")
    assert (name, notes) == (source, "")
    assert {call.get("fa_version") for call in calls} == {3 if source == "vllm" else None}


def test_rocm_takes_the_dense_form_where_it_can(install, monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "7.2")
    calls = install("flash_attn")
    assert chosen("flash_attn")[0] == "flash_attn"
    assert calls[0]["function"] == "flash_attn_func"


def test_a_wrong_or_missing_source_is_passed_over_with_its_reason(install, monkeypatch):
    install("flash_attn", lambda **options: varlen(**options | {"causal": False}))
    monkeypatch.setitem(sys.modules, "fa3_fwd_interface", None)
    name, _, notes = chosen("fa3_fwd_interface", "flash_attn", "torch")
    assert name == "torch"
    assert "fa3_fwd_interface is not used" in notes and "off by" in notes


def test_a_build_without_windows_serves_the_rest(install):
    def kernel(**options):
        if options["window_size"] != (-1, -1):
            raise RuntimeError("This build does not support local attention.")
        return varlen(**options)

    install("fa3_fwd_interface", kernel)
    name, function, notes = chosen("fa3_fwd_interface")
    assert name == "fa3_fwd_interface" and "Sliding windows use torch" in notes
    attention.verify(function, CPU, torch.float32)
