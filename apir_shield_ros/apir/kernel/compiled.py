"""The kernel's own source, compiled by numba for one robot in float64.

Memory is a table with a row of numbers for each joint. This module gives `ops` and `memory` their
meaning there, and holds no logic of a tick. There is no `fastmath`, which assumes away NaN.
"""

import hashlib
import inspect
import math
import operator
import pickle
import pkgutil
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from itertools import accumulate, count
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from apir_shield_ros.apir import kernel
from apir_shield_ros.apir.kernel import memory, ops
from apir_shield_ros.apir.kernel.action import act_and_show, step_from
from apir_shield_ros.apir.kernel.memory import Row, place, read
from apir_shield_ros.apir.kernel.rows import Motion
from apir_shield_ros.apir.kernel.step import advance_into, hold, run_commands
from apir_shield_ros.arrays import Floats

# Without numba's runtime, a tick can neither allocate nor spend time on counting references.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_INLINED = _OPTIONS | {"forceinline": True}
_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:16]

_FOR_NUMBERS: dict[Callable[..., Any], Callable[..., Any]] = {
    ops.where: lambda condition, chosen, other: chosen if condition else other,
    # As in numpy, a NaN value stays NaN and does not pass for a limit.
    ops.at_least: lambda value, lower: lower if value < lower else value,
    ops.at_most: lambda value, upper: upper if value > upper else value,
    ops.clip: lambda value, lower, upper: ops.at_most(ops.at_least(value, lower), upper),
    ops.positive_part: lambda value: ops.at_least(value, 0.0),
    ops.indicator: lambda condition, template: 1.0 if condition else 0.0,
    ops.sqrt: lambda value: math.sqrt(value),
    ops.exp: lambda value: math.exp(value),
    ops.log1p: lambda value: math.log1p(value),
    ops.round_down: lambda value: np.floor(value),
    ops.is_finite: lambda value: math.isfinite(value),
    ops.least_of_joints: lambda value: value,
    ops.in_all_joints: lambda condition: condition,
    ops.may_hold: lambda condition: condition,
    memory.lanes: lambda memory: len(memory),
    memory.read: lambda memory, kind, lane: _load(memory, kind, lane),
    memory.write: lambda memory, row, lane: _store(memory, row, lane),
    memory.pick: lambda values, lane: values[lane],
    memory.place: lambda values, part, lane: operator.setitem(values, lane, part),
}


def _written_in_kernel() -> Iterator[Any]:
    """The functions and the named tuples of every module that is written against `ops`."""
    for found in pkgutil.walk_packages(kernel.__path__, f"{kernel.__name__}."):
        module: ModuleType = import_module(found.name)
        if module not in (ops, memory) and found.name.rpartition(".")[2] not in _NOT_COMPILED:
            yield from (x for x in vars(module).values() if inspect.getmodule(x) is module)


def _blank(kind: Any) -> Any:
    """A row of zeros; a field that is itself a named tuple is one in turn."""
    fields = [inspect.get_annotations(kind).get(name) for name in kind._fields]
    return kind(*(_blank(field) if hasattr(field, "_fields") else 0.0 for field in fields))


def _width(row: Any) -> int:
    return sum(map(_width, row)) if isinstance(row, tuple) else 1


_NOT_COMPILED = ("compiled", "runner")
_KERNEL = list(_written_in_kernel())
_KINDS = [item for item in _KERNEL if hasattr(item, "_fields")]
*_STARTS, _COLUMNS = accumulate((_width(_blank(kind)) for kind in _KINDS), initial=0)
_FIRST_COLUMN = dict(zip(_KINDS, _STARTS, strict=True))
_SPANS = {kind: slice(at, at + _width(_blank(kind))) for kind, at in _FIRST_COLUMN.items()}
_OUTPUT = _FIRST_COLUMN[Motion] + Motion._fields.index("output")


def _cells(context: Any, builder: Any, signature: Any, values: Any, kind: Any) -> Iterator[Any]:
    """Pointers to a lane's columns, from the first one of `kind`."""
    table = context.make_array(signature.args[0])(context, builder, values[0])
    lane = context.cast(builder, values[2], signature.args[2], types.intp)
    for column in count(_FIRST_COLUMN[kind]):
        index = [lane, context.get_constant(types.intp, column)]
        yield cgutils.get_item_pointer(context, builder, signature.args[0], table, index)


def _typed_load(_: Any, table: Any, kind: Any, lane: Any) -> Any:
    row = numba.typeof(_blank(kind.instance_class))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells = _cells(context, builder, signature, values, kind.instance_class)

        def load(part: Any) -> Any:
            if isinstance(part, types.BaseTuple):
                return context.make_tuple(builder, part, [load(field) for field in part])
            return builder.load(next(cells))

        return load(row)

    return row(table, kind, lane), generate


def _typed_store(_: Any, table: Any, row: Any, lane: Any) -> Any:
    if row != numba.typeof(_blank(row.instance_class)):
        raise TypeError(f"every field of a row must be a float, unlike those of {row}")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells = _cells(context, builder, signature, values, row.instance_class)

        def store(part: Any, value: Any) -> None:
            if isinstance(part, types.BaseTuple):
                for index, field in enumerate(part):
                    store(field, builder.extract_value(value, index))
            else:
                builder.store(value, next(cells))

        store(row, values[1])
        return context.get_dummy_value()

    return types.none(table, row, lane), generate


_load: Any = intrinsic(_typed_load)
_store: Any = intrinsic(_typed_store)


def _define_for_numbers(function: Callable[..., Any], meaning: Callable[..., Any]) -> None:
    overload(function, jit_options=_INLINED, strict=False)(lambda *_: meaning)


for _function, _meaning in _FOR_NUMBERS.items():
    _define_for_numbers(_function, _meaning)
for _function in filter(inspect.isfunction, _KERNEL):
    register_jitable(**_INLINED)(_function)


def _step_rows(table: Any, u: Floats, commands: Floats, period: float, outputs: Floats) -> bool:
    for row in range(len(u)):
        for lane in range(len(table)):
            if not (math.isfinite(u[row, lane]) and math.isfinite(commands[row, lane])):
                return False
        step_from(table, u[row], commands[row], period)
        for lane in range(len(table)):
            place(outputs[row], read(table, Motion, lane).output, lane)
    return True


_TABLE = _OUTPUTS = types.Array(types.float64, 2, "C")
_VECTOR, _VECTORS = (types.Array(types.float64, n, "A", readonly=True) for n in (1, 2))
_SIGNATURES: dict[Callable[..., Any], tuple[Any, ...]] = {
    hold: (_TABLE, types.float64),
    advance_into: (_TABLE, types.float64, types.Array(types.float64, 1, "C")),
    run_commands: (_TABLE, _VECTORS, types.float64, _OUTPUTS),
    act_and_show: (_TABLE, _VECTOR, types.float64, types.intp, _OUTPUTS),
    _step_rows: (_TABLE, _VECTORS, _VECTORS, types.float64, _OUTPUTS),
}


@cache
def _compiled(function: Any) -> Any:
    """From numba's cache on disk, or else compiled now, which takes some seconds."""
    # numba would notice a change only in the function's own file, and run an old limit.
    entry = FunctionType(function.__code__, function.__globals__)
    entry.__qualname__ = f"{function.__name__}_{_DIGEST}"
    try:
        return numba.njit([_SIGNATURES[function]], cache=True, **_OPTIONS)(entry)
    except Exception:  # no folder can be written to, or a power cut has damaged the cache
        return numba.njit([_SIGNATURES[function]], **_OPTIONS)(entry)


@cache
def _unchecked(function: Any) -> Any:
    """Without the check of the arguments' types, for those that this module makes itself."""
    return _compiled(function).get_overload(_SIGNATURES[function])


class CompiledRunner:
    """`runner.ArrayRunner` for vectors shaped (joints,). Nothing checks a vector's length."""

    name = "numba"

    def __init__(self, joints: int) -> None:
        self._table = np.zeros((joints, _COLUMNS))

    def __getstate__(self) -> tuple[str, Floats]:
        return _DIGEST, self._table

    def __setstate__(self, state: tuple[str, Floats]) -> None:
        # Compiled code would run off the end of a table with another layout.
        if state[0] != _DIGEST or numba.config.DISABLE_JIT:
            raise pickle.UnpicklingError("it was pickled under another build of the compiled tick")
        self._table = np.array(state[1])

    def store(self, row: tuple[Any, ...]) -> None:
        table = self._table
        for column, values in enumerate(row, _FIRST_COLUMN[type(row)]):
            table[:, column] = values

    def load(self, kind: type[Row]) -> Row:
        return kind(*self._table[:, _SPANS[kind]].T.copy())

    def output(self) -> Floats:
        return self._table[:, _OUTPUT].copy()

    def hold(self, period: float) -> None:
        _unchecked(hold)(self._table, period)

    def advance(self, period: float) -> Floats:
        output = np.empty(len(self._table))
        _unchecked(advance_into)(self._table, period, output)
        return output

    def run_commands(self, commands: Floats, period: float, outputs: Floats) -> None:
        _compiled(run_commands)(self._table, commands, period, outputs)

    def act_and_show(self, action: Floats, period: float, ticks: int) -> Floats:
        shown = np.empty((2, len(self._table)))
        _compiled(act_and_show)(self._table, action, period, ticks, shown)
        return shown

    def step_from(self, u: Floats, command: Floats, period: float) -> Floats | None:
        outputs, rows = np.empty(u.shape), (-1, len(self._table))
        finite = _compiled(_step_rows)(
            self._table, u.reshape(rows), command.reshape(rows), period, outputs.reshape(rows)
        )
        return outputs if finite else None
