"""Imports point one way, so the core runs with numpy and yaml alone."""

import subprocess
import sys

import pytest

CORE = {"apir", "shield", "config", "messages", "arrays", "clock", "errors", "files"}


@pytest.mark.parametrize("package", ["apir", "shield", "config", "messages"])
def test_the_core_imports_nothing_else(package):
    script = f"""
import importlib, pkgutil, sys
import numpy, yaml
before = set(sys.modules)
package = importlib.import_module("apir_shield_ros.{package}")
for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
    importlib.import_module(module.name)
print(*(name for name in set(sys.modules) - before if hasattr(sys.modules[name], "__file__")))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    names = [name.split(".") for name in run.stdout.split()]
    assert {name[0] for name in names} - sys.stdlib_module_names <= {"apir_shield_ros", "numpy"}
    assert {name[1] for name in names if name[0] == "apir_shield_ros" and name[1:]} <= CORE
