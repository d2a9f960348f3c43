"""From a policy's action to a command, and through the ticks until its next action."""

from typing import NamedTuple

from apir_shield_ros.apir.kernel.equation import ExactStep, exact_step
from apir_shield_ros.apir.kernel.limits import Limits
from apir_shield_ros.apir.kernel.memory import Memory, lanes, pick, read, write
from apir_shield_ros.apir.kernel.ops import clip, in_all_joints, is_finite, may_hold, where
from apir_shield_ros.apir.kernel.rows import Command
from apir_shield_ros.apir.kernel.step import at_rest, hold, step
from apir_shield_ros.arrays import Array

HUGE_VALUE = 1e100
"""Saturates any joint, and cannot overflow float64 when it is scaled."""


class Source(NamedTuple):
    """How one input's values become commands."""

    scale: Array
    offset: Array
    huge_value: float
    """`HUGE_VALUE`, or what stands for it in a narrower dtype."""
    first_age: Array
    """Of a new command: 0, or infinity if the mode does not obey this input."""


def command_from(value: Array, scale: Array, offset: Array, huge_value: float) -> Array:
    return offset + scale * clip(value, -huge_value, huge_value)


def act(memory: Memory, action: Array, period: float, ticks: int, exact: ExactStep) -> None:
    """Obey an action for `ticks` periods. One NaN or infinity in it leaves the last in force."""
    valid: Array = True
    for lane in range(lanes(memory)):
        valid = in_all_joints(is_finite(pick(action, lane))) & valid
    for lane in range(lanes(memory)):
        source, last = read(memory, Source, lane), read(memory, Command, lane)
        value = pick(action, lane)
        value = where(valid, value, 0.0) if may_hold(~valid) else value
        value = command_from(value, source.scale, source.offset, source.huge_value)
        value = where(valid, value, last.value) if may_hold(~valid) else value
        write(memory, Command(value, where(valid, 0.0, last.age) + source.first_age), lane)
    hold(memory, period)
    for tick in range(ticks):
        step(memory, period, tick, exact)
    for lane in range(lanes(memory)):
        command = read(memory, Command, lane)
        write(memory, Command(command.value, command.age + ticks), lane)


def step_from(memory: Memory, u: Array, command: Array, period: float) -> None:
    """One tick under a command, from rest at `u` or, if that is outside, at the nearest limit."""
    for lane in range(lanes(memory)):
        limits = read(memory, Limits, lane)
        start = clip(pick(u, lane), limits.lower, limits.upper)
        write(memory, at_rest(start, limits), lane)
        write(memory, Command(pick(command, lane), 0.0 * limits.lower), lane)
    hold(memory, period)
    step(memory, period, 0, exact_step)
