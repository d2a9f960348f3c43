"""Imports point one way, and what can be added in one file is."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from apir_support import VELOCITY

import apir_shield_ros

PACKAGE = Path(apir_shield_ros.__file__).parent
# A module may import those of its own layer and of the layers before it.
LAYERS = [
    ["errors", "arrays", "clock", "files", "parameter", "discovery", "share", "isolation"],
    ["apir.joint_values"],
    ["apir.kernel", "apir.interfaces"],
    ["apir.tables", "apir.core", "apir.settings", "apir.status"],
    ["apir"],
    ["apir.supervisor"],
    ["apir.control_loop"],
    ["messages"],
    ["shield", "config"],
    ["apir.limiter"],
    ["sim", "replay", "learn"],
    ["nodes"],
    ["demo"],
    ["cli"],
    ["__init__", "__main__"],
]
FORBIDDEN = {
    "apir.audit": ("apir.kernel", "apir.tables", "apir.setpoint", "apir.supervisor"),
    "apir.limiter": ("messages",),
    "nodes": ("apir.setpoint", "apir.commands", "apir.measurements"),
}
CORE = ("apir", "shield", "config", "messages")


def within(module, prefix):
    return f"{module}.".startswith(f"{prefix}.")


def layer(module):
    prefixes = [(len(p), n) for n, names in enumerate(LAYERS) for p in names if within(module, p)]
    return max(prefixes)[1]


def imports():
    """Each module of ours with each of ours that it imports, anywhere in its text."""
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                source = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                assert not getattr(node, "level", 0), f"{module} has a relative import"
                for name in (source + alias.name for alias in node.names):
                    if name.startswith("apir_shield_ros."):
                        yield module, name.removeprefix("apir_shield_ros.")


def test_imports_point_one_way():
    pairs = list(imports())
    assert len(pairs) > 500
    assert not [(module, other) for module, other in pairs if layer(other) > layer(module)]
    for importer, banned in FORBIDDEN.items():
        own = [other for module, other in pairs if within(module, importer)]
        assert own
        assert not [other for other in own for prefix in banned if within(other, prefix)]


def run(script, blocked=(), folder=None):
    """In a new interpreter, in which the `blocked` packages cannot be imported."""
    script = f"import sys\nsys.modules.update(dict.fromkeys({blocked!r}))\n{script}"
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=folder
    )
    assert not result.returncode, result.stderr
    return result.stdout


@pytest.mark.parametrize("package", CORE)
def test_the_core_loads_with_numpy_and_yaml_alone(package):
    loaded = run(f"""
import importlib, pkgutil
import numpy, yaml
before = set(sys.modules)
package = importlib.import_module("apir_shield_ros.{package}")
for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
    if not module.name.endswith("kernel.compiled"):
        importlib.import_module(module.name)
print(*(name for name in set(sys.modules) - before if hasattr(sys.modules[name], "__file__")))
""")
    packages = {name.partition(".")[0] for name in loaded.split()}
    assert packages - sys.stdlib_module_names <= {"apir_shield_ros", "numpy"}


def test_the_limiter_needs_no_torch_ros_or_numba():
    script = f"""
from apir_shield_ros import Limiter
limiter = Limiter({VELOCITY!r})
limiter.command(0, [1, -1])
print(limiter.kernel, *limiter.tick(0).velocity)
"""
    assert run(script, ("torch", "rclpy", "numba")).split() == ["numpy", "0.02", "-0.02"]


@pytest.mark.parametrize("blocked", [("torch",), ("torch", "numba")])
def test_the_gymnasium_wrapper_needs_no_torch(blocked):
    pytest.importorskip("gymnasium")
    script = f"""
import gymnasium
from apir_shield_ros.learn import APIRWrapper
env = APIRWrapper(gymnasium.make("Pendulum-v1"), {VELOCITY | {"joints": ["a"]}!r})
env.reset()
print(env.step([1.0])[-1]["apir_output"][0])
"""
    assert float(run(script, blocked)) == pytest.approx(0.1)


@pytest.fixture
def copy(tmp_path):
    """The package in a folder from which `run` imports it."""
    shutil.copytree(PACKAGE, tmp_path / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path / PACKAGE.name


def test_an_interface_and_a_message_type_are_one_new_file_each(copy):
    (copy / "apir/interfaces/current.py").write_text("""
from apir_shield_ros.apir.interfaces.interface import Interface
INTERFACES = (Interface(name="current", channel="effort", required=("lower", "upper")),)
""")
    (copy / "messages/adapters/number.py").write_text("""
from apir_shield_ros.messages.adapters.adapter import Adapter
TYPE = "std_msgs/msg/Float64"
read = lambda message, channel: (None, [message.data])
build = lambda new, output, values, stamp: new(TYPE, data=values[0])
ADAPTERS = (Adapter(TYPE, read, build),)
""")
    types = dict.fromkeys(("inputs.policy.type", "output.type"), "std_msgs/msg/Float64")
    script = f"""
from types import SimpleNamespace
from apir_shield_ros.apir.control_loop import ControlLoop
from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.messages.encode import build_message
from apir_shield_ros.messages.receiver import Receiver
settings = apir_settings({VELOCITY | types | {"interface": "current", "joints": ["a"]}!r})
loop = ControlLoop(settings)
Receiver(loop).on_command("policy", SimpleNamespace(data=9.0), 0)
print(build_message(lambda _, data: data, settings.output, loop.tick(0), 0))
"""
    assert float(run(script, ("numba",), copy.parent)) == 0.02


def test_a_limit_is_one_new_file_and_its_line_in_the_tick(copy):
    pytest.importorskip("numba")
    pytest.importorskip("torch")
    (copy / "apir/kernel/limits/size.py").write_text("""
from apir_shield_ros.apir.joint_values import bound_parameter
from apir_shield_ros.apir.kernel.limits.key import Key
from apir_shield_ros.apir.kernel.ops import clip
KEYS = (Key(bound_parameter("max_size", "The largest size.", "")),)
def limit_size(goal, max_size):
    return clip(goal, -max_size, max_size)
""")
    step, line = (
        copy / "apir/kernel/step.py",
        "    output = clip(goal.next, allowed.low, allowed.high)\n",
    )
    text = step.read_text().replace(
        line, f"{line}    output = limit_size(output, limits.max_size)\n"
    )
    step.write_text(f"from apir_shield_ros.apir.kernel.limits.size import limit_size\n{text}")
    sized = {"max_size": 0.09, "modes": ["small"], "profiles.small.b.max_size": 0.05}
    script = f"""
import torch
from apir_shield_ros import Limiter
from apir_shield_ros.learn import APIRLayer
values = {VELOCITY | sized!r}
for compiled in (False, True):
    limiter = Limiter(values, compiled=compiled)
    limiter.select_mode(0, "small")
    print(*limiter.run(0, [[1, 1]], 0.1).velocity[-1])
print(*APIRLayer(values, 0.1)(torch.ones(2).double(), "small").tolist())
"""
    assert run(script, folder=copy.parent).split() == ["0.09", "0.05"] * 3
