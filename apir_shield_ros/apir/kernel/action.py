"""From a policy's action to a command, and through the ticks until its next action."""

from typing import NamedTuple

from apir_shield_ros.apir.kernel.equation import ExactStep, exact_step
from apir_shield_ros.apir.kernel.limits import Limits
from apir_shield_ros.apir.kernel.memory import Memory, lanes, pick, place, read, write
from apir_shield_ros.apir.kernel.ops import at_most, clip, in_all_joints, is_finite, may_hold, where
from apir_shield_ros.apir.kernel.rows import Command, Motion
from apir_shield_ros.apir.kernel.step import at_rest, hold, step
from apir_shield_ros.arrays import Array, Floats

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


class Shown(NamedTuple):
    """Bounds that rounding must not cross in what an environment is sent and a policy sees."""

    lower: Array
    upper: Array
    max_rate: Array


def act(memory: Memory, action: Array, period: float, ticks: int, exact: ExactStep) -> None:
    """Obey an action for `ticks` periods. One NaN or infinity in it leaves the last in force."""
    may_be_bad = False
    for lane in range(lanes(memory)):
        may_be_bad |= may_hold(~is_finite(pick(action, lane)))
    if may_be_bad:
        _obey_if_finite(memory, action)
    else:
        for lane in range(lanes(memory)):
            write(memory, _command(memory, pick(action, lane), lane), lane)
    hold(memory, period)
    for tick in range(ticks):
        step(memory, period, tick, exact)
    for lane in range(lanes(memory)):
        command = read(memory, Command, lane)
        write(memory, Command(command.value, command.age + ticks), lane)


def act_and_show(memory: Memory, action: Floats, period: float, ticks: int, shown: Floats) -> None:
    """`act` for one robot. The two rows of `shown` get the output and its rate."""
    act(memory, action, period, ticks, exact_step)
    for lane in range(lanes(memory)):
        state, bounds = read(memory, Motion, lane), read(memory, Shown, lane)
        place(shown[0], clip(state.output, bounds.lower, bounds.upper), lane)
        place(shown[1], clip(state.change / period, -bounds.max_rate, bounds.max_rate), lane)


def step_from(memory: Memory, u: Array, command: Array, period: float) -> None:
    """One tick under a command, from rest at `u` or, if that is outside, at the nearest limit."""
    for lane in range(lanes(memory)):
        limits = read(memory, Limits, lane)
        start = clip(pick(u, lane), limits.lower, limits.upper)
        write(memory, at_rest(start, limits), lane)
        write(memory, Command(pick(command, lane), 0.0 * limits.lower), lane)
    hold(memory, period)
    step(memory, period, 0, exact_step)


def _command(memory: Memory, value: Array, lane: int) -> Command:
    source = read(memory, Source, lane)
    value = source.offset + source.scale * clip(value, -source.huge_value, source.huge_value)
    return Command(value, at_most(read(memory, Command, lane).age, 0.0) + source.first_age)


def _obey_if_finite(memory: Memory, action: Array) -> None:
    valid: Array = True
    for lane in range(lanes(memory)):
        valid = in_all_joints(is_finite(pick(action, lane))) & valid
    for lane in range(lanes(memory)):
        last, first_age = read(memory, Command, lane), read(memory, Source, lane).first_age
        new = _command(memory, where(valid, pick(action, lane), 0.0), lane)
        age = where(valid, new.age, last.age + first_age)
        write(memory, Command(where(valid, new.value, last.value), age), lane)
