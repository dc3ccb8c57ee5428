import inspect
import sys

import pytest
import torch


@pytest.fixture
def no_cuda(monkeypatch):
    """Make every `torch.cuda` function and class raise when the studio's code calls it."""

    def guarded(name, real):
        def call(*arguments, **options):
            if sys._getframe(1).f_globals["__name__"].startswith("studio."):
                pytest.fail(f"torch.cuda.{name} was called on a machine without CUDA")
            return real(*arguments, **options)

        return call

    for name, value in list(vars(torch.cuda).items()):
        if inspect.isfunction(value):
            monkeypatch.setattr(torch.cuda, name, guarded(name, value))
    for name in ("Stream", "Event", "CUDAGraph", "graph", "device"):
        kind = getattr(torch.cuda, name)
        monkeypatch.setattr(kind, "__init__", guarded(name, kind.__init__))
