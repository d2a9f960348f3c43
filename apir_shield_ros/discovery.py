"""Finds the modules of a package, so that adding a file to it is all that it takes."""

import pkgutil
from importlib import import_module
from typing import Any


def declared_in(package: str, name: str) -> list[Any]:
    """The items of the tuple `name` in each module of `package` that has one, by file name."""
    files = sorted(found.name for found in pkgutil.iter_modules(import_module(package).__path__))
    modules = [import_module(f"{package}.{file}") for file in files]
    return [item for module in modules for item in getattr(module, name, ())]
