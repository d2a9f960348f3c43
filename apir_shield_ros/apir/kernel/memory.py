"""Where the kernel's rows are kept, and how it gets at them.

The kernel loops over lanes. Here there is one lane, which holds all joints as arrays; when
compiled, each joint is a lane of its own. A reduction over joints is therefore taken within a
lane and then carried from lane to lane.
"""

from typing import Any, TypeVar, cast

from apir_shield_ros.arrays import Array

Row = TypeVar("Row", bound=tuple[Any, ...])
Memory = dict[str, Any]
"""Rows by the name of their class. Writing replaces a row, and never changes an array in place."""


def memory_of(*rows: tuple[Any, ...]) -> Memory:
    return {type(row).__name__: row for row in rows}


def lanes(memory: Memory) -> int:
    return 1


def read(memory: Memory, kind: type[Row], lane: int) -> Row:
    return cast(Row, memory[kind.__name__])


def write(memory: Memory, row: tuple[Any, ...], lane: int) -> None:
    memory[type(row).__name__] = row


def pick(values: Array, lane: int) -> Array:
    """A lane's part of an array with one value for each joint."""
    return values


def place(values: Array, part: Array, lane: int) -> None:
    """The inverse of `pick`."""
    values[...] = part
