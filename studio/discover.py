"""Discovering tabs, routes and commands by module, so that adding one means adding one file."""

import importlib
import pkgutil
from types import ModuleType
from typing import Any


def members(package: ModuleType, name: str) -> list[Any]:
    """The attribute `name` of each module in a package that has it, in the order of their names."""
    found = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    modules = (importlib.import_module(module.name) for module in found)
    return [getattr(module, name) for module in modules if hasattr(module, name)]
