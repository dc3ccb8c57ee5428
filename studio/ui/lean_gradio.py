"""Importing Gradio without two things that the page never uses, and that take half of the time.

For each component class, Gradio parses its own source to regenerate the type stubs. It also
imports `mcp`, which is optional for it. If a release moves the stubs' code, it is only slow again.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from studio.switches import is_off


class _WithoutStubs(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["create_or_modify_pyi"] = lambda *_, **__: None


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == "mcp":
            raise ModuleNotFoundError(name=name)
        spec = PathFinder.find_spec(name, path) if name == "gradio.component_meta" else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _WithoutStubs(name, spec.loader.path)
        return spec


def import_gradio() -> None:
    """Call it before anything else imports Gradio."""
    if is_off("LEAN_GRADIO"):
        return
    sys.meta_path.insert(0, finder := _Finder())
    try:
        importlib.import_module("gradio")
    finally:
        sys.meta_path.remove(finder)
