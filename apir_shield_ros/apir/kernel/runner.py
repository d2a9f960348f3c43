"""Runs the kernel on rows that it keeps: compiled where numba is installed, else on arrays."""

from functools import cache
from typing import Any, Protocol

import numpy as np

from apir_shield_ros.apir.kernel.action import act_and_show, step_from
from apir_shield_ros.apir.kernel.memory import Row, memory_of, read, write
from apir_shield_ros.apir.kernel.rows import Motion
from apir_shield_ros.apir.kernel.step import advance_into, hold, run_commands
from apir_shield_ros.arrays import Array, Floats, all_finite
from apir_shield_ros.errors import ConfigError

OLDEST_NUMBA = (0, 60)


class Runner(Protocol):
    """The methods from `hold` on are the kernel's functions of the same names."""

    name: str

    def store(self, row: tuple[Any, ...]) -> None:
        """Its arrays must not be changed afterwards."""

    def load(self, kind: type[Row]) -> Row:
        """Its arrays are not to be changed."""

    def output(self) -> Array:
        """That of `Motion`."""

    def hold(self, period: float) -> None: ...

    def advance(self, period: float) -> Floats:
        """One tick's output, as an array of its own."""

    def run_commands(self, commands: Floats, period: float, outputs: Floats) -> None: ...

    def act_and_show(self, action: Floats, period: float, ticks: int) -> Floats: ...

    def step_from(self, u: Array, command: Array, period: float) -> Array | None:
        """The output for two arguments of one shape; None if either has a NaN or an infinity."""


class ArrayRunner:
    """For numpy arrays or torch tensors, shaped (..., joints)."""

    name = "numpy"

    def __init__(self) -> None:
        self._memory = memory_of()

    def store(self, row: tuple[Any, ...]) -> None:
        write(self._memory, row, 0)

    def load(self, kind: type[Row]) -> Row:
        return read(self._memory, kind, 0)

    def output(self) -> Array:
        return self.load(Motion).output

    def hold(self, period: float) -> None:
        hold(self._memory, period)

    def advance(self, period: float) -> Floats:
        output = np.empty(self.output().shape)
        advance_into(self._memory, period, output)
        return output

    def run_commands(self, commands: Floats, period: float, outputs: Floats) -> None:
        run_commands(self._memory, commands, period, outputs)

    def act_and_show(self, action: Floats, period: float, ticks: int) -> Floats:
        shown = np.empty((2, len(action)))
        act_and_show(self._memory, action, period, ticks, shown)
        return shown

    def step_from(self, u: Array, command: Array, period: float) -> Array | None:
        if not (all_finite(u) and all_finite(command)):
            return None
        memory = dict(self._memory)  # so that no batch and no graph is kept, or shared by threads
        step_from(memory, u, command, period)
        return read(memory, Motion, 0).output


def new_runner(joints: int, compiled: bool | None = None) -> Runner:
    """A runner for float64 vectors. By default it is compiled if that is possible."""
    if compiled and why_not_compiled():
        raise ConfigError(f"the kernel cannot be compiled: {why_not_compiled()}")
    if compiled is False or why_not_compiled():
        return ArrayRunner()
    from apir_shield_ros.apir.kernel.compiled import CompiledRunner

    return CompiledRunner(joints)


@cache
def why_not_compiled() -> str:
    """Empty if numba can be used."""
    try:
        import numba
    except ImportError as error:
        return str(error)
    if numba.version_info.short < OLDEST_NUMBA:
        return f"numba {numba.__version__} is older than {'.'.join(map(str, OLDEST_NUMBA))}"
    return "NUMBA_DISABLE_JIT is set" if numba.config.DISABLE_JIT else ""
